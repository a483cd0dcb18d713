//! Feeds an index from the archive. It follows the turns by sequence number, and each commit records
//! how far it has come.

use std::borrow::Cow;
use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tantivy::SegmentMeta;
use xxhash_rust::xxh3::xxh3_64;

use super::documents::add_document;
use super::error::IndexError;
use super::lifecycle::{Feed, Index};
use super::report::Progress;
use super::schema::{Row, agent_hash};
use super::segments::{SegmentBuilder, thread_count};
use super::turn_document::{self, document_of};
use super::{work_terms, writer};
use whydex_sources::archive::{Archive, Revision, StoredTurn};
use whydex_text::Document;
use whydex_text::note::Source;

/// So much text is in memory at most, however many threads share it, and less than the second is not
/// worth a thread.
const MAX_BATCH_BYTES: usize = 20 << 20;
const MIN_BATCH_BYTES: usize = 1 << 20;
/// A reader holds up writers, so no statement reads more turns than this.
const PAGE: u32 = 500;

/// A turn's key, row and document, and the terms of its work.
type Entry = (String, Row, Document, BTreeSet<u64>);

pub struct TurnFeed<'a> {
    archive: &'a Archive,
    /// It is taken before any turn is read, so whatever is forgotten meanwhile invalidates it.
    target: Revision,
    /// Whether all of its turns have just been written, so that none can be damaged.
    is_new: bool,
    progress: Progress<'a>,
}

#[derive(Serialize, Deserialize)]
struct Position {
    version: u32,
    revision: Revision,
    /// The index holds every turn up to this one.
    sequence: i64,
    /// Whether it was made of what is left of a damaged archive.
    #[serde(default)]
    is_salvaged: bool,
}

/// It is the `stamp` of the turn's row.
pub fn turn_stamp(key: &str) -> u64 {
    xxh3_64(key.as_bytes())
}

impl Feed for TurnFeed<'_> {
    fn update(&mut self, index: &mut Index, is_rebuild: bool) -> Result<()> {
        let is_current = |indexed: Option<i64>| indexed >= Some(self.target.sequence);
        if !is_rebuild && is_current(self.indexed_up_to(index)?) {
            return Ok(());
        }
        let _lock = index.store.lock(&|| {})?;
        // Another process may have done the work while this one waited.
        let mut indexed = self.indexed_up_to(index)?;
        if is_rebuild || indexed.is_none() {
            index.close();
            indexed = None;
            if !self.is_new {
                // From here on the archive reads around any damage, and reports it.
                let _ = self.archive.verify_pages();
            }
        }
        while !is_current(indexed) {
            indexed = Some(self.add_batch(index, indexed.unwrap_or(0))?);
        }
        Ok(())
    }
}

impl<'a> TurnFeed<'a> {
    pub fn new(archive: &'a Archive, is_new: bool, progress: Progress<'a>) -> Result<Self> {
        Ok(Self {
            target: archive.revision()?,
            archive,
            is_new,
            progress,
        })
    }

    /// `None` if there is no index, or if it may hold turns that it must not.
    fn indexed_up_to(&self, index: &mut Index) -> Result<Option<i64>> {
        if !index.is_as_opened() {
            index.reopen();
        }
        let Ok(position) = serde_json::from_str::<Position>(index.position().unwrap_or("")) else {
            return Ok(None);
        };
        if position.is_salvaged {
            // Meeting the damage again, if it is still there, gives the same copy.
            let _ = self.archive.verify();
        }
        let is_valid = position.version == turn_document::VERSION
            && position.is_salvaged == self.archive.damage().is_some()
            && self.archive.descends_from(position.revision)?;
        Ok(is_valid.then_some(position.sequence))
    }

    /// Commits some of the turns that follow `sequence`, and returns how far that goes.
    fn add_batch(&self, index: &mut Index, sequence: i64) -> Result<i64> {
        let (turns, sequence) = self.turns_after(sequence)?;
        (self.progress)(
            sequence.cast_unsigned(),
            self.target.sequence.cast_unsigned(),
        );
        let bytes: usize = turns.iter().map(|stored| stored.turn.bytes()).sum();
        let documents = self.documents_of(turns)?;
        let added: HashSet<u64> = documents.iter().map(|(_, row, ..)| row.stamp).collect();
        let mut replaced = Vec::from_iter(index.snapshot().rows().map(|(_, row)| row.stamp));
        replaced.retain(|stamp| added.contains(stamp));
        let is_salvaged = self.archive.damage().is_some();
        let position = serde_json::to_string(&Position {
            version: turn_document::VERSION,
            revision: if is_salvaged {
                self.archive.revision()?
            } else {
                self.target
            },
            sequence,
            is_salvaged,
        })?;
        let threads = bytes.div_ceil(MIN_BATCH_BYTES).clamp(1, thread_count());
        index.commit(|index| {
            let batches = documents.par_chunks(documents.len().div_ceil(threads).max(1));
            let segments = batches.map(|batch| segment_of(batch, index));
            let segments = segments.collect::<Result<_, _>>()?;
            let reuses_stamps = !replaced.is_empty();
            Ok(writer::commit(
                index,
                segments,
                &replaced,
                reuses_stamps,
                Some(&position),
            )?)
        })?;
        Ok(sequence)
    }

    pub(super) fn documents_of(&self, turns: Vec<StoredTurn>) -> Result<Vec<Entry>> {
        let by_key: HashMap<&str, &StoredTurn> =
            turns.iter().map(|it| (&*it.turn.key, it)).collect();
        // The turn before is nearly always in the same batch.
        let stored = |key: &str| match by_key.get(key) {
            Some(&stored) => Ok(Some(Cow::Borrowed(stored))),
            None => Ok(self.archive.turn(key)?.map(Cow::Owned)),
        };
        let document = |it: &StoredTurn| {
            let key = &it.turn.key;
            let document = document_of(&it.turn, it.workplace, 1, stored)?;
            let mut row = Row::of_file(key, turn_stamp(key), it.workplace, Source::Conversation);
            row.agent = agent_hash(&it.turn.agent);
            row.content = document.identity() | 1;
            Ok((key.clone(), row, document, work_terms::terms_of(&it.turn)))
        };
        turns.par_iter().map(document).collect()
    }

    /// Each turn is given once, in its latest state.
    fn turns_after(&self, mut sequence: i64) -> Result<(Vec<StoredTurn>, i64)> {
        let (mut turns, mut bytes) = (Vec::new(), 0);
        // A turn that changes meanwhile moves past the target, so the last batch reads to the end.
        while bytes < MAX_BATCH_BYTES || sequence >= self.target.sequence {
            let page = self.archive.turns_after(sequence, PAGE)?;
            let Some(last) = page.last() else {
                sequence = self.target.sequence;
                break;
            };
            sequence = last.sequence;
            bytes += page.iter().map(|stored| stored.turn.bytes()).sum::<usize>();
            turns.extend(page);
        }
        let mut seen = HashSet::default();
        turns.reverse();
        turns.retain(|stored| seen.insert(stored.turn.key.clone()));
        turns.reverse();
        Ok((turns, sequence))
    }
}

pub(super) fn segment_of(
    turns: &[Entry],
    index: &tantivy::Index,
) -> Result<SegmentMeta, IndexError> {
    let mut builder = SegmentBuilder::new(index)?;
    for (key, row, document, work) in turns {
        builder.postings.add_numbers(work.iter().copied());
        add_document(&mut builder, *row, document, "", key)?;
    }
    builder.finish()
}
