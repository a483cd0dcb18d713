//! What a judge has pointed at. It is a cache of hashes and offsets and holds no text, so a verdict
//! says something only to a viewer who may load the turns that it came from.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::decision::DecisionKey;
use crate::index::document_id;
use whydex_sources::Setup;
use whydex_sources::platform::{self, Durability};

const FILE: &str = "decisions-v1.json";
const MAX_BYTES: u64 = 1 << 30;

#[derive(Default, Serialize, Deserialize)]
pub struct Verdicts {
    pub(super) readings: Vec<Reading>,
    /// The decisions that have been compared with the others of their project.
    pub(super) compared: BTreeSet<DecisionKey>,
    /// The quotations that decide nothing.
    pub(super) dismissed: BTreeSet<DecisionKey>,
    /// Each earlier decision, with the later one that replaces it.
    pub(super) replacements: BTreeSet<(DecisionKey, DecisionKey)>,
}

/// What one call found. It holds while all of its turns are as they were, since one turn may
/// accept what another proposed.
#[derive(Serialize, Deserialize)]
pub(super) struct Reading {
    pub turns: Vec<TurnVersion>,
    pub pointers: Vec<Pointer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct TurnVersion {
    pub document: u64,
    /// A hash of its text.
    pub identity: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Pointer {
    pub decision: Quote,
    pub why: Option<Quote>,
    pub is_rejected: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Quote {
    pub document: u64,
    /// In the body of the turn's document.
    pub span: Range<usize>,
}

impl Verdicts {
    /// A file that is missing or damaged holds none.
    pub fn load(setup: &Setup) -> Self {
        let read = platform::read_bytes(&path(setup), MAX_BYTES).ok();
        let parsed = read.and_then(|(bytes, _)| serde_json::from_slice(&bytes).ok());
        parsed.unwrap_or_default()
    }

    /// Adds to the file as it is now, which another process may have changed during a call.
    pub(super) fn update(setup: &Setup, change: impl FnOnce(&mut Self)) -> Result<()> {
        let mut verdicts = Self::load(setup);
        change(&mut verdicts);
        verdicts.save(setup)
    }

    /// Writes back those that owe nothing to the turns with these keys.
    pub fn save_without(mut self, keys: &[String], setup: &Setup) -> Result<()> {
        let gone = BTreeSet::from_iter(keys.iter().map(|key| document_id(key)));
        let stays = |document: u64| !gone.contains(&document);
        (self.readings).retain(|reading| reading.turns.iter().all(|it| stays(it.document)));
        self.compared.retain(|it| stays(it.document));
        self.dismissed.retain(|it| stays(it.document));
        (self.replacements).retain(|(old, new)| stays(old.document) && stays(new.document));
        if self.readings.is_empty() && self.compared.is_empty() {
            return Ok(());
        }
        self.save(setup)
    }

    fn save(&self, setup: &Setup) -> Result<()> {
        let write = |path: &Path| {
            platform::create_private_dir(&setup.turns_cache_dir())?;
            platform::write_atomically(path, &serde_json::to_vec(self)?, Durability::Cache)
        };
        write(&path(setup)).context("cannot keep the judge's verdicts")
    }
}

/// `archive forget` erases all that is in this folder.
fn path(setup: &Setup) -> PathBuf {
    setup.turns_cache_dir().join(FILE)
}
