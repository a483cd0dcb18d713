//! A model's folder in the cache, and the model as it is loaded from there.
//!
//! The folder holds the pinned files as the hub has them, the files that are derived from those to
//! load quickly, and a stamp of what `stat` said of them all when they were last known to be right.
//! While the stamp holds, nothing is hashed. When it does not, the pinned files are verified and
//! the others derived again, with no need of the network.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};

use super::checkpoint::Checkpoint;
use super::descriptions::{Format, Model};
use super::download::{Origin, verify};
use super::graph;
use super::network::{Input, Network};
use super::tokenizer::Tokenizer;
use super::vocabulary::Vocabulary;
use whydex_sources::platform::{self, Durability, FileState};

/// Raised whenever the derived files change, so that they are made again.
const DERIVED_FORMAT: u64 = 2;
const GRAPH: &str = "int8.onnx";
const NORMALIZER: &str = "normalizer.json";
const PIECES: &str = "pieces.fst";
const STAMP: &str = "verified";
const LOCK: &str = "lock";

pub(super) struct Installed {
    model: &'static Model,
    folder: PathBuf,
    attempt: Mutex<Option<Attempt>>,
}

pub(super) struct Loaded {
    pub network: Network,
    pub tokenizer: Tokenizer,
}

/// The outcome of loading, which stands until the files change.
struct Attempt {
    state_of_files: u64,
    outcome: Result<Arc<Loaded>, String>,
}

impl Installed {
    pub fn new(model: &'static Model, models_folder: &Path) -> Self {
        let mut folder = models_folder.to_owned();
        if !model.folder.is_empty() {
            folder.push(model.folder);
        }
        Self {
            model,
            folder,
            attempt: Mutex::default(),
        }
    }

    pub fn is_present(&self) -> bool {
        self.folder.join(self.model.weights.name()).exists()
    }

    /// Fetches the files that are missing or damaged. `progress` is told the bytes done and due.
    pub fn install(&self, origin: Origin<'_>, progress: &dyn Fn(u64, u64)) -> Result<()> {
        platform::create_private_dir_and_parent(&self.folder)
            .with_context(|| format!("cannot make {}", self.folder.display()))?;
        let _lock = self.lock()?;
        let mut lacking = Vec::from(self.model.files());
        lacking.retain(|file| verify(file, &self.folder).is_err());
        let total = lacking.iter().map(|file| file.bytes).sum();
        let mut done = 0;
        for file in lacking {
            progress(done, total);
            origin.fetch(self.model, file, &self.folder, &|bytes| {
                progress(done + bytes, total);
            })?;
            done += file.bytes;
        }
        self.derive()?;
        Ok(self.stamp()?)
    }

    pub fn load(&self) -> Result<Arc<Loaded>> {
        let mut held = self.attempt.lock().unwrap_or_else(PoisonError::into_inner);
        held.take_if(|attempt| attempt.state_of_files != self.state_of_files());
        let attempt = held.get_or_insert_with(|| {
            let verified = self.verify_unless_stamped();
            Attempt {
                state_of_files: self.state_of_files(),
                outcome: verified
                    .and_then(|()| self.read().map(Arc::new))
                    .map_err(|error| format!("{error:#}")),
            }
        });
        attempt.outcome.clone().map_err(|cause| {
            anyhow!("missing or damaged ({cause}); `whydex semantic enable` fetches it again")
        })
    }

    /// Gives the memory back, once whoever still runs the model has finished.
    pub fn unload(&self) {
        if let Ok(mut attempt) = self.attempt.try_lock() {
            *attempt = None;
        }
    }

    fn read(&self) -> Result<Loaded> {
        let path = |name| self.folder.join(name);
        let vocabulary = Vocabulary::open(&path(NORMALIZER), &path(PIECES))?;
        let weights = path(self.model.weights.name());
        let network = match &self.model.format {
            Format::Onnx => Network::load(&weights, Input::TokenIds)?,
            Format::Safetensors(bert) => {
                let input = Input::WordEmbeddings(Checkpoint::open(&weights)?, bert);
                Network::load(&path(GRAPH), input)?
            }
        };
        Ok(Loaded {
            network,
            tokenizer: Tokenizer::new(self.model.segmentation, vocabulary),
        })
    }

    fn verify_unless_stamped(&self) -> Result<()> {
        if self.is_stamped() {
            return Ok(());
        }
        // In a folder that cannot be written there is no lock or stamp, and each load verifies.
        let _lock = self.lock();
        if self.is_stamped() {
            return Ok(());
        }
        for file in self.model.files() {
            verify(file, &self.folder)?;
        }
        self.derive()?;
        let _ = self.stamp();
        Ok(())
    }

    fn derive(&self) -> Result<()> {
        if let Format::Safetensors(bert) = &self.model.format {
            let checkpoint = Checkpoint::open(&self.folder.join(self.model.weights.name()))?;
            self.write(GRAPH, &graph::build(&checkpoint, bert)?)?;
        }
        let json = fs::read(self.folder.join(self.model.tokenizer.name()))?;
        let compiled = Tokenizer::compile(self.model.segmentation, &json)?;
        self.write(NORMALIZER, &compiled.normalizer)?;
        self.write(PIECES, &compiled.pieces)
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.folder.join(name);
        platform::write_over_mapped(&path, bytes, Durability::Synced)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    fn is_stamped(&self) -> bool {
        platform::read_bytes(&self.folder.join(STAMP), 8)
            .is_ok_and(|(stamp, _)| stamp == self.state_of_files().to_le_bytes())
    }

    fn stamp(&self) -> std::io::Result<()> {
        let stamp = self.state_of_files().to_le_bytes();
        platform::write_atomically(&self.folder.join(STAMP), &stamp, Durability::Cache)
    }

    fn state_of_files(&self) -> u64 {
        let [tokenizer, weights] = self.model.files().map(|file| file.name());
        [tokenizer, weights, GRAPH, NORMALIZER, PIECES]
            .iter()
            .filter_map(|name| walkdir::metadata(&self.folder.join(name)).ok())
            .fold(DERIVED_FORMAT, |seed, metadata| {
                FileState::of(&metadata).digest(seed)
            })
    }

    /// Held by whoever writes in the folder.
    fn lock(&self) -> Result<File> {
        let path = self.folder.join(LOCK);
        let lock = || -> std::io::Result<File> {
            let file = platform::private_file().open(&path)?;
            file.lock()?;
            Ok(file)
        };
        lock().with_context(|| format!("cannot lock {}", path.display()))
    }
}
