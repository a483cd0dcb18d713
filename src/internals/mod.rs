//! What `benches/`, `eval/` and `tests/` need. None of it is part of the interface, and any of it
//! may change.

mod probe;

use std::path::Path;

use anyhow::Result;

pub use crate::bench::synthetic::{note as synthetic_note, write_tree};
use crate::catalog::Filter;
use crate::engine::{self, Embedding, Engine, Fresh, Refresh, Reply, Request};
pub use crate::index::Indexer;
use crate::note::Note;
pub use crate::platform::{connect, cpu_time, listen, real_path};
use crate::search::Query;
use crate::sources::{Setup, Viewer};
use crate::text::{Stemmer, tokenize};
pub use probe::probe;

/// The length of the note's body.
pub fn parse(text: &str) -> usize {
    Note::parse(text, "note").body.len()
}

/// The total length of the texts' terms.
pub fn analyse(texts: &[String]) -> usize {
    let (mut stemmer, mut length) = (Stemmer::for_many_notes(), 0);
    for text in texts {
        tokenize(text, |token| length += stemmer.stem(token.text).len());
    }
    length
}

/// An index of `root` that is up to date, with its files in `scratch`.
pub struct Opened {
    engine: Engine,
    fresh: Fresh,
}

impl Opened {
    pub fn new(root: &Path, scratch: &Path) -> Result<Self> {
        let setup = Setup::from_environment(&[root.to_owned()])?.with_own_files_in(scratch);
        let engine = Engine::new(Setup {
            config_file: scratch.join("config.toml"),
            ..setup
        });
        Ok(Self {
            fresh: engine.refresh(Refresh::Scan, &|_, _| {})?,
            engine,
        })
    }

    /// Builds another index of the same notes under `folder`.
    pub fn build_with(&self, indexer: Indexer, folder: &Path) -> Result<()> {
        let layout = &self.fresh.catalog.layout;
        Ok(crate::index::build_with(indexer, layout, folder)?)
    }

    pub fn search(&self, words: &str) -> Result<impl Sized> {
        self.answer(
            &engine::Search {
                query: Query::plain(words, Filter::default())?,
                limit: 10,
                explain: false,
            }
            .into(),
        )
    }

    pub fn dupes(&self) -> Result<impl Sized> {
        self.answer(
            &engine::Dupes {
                filter: Filter::default(),
                threshold: crate::dupes::DEFAULT_THRESHOLD,
                words_only: true,
                all: false,
                involving: None,
            }
            .into(),
        )
    }

    fn answer(&self, request: &Request) -> Result<Reply> {
        Ok(self
            .engine
            .answer(
                &Viewer::Owner,
                request,
                &self.fresh,
                Embedding::InBackground,
            )?
            .reply)
    }
}
