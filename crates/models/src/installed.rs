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
use super::descriptions::{Model, WeightsFormat};
use super::download::{ModelOrigin, verify};
use super::network::{GraphInput, Network};
use super::tokenizer::Tokenizer;
use super::vocabulary::{NORMALIZER_FILE, PIECES_FILE, Vocabulary};
use super::{graph, mapped};
use whydex_sources::platform::{self, Durability, FileState};

/// Raised whenever the derived files change, so that they are made again.
const DERIVED_FORMAT: u64 = 2;
const GRAPH: &str = "int8.onnx";
const STAMP: &str = "verified";
const LOCK: &str = "lock";

pub(super) struct InstalledModel {
    model: &'static Model,
    folder: PathBuf,
    attempt: Mutex<Option<LoadAttempt>>,
}

pub(super) struct LoadedModel {
    pub network: Network,
    pub tokenizer: Tokenizer,
}

/// The outcome of loading, which stands until the files change.
struct LoadAttempt {
    state_of_files: u64,
    outcome: Result<Arc<LoadedModel>, String>,
}

impl InstalledModel {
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

    /// Fetches the files that are missing or damaged. `progress` is told the bytes done and due.
    pub fn install(&self, origin: ModelOrigin<'_>, progress: &dyn Fn(u64, u64)) -> Result<()> {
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

    pub fn load(&self) -> Result<Arc<LoadedModel>> {
        let mut latest = self.attempt.lock().unwrap_or_else(PoisonError::into_inner);
        latest.take_if(|attempt| attempt.state_of_files != self.state_of_files());
        let attempt = latest.get_or_insert_with(|| {
            let verified = self.verify_unless_stamped();
            LoadAttempt {
                state_of_files: self.state_of_files(),
                outcome: verified
                    .and_then(|()| self.read().map(Arc::new))
                    .map_err(|error| format!("{error:#}")),
            }
        });
        attempt.outcome.clone().map_err(|cause| {
            anyhow!(
                "the model is missing or damaged ({cause}); `whydex semantic enable` fetches it again"
            )
        })
    }

    /// Gives the memory back, once whoever still runs the model has finished.
    pub fn unload(&self) {
        if let Ok(mut attempt) = self.attempt.try_lock() {
            *attempt = None;
        }
    }

    fn read(&self) -> Result<LoadedModel> {
        let tokenizer = Tokenizer {
            segmentation: self.model.segmentation,
            vocabulary: Vocabulary::open(&self.folder)?,
        };
        let weights = self.folder.join(self.model.weights.name());
        let network = match &self.model.format {
            WeightsFormat::Onnx => Network::load(&weights, GraphInput::TokenIds)?,
            WeightsFormat::Safetensors(bert) => {
                let input = GraphInput::WordEmbeddings(Checkpoint::open(&weights)?, bert);
                Network::load(&self.folder.join(GRAPH), input)?
            }
        };
        Ok(LoadedModel { network, tokenizer })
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
        if let WeightsFormat::Safetensors(bert) = &self.model.format {
            let checkpoint = Checkpoint::open(&self.folder.join(self.model.weights.name()))?;
            mapped::replace(&self.folder.join(GRAPH), &graph::build(&checkpoint, bert)?)?;
        }
        let json = fs::read(self.folder.join(self.model.tokenizer.name()))?;
        Tokenizer::compile(self.model.segmentation, &json, &self.folder)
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
        [tokenizer, weights, GRAPH, NORMALIZER_FILE, PIECES_FILE]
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
