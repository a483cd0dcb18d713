//! What the index holds of a note.
//!
//! Terms come with counts and no positions, and the text is not stored: phrases, nearness and
//! passages are worked out on the few best notes, read from the disk.

use tantivy::TantivyDocument;
use tantivy::schema::{
    FAST, Field, IndexRecordOption, NumericOptions, STORED, Schema, TextFieldIndexing, TextOptions,
};
use xxhash_rust::xxh3::xxh3_64;

use super::error::IndexError;
use whydex_text::Document;
use whydex_text::MASKER_VERSION;
use whydex_text::note::Source;

/// Raise the first term when the schema, the analyser or the reading of notes changes. A test in
/// `tests.rs` fails until then. Notes are masked before they are indexed, so the masker counts too.
pub(super) const FORMAT: u64 = 2 + MASKER_VERSION as u64;

/// The `content` of a file that could not be read. No file's bytes hash to it.
pub(super) const UNREADABLE: u64 = 0;
/// The `section` column holds a row's line above this many bits of its source, and its agent above that.
const SOURCE_BITS: u32 = u8::BITS;
const AGENT_SHIFT: u32 = SOURCE_BITS + u32::BITS;

/// The part of a note that a term stands in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Zone {
    /// The name, the description and the file's name.
    Head,
    /// The body and all other frontmatter.
    Body,
}

impl Zone {
    pub const BOTH: [Self; 2] = [Self::Head, Self::Body];

    pub(super) fn field(self) -> Field {
        Field::from_field_id(self as u32)
    }
}

pub(super) const PATH: Field = Field::from_field_id(2);
/// These two repeat their columns as terms, so that documents can be found by them.
pub(super) const STAMP: Field = Field::from_field_id(3);
/// It also holds the terms of a turn's work, which are hashes as the ids of places are.
pub(super) const PLACE: Field = Field::from_field_id(4);
const FIRST_COLUMN: u32 = 5;
pub(super) const COLUMNS: [&str; 9] = [
    "stamp", "place", "content", "identity", "id", "modified", "kind", "section", "lengths",
];

pub(super) fn schema() -> Schema {
    let mut schema = Schema::builder();
    let terms = TextFieldIndexing::default()
        .set_index_option(IndexRecordOption::WithFreqs)
        .set_fieldnorms(false);
    for name in ["head", "body"] {
        schema.add_text_field(
            name,
            TextOptions::default().set_indexing_options(terms.clone()),
        );
    }
    schema.add_text_field("path", STORED);
    for name in ["by_stamp", "by_place"] {
        schema.add_u64_field(name, NumericOptions::default().set_indexed());
    }
    for name in COLUMNS {
        schema.add_u64_field(name, FAST);
    }
    schema.build()
}

/// What filters and scores need to know of a document without reading its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub stamp: u64,
    pub place: u64,
    /// A hash of the file's bytes, or zero if it could not be read.
    pub content: u64,
    /// See [`Document::identity`].
    pub identity: u64,
    /// A hash of the path: the id that people see.
    pub id: u64,
    pub modified: i64,
    pub kind: u64,
    pub source: Source,
    /// The [`agent_hash`] of a turn's agent, or zero.
    pub agent: u16,
    /// Zero for a document that only records a file with nothing to search in it.
    pub line: u32,
    /// By [`Zone`].
    pub lengths: [u32; 2],
}

impl Row {
    pub fn is_searchable(&self) -> bool {
        self.line != 0
    }

    pub(super) fn to_columns(self) -> [u64; COLUMNS.len()] {
        let section = (u64::from(self.agent) << AGENT_SHIFT)
            | (u64::from(self.line) << SOURCE_BITS)
            | u64::from(self.source as u8);
        let [head_length, body_length] = self.lengths.map(u64::from);
        [
            self.stamp,
            self.place,
            self.content,
            self.identity,
            self.id,
            self.modified.cast_unsigned(),
            self.kind,
            section,
            (body_length << 32) | head_length,
        ]
    }

    pub(super) fn from_columns(columns: [u64; COLUMNS.len()]) -> Result<Self, IndexError> {
        let [
            stamp,
            place,
            content,
            identity,
            id,
            modified,
            kind,
            section,
            lengths,
        ] = columns;
        let code = section as u8;
        let Some(source) = Source::ALL.into_iter().find(|&source| source as u8 == code) else {
            return Err(IndexError::Damaged(format!("{code} is no known source")));
        };
        Ok(Self {
            stamp,
            place,
            content,
            identity,
            id,
            modified: modified.cast_signed(),
            kind,
            source,
            agent: (section >> AGENT_SHIFT) as u16,
            line: (section >> SOURCE_BITS) as u32,
            lengths: [lengths as u32, (lengths >> 32) as u32],
        })
    }

    /// The row of a file, before anything is known of what it says.
    pub(super) fn of_file(path: &str, stamp: u64, place: u64, source: Source) -> Self {
        Self {
            stamp,
            place,
            content: UNREADABLE,
            identity: 0,
            id: document_id(path),
            modified: 0,
            kind: 0,
            source,
            agent: 0,
            line: 0,
            lengths: [0; 2],
        }
    }

    /// The row of one of this file's notes.
    pub(super) fn of_document(self, note: &Document, lengths: [u32; 2]) -> Self {
        Self {
            identity: note.identity(),
            modified: note.modified.unwrap_or_default().as_second(),
            kind: note.kind.as_deref().map_or(0, kind_hash),
            line: note.line,
            lengths,
            ..self
        }
    }

    /// What tantivy stores. The postings are the inverter's.
    pub(super) fn document(self, path: &str) -> TantivyDocument {
        let mut document = TantivyDocument::with_capacity(path.len() + 128);
        document.add_text(PATH, path);
        for (field, value) in (FIRST_COLUMN..).zip(self.to_columns()) {
            document.add_u64(Field::from_field_id(field), value);
        }
        document
    }
}

/// Forty bits, shown as ten hexadecimal digits.
pub fn document_id(path: &str) -> u64 {
    xxh3_64(path.as_bytes()) >> 24
}

pub fn kind_hash(kind: &str) -> u64 {
    xxh3_64(kind.as_bytes())
}

pub fn agent_hash(agent: &str) -> u16 {
    xxh3_64(agent.as_bytes()) as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row_of(source: Source) -> Row {
        Row {
            line: u32::MAX,
            agent: 7,
            modified: -5,
            lengths: [3, u32::MAX],
            ..Row::of_file("/m/a.md", 1, 2, source)
        }
    }

    #[test]
    fn a_row_of_every_source_is_read_as_it_was_written() {
        for row in Source::ALL.map(row_of) {
            assert_eq!(Row::from_columns(row.to_columns()).unwrap(), row);
        }
    }

    #[test]
    fn no_two_agents_share_a_hash() {
        let names = whydex_sources::agents::agent_names;
        let hashes = std::collections::BTreeSet::from_iter(names().map(agent_hash));
        assert_eq!(hashes.len(), names().count());
    }

    #[test]
    fn an_unknown_source_is_damage() {
        let section = COLUMNS.iter().position(|&name| name == "section").unwrap();
        for code in Source::ALL.len() as u64..1 << SOURCE_BITS {
            let mut columns = row_of(Source::Memory).to_columns();
            columns[section] |= code;
            let read = Row::from_columns(columns);
            assert!(matches!(read, Err(IndexError::Damaged(_))), "{read:?}");
        }
    }
}
