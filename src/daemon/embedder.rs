//! Gives new notes and turns their vectors, on a thread of its own.

use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::watches::locked;
use whydex_core::catalog::Catalog;
use whydex_core::engine::Engine;

/// Lets the query that woke the thread be answered first.
const HEAD_START: Duration = Duration::from_millis(150);
/// New notes go ahead of an old backlog after this many.
const BATCH: usize = 64;

#[derive(Default)]
pub(super) struct BackgroundEmbedder {
    /// The newest catalogs, until they have been looked through.
    pending: Mutex<Option<Vec<Catalog>>>,
    offered: Condvar,
}

impl BackgroundEmbedder {
    pub fn offer(&self, catalogs: Vec<Catalog>) {
        *locked(&self.pending) = Some(catalogs);
        self.offered.notify_one();
    }

    pub fn run(&self, engine: &Engine) {
        let mut last_failure = None;
        loop {
            let is_idle = |pending: &mut Option<_>| pending.is_none();
            drop(self.offered.wait_while(locked(&self.pending), is_idle));
            thread::sleep(HEAD_START);
            let Some(catalogs) = locked(&self.pending).take() else {
                continue;
            };
            let outcome = catalogs
                .iter()
                .try_for_each(|it| self.embed_backlog(engine, it));
            let failure = outcome.err().map(|error| format!("{error:#}"));
            if failure != last_failure
                && let Some(failure) = &failure
            {
                log::warn!("cannot embed new notes: {failure}");
            }
            last_failure = failure;
        }
    }

    fn embed_backlog(&self, engine: &Engine, catalog: &Catalog) -> Result<()> {
        let semantic = &engine.semantic;
        let is_enabled = || semantic.is_enabled(&mut Vec::new());
        if !is_enabled() {
            return Ok(());
        }
        semantic.warm_up()?;
        for batch in semantic.backlog(catalog).chunks(BATCH) {
            semantic.embed_documents(catalog, batch, 1, &|_, _| {})?;
            if locked(&self.pending).is_some() || !is_enabled() {
                break;
            }
        }
        semantic.compact(catalog)
    }
}
