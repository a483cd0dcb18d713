//! The life of any index: open it, commit to it, rebuild it when it is damaged, and do without a cache
//! that cannot be written. What goes into it is a feed's business.

use std::fs;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use tantivy::directory::RamDirectory;

use super::error::{IndexError, Recovery};
use super::snapshot::Snapshot;
use super::store::{Store, Usage};
use whydex_sources::platform::{erase_file, is_absent, retry_while_in_use};

/// Knows what an index should hold. There is one each for files, turns and commits.
pub trait Feed {
    /// Commits what the index lacks. If it is to be rebuilt, the feed closes it first.
    fn update(&mut self, index: &mut Index, is_rebuild: bool) -> Result<()>;
}

pub struct Index {
    home: PathBuf,
    pub(super) store: Store,
    open: Option<Open>,
    /// What was wrong with the index that the next commit replaces.
    pub(super) damage: Option<String>,
    cache_failure: Option<CacheFailure>,
}

struct Open {
    index: tantivy::Index,
    snapshot: Arc<Snapshot>,
    /// How far its feed has come, in the feed's own terms.
    position: Option<String>,
    fingerprint: u64,
}

/// Why the index is in memory, and until when.
struct CacheFailure {
    message: String,
    retry_at: Instant,
}

impl Index {
    pub fn new(home: PathBuf) -> Self {
        Self {
            store: Store::Cache(home.clone()),
            home,
            open: None,
            damage: None,
            cache_failure: None,
        }
    }

    pub fn follow(&mut self, feed: &mut impl Feed, is_rebuild: bool) -> Result<Arc<Snapshot>> {
        if let Some(failure) = &self.cache_failure
            && (is_rebuild || Instant::now() >= failure.retry_at)
        {
            self.reset();
        }
        let mut has_recovered = false;
        while let Err(error) = feed.update(self, is_rebuild || has_recovered) {
            self.recover(error.downcast()?, has_recovered)?;
            has_recovered = true;
        }
        Ok(self.snapshot())
    }

    /// Lets go of its files, which on Windows cannot be removed while they are mapped.
    pub fn reset(&mut self) {
        *self = Self::new(self.home.clone());
    }

    /// Prepares for a rebuild that can succeed, or gives the error back.
    fn recover(&mut self, error: IndexError, has_rebuilt: bool) -> Result<(), IndexError> {
        let was_in_memory = self.cache_failure.is_some();
        self.reset();
        match error.recovery(has_rebuilt) {
            Recovery::Rebuild if !was_in_memory => self.damage = Some(error.to_string()),
            Recovery::UseMemory(retry_after) if !was_in_memory => {
                let message = format!("cannot write the index in {}: {error}", self.home.display());
                log::warn!("{message}; answering from an index in memory");
                self.store = Store::Memory(RamDirectory::create());
                self.cache_failure = Some(CacheFailure {
                    message,
                    retry_at: Instant::now() + retry_after,
                });
            }
            _ => return Err(error),
        }
        Ok(())
    }

    pub(super) fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Whether it is open, and no other process has touched its files since.
    pub(super) fn is_as_opened(&self) -> bool {
        (self.open.as_ref()).is_some_and(|open| open.fingerprint == self.store.fingerprint())
    }

    /// The next commit starts a new index.
    pub(super) fn close(&mut self) {
        self.open = None;
    }

    /// Leaves the index open if it is there and whole.
    pub(super) fn reopen(&mut self) {
        (self.open, self.damage) = (None, None);
        if !self.store.exists() {
            return;
        }
        let open = || -> Result<Open, IndexError> {
            // These two are read first, so that neither can claim more than the snapshot holds.
            let fingerprint = self.store.fingerprint();
            let index = self.store.open()?;
            let position = index.load_metas()?.payload;
            Ok(Open {
                snapshot: Snapshot::verified(&index)?.into(),
                index,
                position,
                fingerprint,
            })
        };
        match panic::catch_unwind(AssertUnwindSafe(open)) {
            Ok(Ok(open)) => self.open = Some(open),
            Ok(Err(damage)) => self.damage = Some(damage.to_string()),
            Err(_) => self.damage = Some("a file is malformed".into()),
        }
    }

    /// Has `write` commit a change, and opens the result. The caller holds the store's lock.
    pub(super) fn commit<T>(
        &mut self,
        write: impl FnOnce(&tantivy::Index) -> Result<T, IndexError>,
    ) -> Result<T, IndexError> {
        let (index, previous) = match self.open.take() {
            Some(open) => (open.index, open.snapshot),
            None => (self.store.create()?, Arc::default()),
        };
        self.store.sweep(&index.load_metas()?);
        let written = write(&index);
        let committed = index.load_metas()?;
        // This follows a failure too, since a half-written segment would keep a full disk full.
        self.store.sweep(&committed);
        let written = written?;
        self.open = Some(Open {
            snapshot: previous.advanced_to(&index, &committed)?.into(),
            index,
            position: committed.payload,
            fingerprint: self.store.fingerprint(),
        });
        Ok(written)
    }

    pub(super) fn position(&self) -> Option<&str> {
        self.open.as_ref()?.position.as_deref()
    }

    pub(super) fn snapshot(&self) -> Arc<Snapshot> {
        (self.open.as_ref()).map_or_else(Arc::default, |open| open.snapshot.clone())
    }

    /// Why answers come from an index in memory, if they do.
    pub fn cache_failure(&self) -> Option<&str> {
        Some(&self.cache_failure.as_ref()?.message)
    }

    pub fn usage(&self) -> Usage {
        self.store.usage()
    }

    /// Wipes an index, with all else in its folder, once nobody is writing to it.
    pub fn erase(home: &Path) -> Result<()> {
        let _lock = Store::Cache(home.to_owned()).lock(&|| {})?;
        erase_all_in(home)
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
