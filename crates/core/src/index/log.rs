//! Feeds a server's index from its log. That index only picks the documents of extracts, so it holds
//! notes and turns alike, and knows each by its number in the log.

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;
use tantivy::SegmentMeta;

use super::documents::{add_document, file_name_if_new};
use super::error::IndexError;
use super::lifecycle::{Feed, Index};
use super::schema::{FORMAT, Row, agent_hash};
use super::segments::{SegmentBuilder, thread_count};
use super::terms::{TermSink, Terms};
use super::turn_document::{self, document_of};
use super::writer;
use whydex_sources::agents::{Agent, ClaudeCode};
use whydex_sources::remote::{Content, Entry};
use whydex_text::note::Source;
use whydex_text::{Document, Stemmer};

/// Fewer documents are not worth a thread.
const MIN_PER_SEGMENT: usize = 500;

/// An entry of the log, as it is searched. A note with sections is one document here.
pub struct Searchable {
    pub document: Document,
    pub source: Source,
    pub agent: String,
    file_name: String,
}

pub struct Change {
    pub number: u64,
    /// It grows with each change to the record, and is at first its number.
    pub sequence: u64,
    /// With its place. `None` if the entry is no document, or is one no more.
    pub document: Option<(u64, Searchable)>,
}

pub struct Changes {
    pub changes: Vec<Change>,
    /// How far they bring an index, in the log's own terms.
    pub position: String,
    /// Whether the log went on after that.
    pub has_more: bool,
}

pub trait Log {
    /// Whether an index at `position` holds nothing that the log has never had, or has lost.
    fn has_been_at(&self, position: &str) -> Result<bool>;

    /// As many as may be in memory at once. `None` if `position` is the end of the log.
    fn changes_after(&self, position: Option<&str>) -> Result<Option<Changes>>;
}

/// One update commits one batch of changes.
pub struct LogFeed<'a> {
    pub log: &'a dyn Log,
    /// An index that was built under another count starts again.
    pub rebuilds: i64,
    /// That of the index afterwards.
    pub position: Option<String>,
    /// Whether the log went on after that.
    pub has_more: bool,
}

impl Searchable {
    /// It grows whenever an entry would yield other terms.
    pub const VERSION: u64 = FORMAT + turn_document::VERSION as u64;

    pub fn of(entry: &Entry) -> Option<Self> {
        match &entry.content {
            Content::Turn(record) => Some(Self {
                document: document_of(&record.turn, 0, 1, |_| Ok(None)).ok()?,
                source: Source::Conversation,
                agent: record.turn.agent.clone(),
                file_name: String::new(),
            }),
            Content::Note(note) => {
                let (document, _) = note.read()?.mask_and_parse(note.file_name());
                Some(Self {
                    file_name: file_name_if_new(&note.path, note.source, &document).to_owned(),
                    source: note.source,
                    agent: note.agent.as_deref().unwrap_or(ClaudeCode.name()).into(),
                    document,
                })
            }
            _ => None,
        }
    }

    /// The same that the embedded index is given.
    pub fn terms(&self, stemmer: &mut Stemmer) -> Terms {
        let (terms, row) = (Terms::default(), Row::of_file("", 0, 0, self.source));
        let mut sink = TermSink { terms, stemmer };
        add_document(&mut sink, row, &self.document, &self.file_name, "")
            .expect("this sink writes nothing");
        sink.terms
    }
}

impl Feed for LogFeed<'_> {
    fn update(&mut self, index: &mut Index, is_rebuild: bool) -> Result<()> {
        let _lock = index.store.lock(&|| {})?;
        if !index.is_as_opened() {
            index.reopen();
        }
        let version = format!("{}.{} ", Searchable::VERSION, self.rebuilds);
        let position = index.position().and_then(|it| it.strip_prefix(&version));
        self.position = match position {
            Some(position) if !is_rebuild && self.log.has_been_at(position)? => {
                Some(position.to_owned())
            }
            _ => None,
        };
        if self.position.is_none() {
            index.close();
        }
        let Some(Changes {
            changes,
            position,
            has_more,
        }) = self.log.changes_after(self.position.as_deref())?
        else {
            // It has time now to rid its files of the words of what was forgotten.
            if index.snapshot().has_deletions() {
                index.commit(|index| Ok(writer::purge(index)?))?;
            }
            return Ok(());
        };
        let changed = HashSet::from_iter(changes.iter().map(|it| it.number));
        let mut replaced = Vec::from_iter(index.snapshot().rows().map(|(_, row)| row.stamp));
        replaced.retain(|number| changed.contains(number));
        let added = Vec::from_iter(changes.iter().filter(|it| it.document.is_some()));
        let payload = version + &position;
        index.commit(|index| {
            let batches =
                added.par_chunks((added.len().div_ceil(thread_count())).max(MIN_PER_SEGMENT));
            let segments = batches.map(|batch| segment_of(batch, index));
            let segments = segments.collect::<Result<_, _>>()?;
            let reuses_stamps = !replaced.is_empty();
            Ok(writer::commit(
                index,
                segments,
                &replaced,
                reuses_stamps,
                Some(&payload),
            )?)
        })?;
        (self.position, self.has_more) = (Some(position), has_more);
        Ok(())
    }
}

fn segment_of(changes: &[&Change], index: &tantivy::Index) -> Result<SegmentMeta, IndexError> {
    let mut builder = SegmentBuilder::new(index)?;
    for Change {
        number, document, ..
    } in changes
    {
        if let Some((place, it)) = document {
            let mut row = Row::of_file("", *number, *place, it.source);
            row.agent = agent_hash(&it.agent);
            add_document(&mut builder, row, &it.document, &it.file_name, "")?;
        }
    }
    builder.finish()
}
