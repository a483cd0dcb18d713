//! Search by meaning: the switch, the model and the notes' vectors.

mod files;
mod model;
mod vectors;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use anyhow::{Context, Result, anyhow};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::catalog::Catalog;
use crate::index::{Doc, Progress};
use crate::note::Note;
use crate::platform::FileState;
use crate::sources::Setup;
use crate::store::{Stored, read_data_file, write_durably};
pub use files::MODEL;
use model::{Lane, Model};
pub use vectors::{Vector, Vectors};

#[derive(Serialize, Deserialize)]
struct Switch {
    version: u32,
    enabled: bool,
}

const SWITCH_VERSION: u32 = 1;

/// The outcome of loading, and the state of the files that it was loaded from.
type LoadedModel = (u64, Result<Arc<Model>, String>);

pub struct Semantic {
    switch_file: PathBuf,
    model_dir: PathBuf,
    model: Mutex<Option<LoadedModel>>,
    vectors: RwLock<Vectors>,
    query_lane: OnceLock<Lane>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub enabled: bool,
    pub model: String,
    pub model_path: PathBuf,
    /// Why the model cannot be used, if it is enabled and cannot.
    pub problem: Option<String>,
    pub embedded: usize,
    pub pending: usize,
}

impl Semantic {
    pub fn new(setup: &Setup) -> Self {
        Self {
            switch_file: setup.data_dir.join("semantic.json"),
            model_dir: setup.cache_dir.join("model"),
            model: Mutex::default(),
            vectors: Vectors::new(setup.instance_cache_dir().join("vectors-v1")).into(),
            query_lane: OnceLock::new(),
        }
    }

    pub fn is_enabled(&self, warnings: &mut Vec<String>) -> bool {
        match read_data_file::<Switch>(&self.switch_file, SWITCH_VERSION) {
            Stored::Whole(Switch { enabled: true, .. }) => return true,
            Stored::Untouchable(warning) | Stored::SetAside(warning) => warnings.push(warning),
            Stored::Whole(_) | Stored::Missing => {}
        }
        // Gives a daemon its memory back.
        *self.model.lock().unwrap_or_else(PoisonError::into_inner) = None;
        false
    }

    pub fn set_enabled(&self, enabled: bool) -> Result<()> {
        if let Stored::Untouchable(reason) =
            read_data_file::<Switch>(&self.switch_file, SWITCH_VERSION)
        {
            return Err(anyhow!(reason));
        }
        let json = serde_json::to_vec(&Switch {
            version: SWITCH_VERSION,
            enabled,
        })?;
        write_durably(&self.switch_file, &json)
            .with_context(|| format!("cannot write {}", self.switch_file.display()))
    }

    pub fn fetch_model(&self, local: Option<&Path>, progress: Progress<'_>) -> Result<()> {
        files::fetch(&self.model_dir, local, progress)
    }

    fn model(&self) -> Result<Arc<Model>> {
        let files = [files::WEIGHTS, files::VOCABULARY]
            .map(|file| walkdir::metadata(&self.model_dir.join(file.name)));
        let state = files
            .iter()
            .flatten()
            .fold(0, |seed, metadata| FileState::of(metadata).digest(seed));
        let mut held = self.model.lock().unwrap_or_else(PoisonError::into_inner);
        held.take_if(|(loaded_from, _)| *loaded_from != state);
        let (_, model) = held.get_or_insert_with(|| {
            (
                state,
                Model::load(&self.model_dir)
                    .map(Arc::new)
                    .map_err(|error| format!("{error:#}")),
            )
        });
        model.clone().map_err(|cause| {
            anyhow!("the model is missing or damaged ({cause}); `whydex semantic enable` fetches it again")
        })
    }

    pub fn warm_up(&self) -> Result<()> {
        self.model().map(drop)
    }

    pub fn embed(&self, text: &str) -> Result<Vector> {
        self.model()?
            .embed(text, self.query_lane.get_or_init(Lane::new))
    }

    /// Every vector saved so far, by any process.
    pub fn vectors(&self) -> RwLockReadGuard<'_, Vectors> {
        // With no file to read there are no vectors yet, and words still find every note.
        let _ = self.vectors_mut().catch_up();
        self.vectors.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn vectors_mut(&self) -> RwLockWriteGuard<'_, Vectors> {
        self.vectors.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// One document for each text that has no vector, newest first.
    pub fn backlog(&self, catalog: &Catalog) -> Vec<Doc> {
        let vectors = self.vectors();
        let mut seen = HashSet::default();
        let lacking = catalog.snapshot.rows().filter(|(_, row)| {
            row.is_note() && vectors.get(row.identity).is_none() && seen.insert(row.identity)
        });
        let mut docs: Vec<Doc> = lacking.map(|(doc, _)| doc).collect();
        docs.sort_by_key(|&doc| std::cmp::Reverse(catalog.snapshot.row(doc).modified));
        docs
    }

    /// Each vector is saved as it is made, so an interrupted run goes on where it stopped.
    pub fn embed_notes(
        &self,
        catalog: &Catalog,
        docs: &[Doc],
        threads: usize,
        progress: Progress<'_>,
    ) -> Result<()> {
        if docs.is_empty() {
            return Ok(());
        }
        let model = self.model()?;
        let next = AtomicUsize::new(0);
        let work = || -> Result<()> {
            let lane = Lane::new();
            while let at = next.fetch_add(1, Ordering::Relaxed)
                && let Some(&doc) = docs.get(at)
            {
                if let Some(loaded) = catalog.load(doc) {
                    let vector = model.embed(&text_of(&loaded.note), &lane)?;
                    self.vectors_mut()
                        .add(catalog.snapshot.row(doc).identity, vector)
                        .context("cannot save a note's vector")?;
                }
                progress(at as u64 + 1, docs.len() as u64);
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads.min(docs.len()))
                .map(|_| scope.spawn(work))
                .collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().map_err(|_| anyhow!("the model failed"))?)
        })
    }

    pub fn compact(&self, catalog: &Catalog) -> Result<()> {
        let live = catalog
            .snapshot
            .rows()
            .map(|(_, row)| row.identity)
            .collect();
        self.vectors_mut()
            .compact(&live)
            .context("cannot compact the vectors")
    }

    pub fn status(&self, catalog: &Catalog, warnings: &mut Vec<String>) -> Status {
        let enabled = self.is_enabled(warnings);
        let problem = enabled
            .then(|| self.model().err())
            .flatten()
            .map(|error| error.to_string());
        let vectors = self.vectors();
        let embedded = catalog
            .snapshot
            .rows()
            .filter(|(_, row)| row.is_note() && vectors.get(row.identity).is_some())
            .count();
        let pending = if enabled {
            catalog.snapshot.note_count() as usize - embedded
        } else {
            0
        };
        Status {
            enabled,
            model: MODEL.into(),
            model_path: self.model_dir.clone(),
            problem,
            embedded,
            pending,
        }
    }
}

fn text_of(note: &Note) -> String {
    let name = note.name.replace(['_', '-'], " ");
    let body = note.body[..note.body.floor_char_boundary(4096)].replace(['*', '`', '#'], "");
    format!(
        "{name}. {}\n{body}",
        note.description.as_deref().unwrap_or_default()
    )
}
