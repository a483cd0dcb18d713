//! The index of conversations' turns. It follows the archive by sequence number, and each commit
//! records how far it has come.

use std::fs;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::HashSet;
use rayon::prelude::*;
use tantivy::directory::RamDirectory;
use xxhash_rust::xxh3::xxh3_64;

use super::documents::DocumentSink;
use super::error::{IndexError, Recovery};
use super::schema::{Row, Zone};
use super::segments::{SegmentBuilder, thread_count};
use super::snapshot::Snapshot;
use super::store::Store;
use super::writer;
use whydex_sources::platform::{erase_file, is_absent, retry_while_in_use};
use whydex_text::note::{Note, Source};

/// So much text is one thread's segment at most, and less than the second is not worth a thread.
const MAX_BATCH_BYTES: usize = 16 << 20;
const MIN_BATCH_BYTES: usize = 1 << 20;

pub struct TurnDocument {
    pub key: String,
    pub place: u64,
    pub note: Note,
    /// The note's body begins with the prompt.
    pub prompt_bytes: usize,
}

impl TurnDocument {
    /// The prompt is the head, so that a long paste does not dilute the answer, nor that the prompt.
    fn add_to(&self, sink: &mut impl DocumentSink) -> Result<(), IndexError> {
        let Self { key, note, .. } = self;
        let (prompt, rest) = note
            .body
            .split_at(note.body.floor_char_boundary(self.prompt_bytes));
        let mut lengths = [0; 2];
        for (zone, text) in [
            (Zone::Head, prompt),
            (Zone::Body, rest),
            (Zone::Body, &note.extra),
        ] {
            lengths[zone as usize] += sink.add_text(zone, text);
        }
        let mut row = Row::of_file(key, turn_stamp(key), self.place, Source::Conversation);
        row.content = note.identity() | 1;
        sink.end_document(row.of_note(note, lengths), key)
    }
}

/// The turns that an index lacks, or some of them.
pub struct Missing {
    /// Each key is here once.
    pub documents: Vec<TurnDocument>,
    /// Where the index stands once it has them.
    pub position: String,
}

/// A position is the feed's own, and the index only keeps it.
pub trait TurnFeed {
    fn standing(&self, position: &str) -> Result<Standing>;

    /// About so many bytes of the turns that follow `position`, or of the first.
    fn after(&self, position: Option<&str>, bytes: usize) -> Result<Missing>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Current,
    Behind,
    /// The index may hold turns that it must not.
    Invalid,
}

pub struct TurnIndex {
    home: PathBuf,
    store: Store,
    open: Option<Open>,
}

struct Open {
    index: tantivy::Index,
    snapshot: Arc<Snapshot>,
    position: Option<String>,
    fingerprint: u64,
}

/// It is the `stamp` of the turn's row.
pub fn turn_stamp(key: &str) -> u64 {
    xxh3_64(key.as_bytes())
}

impl TurnIndex {
    pub fn new(home: PathBuf) -> Self {
        Self {
            store: Store::Cache(home.clone()),
            home,
            open: None,
        }
    }

    /// Damage is repaired, and a cache that cannot be written is done without.
    pub fn follow(
        &mut self,
        feed: &impl TurnFeed,
        mut rebuild: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Arc<Snapshot>> {
        loop {
            let error = match self.attempt(feed, rebuild) {
                Ok(snapshot) => return Ok(snapshot),
                Err(error) => error.downcast::<IndexError>()?,
            };
            self.open = None;
            match error.recovery(rebuild) {
                _ if matches!(self.store, Store::Memory(_)) => return Err(error.into()),
                Recovery::Fail => return Err(error.into()),
                Recovery::Rebuild => {}
                Recovery::UseMemory(_) => {
                    warnings.push(format!(
                        "cannot write the index in {}: {error}; answering from a temporary one",
                        self.home.display()
                    ));
                    self.store = Store::Memory(RamDirectory::create());
                }
            }
            rebuild = true;
        }
    }

    /// Removes a cache of turns, with all else in its folder, once nobody is writing to it.
    pub fn erase(home: &Path) -> Result<()> {
        let _lock = Store::Cache(home.to_owned()).lock(&|| {})?;
        erase_all_in(home)
    }

    fn attempt(&mut self, feed: &impl TurnFeed, rebuild: bool) -> Result<Arc<Snapshot>> {
        if !rebuild && let (Standing::Current, Some(open)) = self.standing(feed)? {
            return Ok(open.snapshot.clone());
        }
        let _lock = self.store.lock(&|| {})?;
        // Another process may have done the work while this one waited.
        if rebuild || self.standing(feed)?.0 == Standing::Invalid {
            self.open = None;
        }
        let mut open = match self.open.take() {
            Some(open) => open,
            None => Open {
                index: self.store.create()?,
                snapshot: Arc::default(),
                position: None,
                fingerprint: 0,
            },
        };
        while !is_current(&open, feed)? {
            let missing = feed.after(open.position.as_deref(), thread_count() * MAX_BATCH_BYTES)?;
            open = self.add(open, missing)?;
        }
        Ok(self.open.insert(open).snapshot.clone())
    }

    fn standing(&mut self, feed: &impl TurnFeed) -> Result<(Standing, Option<&Open>)> {
        let fingerprint = self.store.fingerprint();
        if self
            .open
            .as_ref()
            .is_none_or(|open| open.fingerprint != fingerprint)
        {
            let open = || self.open_from_store(fingerprint).ok();
            self.open = panic::catch_unwind(AssertUnwindSafe(open)).unwrap_or_default();
        }
        let standing = match self.open.as_ref().and_then(|open| open.position.as_ref()) {
            Some(position) => feed.standing(position)?,
            None => Standing::Invalid,
        };
        Ok((standing, self.open.as_ref()))
    }

    fn open_from_store(&self, fingerprint: u64) -> Result<Open, IndexError> {
        let index = self.store.open()?;
        // It is read first, so that it cannot claim more than the snapshot holds.
        let position = index.load_metas()?.payload;
        Ok(Open {
            snapshot: Snapshot::verified(&index)?.into(),
            index,
            position,
            fingerprint,
        })
    }

    fn add(&self, open: Open, missing: Missing) -> Result<Open, IndexError> {
        let index = open.index;
        self.store.sweep(&index.load_metas()?);
        let written = write(&index, &open.snapshot, &missing);
        let committed = index.load_metas()?;
        // This follows a failure too, since a half-written segment would keep a full disk full.
        self.store.sweep(&committed);
        written?;
        Ok(Open {
            snapshot: open.snapshot.advanced_to(&index, &committed)?.into(),
            index,
            position: Some(missing.position),
            fingerprint: self.store.fingerprint(),
        })
    }
}

fn erase_all_in(folder: &Path) -> Result<()> {
    // Erasing may rename a file, which a listing that is under way could meet again.
    let entries: Vec<_> = folder.read_dir()?.collect::<Result<_, _>>()?;
    for entry in entries {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            erase_all_in(&path)?;
            let _ = fs::remove_dir(&path);
        } else if path.extension().is_some_and(|end| end == "del") {
            // It holds no text, and a reader that saw it wiped would take every turn for deleted.
            let _ = fs::remove_file(&path);
        } else if !path.ends_with("lock") {
            match retry_while_in_use(|| erase_file(&path)) {
                Err(error) if is_absent(&error) => {}
                erased => erased.with_context(|| format!("cannot erase {}", path.display()))?,
            }
        }
    }
    Ok(())
}

/// What has become invalid while it was being built is left for the next refresh.
fn is_current(open: &Open, feed: &impl TurnFeed) -> Result<bool> {
    match &open.position {
        Some(position) => Ok(feed.standing(position)? != Standing::Behind),
        None => Ok(false),
    }
}

fn write(index: &tantivy::Index, before: &Snapshot, missing: &Missing) -> Result<(), IndexError> {
    let documents = &missing.documents;
    let bytes: usize = documents.iter().map(|it| it.note.body.len()).sum();
    let batches = bytes.div_ceil(MIN_BATCH_BYTES).clamp(1, thread_count());
    let segments = documents
        .par_chunks(documents.len().div_ceil(batches).max(1))
        .map(|batch| {
            let mut builder = SegmentBuilder::new(index)?;
            for document in batch {
                document.add_to(&mut builder)?;
            }
            builder.finish()
        })
        .collect::<Result<_, _>>()?;
    let added: HashSet<u64> = documents.iter().map(|it| turn_stamp(&it.key)).collect();
    let stamps = before.rows().map(|(_, row)| row.stamp);
    let replaced: Vec<u64> = stamps.filter(|stamp| added.contains(stamp)).collect();
    let position = Some(&*missing.position);
    Ok(writer::commit(
        index,
        segments,
        &replaced,
        !replaced.is_empty(),
        position,
    )?)
}
