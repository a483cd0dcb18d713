//! An index in this server's own cache folder.

use std::path::PathBuf;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use super::Retriever;
use crate::store::{Cursor, Store};
use whydex_core::index::{Index, LogFeed, Snapshot};
use whydex_core::search::{Admitted, Picked, Sought, pick};

pub struct Embedded {
    index: Mutex<Index>,
    /// It has a lock of its own, so that no query waits for a commit.
    snapshot: Mutex<Arc<Snapshot>>,
    reached: AtomicI64,
}

impl Embedded {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            index: Index::new(folder).into(),
            snapshot: Mutex::default(),
            reached: AtomicI64::new(0),
        }
    }
}

impl Retriever for Embedded {
    fn follow(&self, store: &Store) -> Result<bool> {
        let mut feed = LogFeed {
            log: store,
            rebuilds: store.rebuilds()?,
            position: None,
            has_more: false,
        };
        let mut index = self.index.lock().unwrap_or_else(PoisonError::into_inner);
        let snapshot = index.follow(&mut feed, false)?;
        *self.snapshot.lock().unwrap_or_else(PoisonError::into_inner) = snapshot;
        let cursor = feed.position.as_deref().and_then(Cursor::parse);
        (self.reached).store(cursor.unwrap_or_default().sequence, Ordering::Relaxed);
        Ok(feed.has_more)
    }

    fn reached(&self) -> i64 {
        self.reached.load(Ordering::Relaxed)
    }

    fn pick(&self, sought: &Sought, admitted: &Admitted, limit: usize) -> Result<Picked> {
        let snapshot = self
            .snapshot
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        pick(&snapshot, sought, admitted, limit)
    }
}
