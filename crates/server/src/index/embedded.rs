//! An index in this server's own cache folder.

use std::path::PathBuf;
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
}

impl Embedded {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            index: Index::new(folder).into(),
            snapshot: Mutex::default(),
        }
    }
}

impl Retriever for Embedded {
    fn follow(&self, store: &Store) -> Result<i64> {
        let mut feed = LogFeed {
            log: store,
            position: None,
        };
        let mut index = self.index.lock().unwrap_or_else(PoisonError::into_inner);
        let snapshot = index.follow(&mut feed, false)?;
        *self.snapshot.lock().unwrap_or_else(PoisonError::into_inner) = snapshot;
        let cursor = feed.position.as_deref().and_then(Cursor::parse);
        Ok(cursor.unwrap_or_default().sequence)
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
