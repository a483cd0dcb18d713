//! An embedding model, with the vectors that it has made.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use foldhash::HashSet;

use super::descriptions::EmbeddingModel;
use super::installed::InstalledModel;
use super::vector::{DIMENSIONS, Vector};
use super::vectors::{Key, VectorFile, Vectors};
use whydex_sources::Setup;

/// A rule is stated at the start of its text, and what follows would blur it.
const MAX_RULE_TOKENS: usize = 128;
/// One starts the text, and one ends it.
const SPECIAL_TOKENS: usize = 2;

/// The model is loaded when it is first needed. Reading vectors does not need it.
pub struct Embedder {
    model: &'static EmbeddingModel,
    pub(super) installed: InstalledModel,
    vectors: VectorFile,
    /// Apart from the notes', so that forgetting can erase them.
    turn_vectors: VectorFile,
}

impl Embedder {
    pub(super) fn new(model: &'static EmbeddingModel, models: &Path, setup: &Setup) -> Self {
        Self {
            model,
            installed: InstalledModel::new(&model.model, models),
            vectors: VectorFile::new(&setup.instance_cache_dir(), model),
            turn_vectors: VectorFile::new(&setup.turns_cache_dir(), model),
        }
    }

    pub fn model(&self) -> &'static EmbeddingModel {
        self.model
    }

    /// Loads the model now, or says why it cannot be used.
    pub fn load(&self) -> Result<()> {
        self.installed.load().map(drop)
    }

    /// Whoever needs the model next waits for this, and is told if it failed.
    pub fn load_in_background(self: Arc<Self>) {
        let _ = std::thread::Builder::new().spawn(move || self.load().is_ok());
    }

    pub fn embed(&self, text: &str) -> Result<Vector> {
        self.embed_start(text, self.model.model.max_tokens)
    }

    /// `None` if loading and running the model take longer than `patience`. The work goes on in the
    /// background, so a daemon has the model loaded for the next caller.
    pub fn embed_within(
        self: &Arc<Self>,
        text: &str,
        patience: Duration,
    ) -> Result<Option<Vector>> {
        if patience.is_zero() {
            return Ok(None);
        }
        let (done, outcome) = mpsc::channel();
        let (this, text) = (self.clone(), text.to_owned());
        std::thread::Builder::new().spawn(move || done.send(this.embed(&text)).is_ok())?;
        match outcome.recv_timeout(patience) {
            Ok(vector) => vector.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => bail!("the model failed"),
        }
    }

    /// The vector is saved at once, so that interrupted work goes on where it stopped.
    pub fn embed_and_save(&self, key: Key, text: &str) -> Result<Vector> {
        let vector = match key {
            Key::Rule(_) => self.embed_start(text, MAX_RULE_TOKENS)?,
            Key::Note(_) | Key::Turn(_) => self.embed(text)?,
        };
        let file = self.file(matches!(key, Key::Turn(_)));
        file.append(key, vector)
            .context("cannot save a note's vector")?;
        Ok(vector)
    }

    /// The vectors of notes that any process has saved so far.
    pub fn vectors(&self) -> Arc<Vectors> {
        self.vectors.current()
    }

    /// The vectors of turns if `turns` is set, and else those of notes.
    pub fn vectors_of(&self, turns: bool) -> Arc<Vectors> {
        self.file(turns).current()
    }

    /// Each turn's identity and vector. Their file is unmapped, so that it can be removed.
    pub fn copy_of_turn_vectors(&self) -> Vec<(u64, Vector)> {
        self.turn_vectors.take_copy()
    }

    /// Saves those of a copy whose identities are `live`.
    pub fn restore_turn_vectors(
        &self,
        mut copy: Vec<(u64, Vector)>,
        live: &HashSet<u64>,
    ) -> Result<()> {
        copy.retain(|(identity, _)| live.contains(identity));
        self.turn_vectors
            .restore(&copy)
            .context("cannot save the turns' vectors")
    }

    fn file(&self, of_turns: bool) -> &VectorFile {
        if of_turns {
            &self.turn_vectors
        } else {
            &self.vectors
        }
    }

    /// Drops the vectors of all other keys, once they are most of what is stored.
    pub fn compact(&self, of_turns: bool, live: &HashSet<Key>) -> Result<()> {
        self.file(of_turns)
            .compact(live)
            .context("cannot compact the vectors")
    }

    fn embed_start(&self, text: &str, max_tokens: usize) -> Result<Vector> {
        let loaded = self.installed.load()?;
        let pieces = loaded.tokenizer.pieces(text, max_tokens - SPECIAL_TOKENS)?;
        let tokens = loaded.tokenizer.delimited(&pieces);
        let states = loaded.network.run(&tokens)?;
        // The sum points the same way as the mean, and only the direction is kept.
        let mut sum = [0.0; DIMENSIONS];
        for state in states.chunks_exact(DIMENSIONS) {
            for (sum, value) in sum.iter_mut().zip(state) {
                *sum += value;
            }
        }
        Ok(Vector::new(&sum, pieces.coverage))
    }
}
