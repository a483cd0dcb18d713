//! Hands each request to the module that answers it.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashSet;

use super::{Answer, Engine, Fresh, IndexInfo, Overview, Reply, Request, RootInfo};
use crate::index::Catalog;
use crate::inventory;
use crate::note::Source;
use crate::search::{self, Filter, Meaning, Query, Sieve};

const SKIPPED_FILES_NAMED: usize = 10;
/// How many new notes a query embeds when there is no daemon to do it.
const EMBEDDED_PER_QUERY: usize = 4;

/// Who gives new notes their vectors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Embedding {
    InBackground,
    AFewPerQuery,
}

struct Answering<'a> {
    engine: &'a Engine,
    catalog: &'a Catalog,
    embedding: Embedding,
    warnings: Vec<String>,
}

impl Engine {
    pub fn answer(&self, request: &Request, fresh: &Fresh, embedding: Embedding) -> Result<Answer> {
        let catalog = &fresh.catalog;
        let warnings = fresh.all_warnings(!matches!(request, Request::Status(_)));
        let mut this = Answering { engine: self, catalog, embedding, warnings };
        let reply = match request {
            Request::Search(asked) => Reply::Search(this.ranked(&asked.query, |sieve, meaning| {
                search::search(catalog, &asked.query, sieve, meaning, asked.limit, asked.explain)
            })?),
            Request::Why(asked) => Reply::Why(
                this.ranked(&asked.query, |sieve, meaning| search::why(catalog, &asked.query, sieve, meaning))?,
            ),
            Request::List(asked) => Reply::List(inventory::list(catalog, &asked.filter, &this.sieve(&asked.filter))),
            Request::Show(asked) => Reply::Show(inventory::show(catalog, &asked.note, &this.sieve(&asked.filter))?),
            Request::Projects(asked) => Reply::Projects(inventory::projects(catalog, asked.memory_forced)),
            Request::Status(_) => Reply::Status(this.overview(fresh)),
        };
        Ok(Answer { reply, warnings: this.warnings, nothing_in: fresh.nothing_in() })
    }
}

impl Fresh {
    pub fn all_warnings(&self, with_skipped: bool) -> Vec<String> {
        let mut warnings = self.warnings.clone();
        warnings.extend(self.cache_failure.iter().map(|failure| format!("{failure}; answering from a temporary one")));
        let skipped = if with_skipped { &*self.skipped } else { &[] };
        warnings.extend(
            skipped
                .iter()
                .take(SKIPPED_FILES_NAMED)
                .map(|skipped| format!("skipped {}: {}", skipped.path, skipped.reason)),
        );
        if skipped.len() > SKIPPED_FILES_NAMED {
            warnings.push(format!("skipped {} more; `whydex status` lists them", skipped.len() - SKIPPED_FILES_NAMED));
        }
        warnings
    }

    pub fn nothing_in(&self) -> Option<Vec<std::path::PathBuf>> {
        let is_empty = self.catalog.snapshot.doc_limit() == 0 || self.catalog.files().next().is_none();
        is_empty.then(|| self.catalog.layout.roots.iter().map(|(path, _)| path.clone()).collect())
    }
}

impl Answering<'_> {
    fn sieve(&mut self, filter: &Filter) -> Sieve {
        let sieve = filter.sieve(&self.catalog.layout);
        self.warnings.extend(
            sieve
                .unknown_projects
                .iter()
                .map(|name| format!("no project matches {name}; `whydex projects` lists them")),
        );
        sieve
    }

    /// Whatever goes wrong with the model, the query is still answered by its words.
    fn ranked<R>(
        &mut self,
        query: &Query,
        answer: impl FnOnce(&Sieve, Option<&Meaning<'_>>) -> Result<R>,
    ) -> Result<R> {
        let sieve = self.sieve(&query.filter);
        let semantic = &self.engine.semantic;
        if query.words_only || !semantic.is_enabled(&mut self.warnings) {
            return answer(&sieve, None);
        }
        match semantic.embed(&query.text) {
            Ok(vector) => {
                self.embed_a_few();
                answer(&sieve, Some(&Meaning { query: vector, vectors: &semantic.vectors() }))
            }
            Err(error) => {
                self.warnings.push(format!("searching by words only: {error}"));
                answer(&sieve, None)
            }
        }
    }

    fn embed_a_few(&mut self) {
        if self.embedding == Embedding::InBackground {
            return;
        }
        let backlog = self.engine.semantic.backlog(self.catalog);
        let (now, later) = backlog.split_at(backlog.len().min(EMBEDDED_PER_QUERY));
        if let Err(error) = self.engine.semantic.embed_notes(self.catalog, now, 2, &|_, _| {}) {
            self.warnings.push(format!("{error:#}"));
        } else if later.len() > 50 {
            self.warnings
                .push(format!("{} notes are found by their words only until `whydex index` embeds them", later.len()));
        }
    }

    fn overview(&mut self, fresh: &Fresh) -> Overview {
        let Catalog { layout, snapshot } = self.catalog;
        let mut files = [0; Source::ALL.len()];
        self.catalog.files().for_each(|doc| files[snapshot.row(doc).source as usize] += 1);
        Overview {
            roots: layout
                .roots
                .iter()
                .map(|(path, label)| RootInfo { path: path.clone(), label: label.clone(), exists: path.is_dir() })
                .collect(),
            config: self.engine.setup.config_file.clone(),
            projects: layout.places.iter().map(|place| place.project).collect::<HashSet<_>>().len(),
            excluded_projects: layout.excluded_projects,
            notes: files[Source::Memory as usize] + files[Source::Agent as usize],
            files_by_source: Source::ALL
                .iter()
                .map(|source| source.name().to_owned())
                .zip(files)
                .collect::<BTreeMap<_, _>>(),
            index: IndexInfo { usage: self.engine.index_usage(), segments: snapshot.segment_count() },
            skipped: fresh.skipped.clone(),
            semantic: self.engine.semantic.status(self.catalog, &mut self.warnings),
        }
    }
}
