//! One segment of a commit, with what queries need of its documents held in memory.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use tantivy::schema::Value;
use tantivy::store::StoreReader;
use tantivy::{DocId, InvertedIndexReader, SegmentReader, TantivyDocument};

use super::error::IndexError;
use super::schema::{COLUMNS, PATH, Row, Zone};

/// The length that marks a document as no note.
const NO_NOTE: u32 = u32::MAX;

pub(super) struct OpenSegment {
    pub reader: SegmentReader,
    pub table: Arc<Table>,
    /// By [`Zone`], as is `total_lengths`.
    pub zones: [Arc<InvertedIndexReader>; 2],
    /// Deleted ones are not counted.
    pub notes: u32,
    pub total_lengths: [u64; 2],
    paths: OnceLock<Option<StoreReader>>,
}

/// Each document's row. What a query reads of very many documents is repeated in narrow columns,
/// which fit in the processor's cache as the rows do not.
pub(super) struct Table {
    pub rows: Vec<Row>,
    /// The low bits of each identity.
    pub short_identities: Vec<u16>,
    lengths: [Vec<u32>; 2],
}

impl OpenSegment {
    /// `table` is that of an earlier commit of the same segment, which deletions do not alter.
    pub fn open(segment: &tantivy::Segment, table: Option<Arc<Table>>) -> Result<Self, IndexError> {
        let reader = SegmentReader::open(segment)?;
        let table = match table {
            Some(table) => table,
            None => Arc::new(Table::read(&reader)?),
        };
        let mut notes = 0;
        let mut total_lengths = [0; 2];
        for doc in (0..reader.max_doc()).filter(|&doc| !reader.is_deleted(doc)) {
            if let [Some(head), Some(body)] = Zone::BOTH.map(|zone| table.lengths(zone)(doc)) {
                notes += 1;
                total_lengths[Zone::Head as usize] += u64::from(head);
                total_lengths[Zone::Body as usize] += u64::from(body);
            }
        }
        Ok(Self {
            zones: [
                reader.inverted_index(Zone::Head.field())?,
                reader.inverted_index(Zone::Body.field())?,
            ],
            paths: OnceLock::new(),
            reader,
            table,
            notes,
            total_lengths,
        })
    }

    pub fn live_rows(&self) -> impl Iterator<Item = (DocId, &Row)> {
        (0..)
            .zip(&self.table.rows)
            .filter(|(doc, _)| !self.reader.is_deleted(*doc))
    }

    pub fn path(&self, doc: DocId) -> Result<String> {
        let paths = self
            .paths
            .get_or_init(|| self.reader.get_store_reader(4).ok());
        let document: TantivyDocument = paths
            .as_ref()
            .context("the index's paths are unreadable")?
            .get(doc)?;
        Ok(document
            .get_first(PATH)
            .and_then(|path| path.as_str())
            .context("a document has no path")?
            .to_owned())
    }
}

impl Table {
    /// So many values of each column are unpacked at a time.
    const BLOCK: usize = 256;

    fn read(reader: &SegmentReader) -> Result<Self, IndexError> {
        let count = reader.max_doc() as usize;
        let mut columns = Vec::new();
        for name in COLUMNS {
            columns.push(reader.fast_fields().u64(name)?.values);
        }
        let mut rows = Vec::with_capacity(count);
        let mut block = [[0; Self::BLOCK]; COLUMNS.len()];
        while rows.len() < count {
            let length = Self::BLOCK.min(count - rows.len());
            for (column, values) in columns.iter().zip(&mut block) {
                column.get_range(rows.len() as u64, &mut values[..length]);
            }
            for at in 0..length {
                rows.push(Row::from_columns(
                    block.each_ref().map(|values| values[at]),
                )?);
            }
        }
        let lengths_of = |zone: Zone| {
            let length = |row: &Row| match row.is_searchable() {
                true => row.lengths[zone as usize],
                false => NO_NOTE,
            };
            rows.iter().map(length).collect()
        };
        Ok(Self {
            short_identities: rows.iter().map(|row| row.identity as u16).collect(),
            lengths: Zone::BOTH.map(lengths_of),
            rows,
        })
    }

    /// Gives a document's length in `zone`, or `None` if it is no note.
    #[inline]
    pub fn lengths(&self, zone: Zone) -> impl Fn(DocId) -> Option<u32> {
        let lengths = &self.lengths[zone as usize][..];
        move |doc| Some(lengths[doc as usize]).filter(|&length| length != NO_NOTE)
    }
}
