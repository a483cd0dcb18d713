//! The models that are installed, and which of them are in use.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::descriptions::{EMBEDDING_MODELS, EmbeddingModel};
use super::download::ModelOrigin;
use super::embedder::Embedder;
use super::switch::SemanticSwitch;
use whydex_sources::Setup;

pub struct Models {
    switch_file: PathBuf,
    folder: PathBuf,
    embedders: Vec<Arc<Embedder>>,
}

impl Models {
    pub fn new(setup: &Setup) -> Self {
        let folder = setup.cache_dir.join("model");
        Self {
            switch_file: setup.data_dir.join("semantic.json"),
            embedders: EMBEDDING_MODELS
                .map(|model| Embedder::new(model, &folder, setup).into())
                .into(),
            folder,
        }
    }

    /// Holds every installed model, and will do as another machine's `--model-dir`.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The embedder in use, or `None` while search by meaning is off. Nothing is loaded yet.
    pub fn embedder(&self, warnings: &mut Vec<String>) -> Option<Arc<Embedder>> {
        let switch = SemanticSwitch::read(&self.switch_file, warnings);
        // A daemon gives back the memory of whatever has gone out of use.
        for embedder in &self.embedders {
            if !switch.enabled || embedder.model().name != switch.model.name {
                embedder.installed.unload();
            }
        }
        switch
            .enabled
            .then(|| self.embedder_of(switch.model).clone())
    }

    /// The embedder that is in use, or that was when search by meaning was last on.
    pub fn chosen(&self) -> &Arc<Embedder> {
        self.embedder_of(SemanticSwitch::read(&self.switch_file, &mut Vec::new()).model)
    }

    /// Installs what the model lacks, and turns search by meaning on with it.
    pub fn enable(
        &self,
        model: &'static EmbeddingModel,
        origin: ModelOrigin<'_>,
        progress: &dyn Fn(u64, u64),
    ) -> Result<()> {
        let embedder = self.embedder_of(model);
        embedder.installed.install(origin, progress)?;
        embedder.load()?;
        SemanticSwitch::write(&self.switch_file, true, model)
    }

    pub fn disable(&self) -> Result<()> {
        SemanticSwitch::write(&self.switch_file, false, self.chosen().model())
    }

    fn embedder_of(&self, model: &EmbeddingModel) -> &Arc<Embedder> {
        self.embedders
            .iter()
            .find(|embedder| embedder.model().name == model.name)
            .expect("every described model has an embedder")
    }
}
