//! Keeps the vectors in step with the catalog, and reports how far they are.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::fresh::Fresh;
use super::warning::Warning;
use crate::catalog::Catalog;
use crate::index::{Doc, Progress, Row};
use whydex_models::{Embedder, Key, Models, in_parallel, is_english};
use whydex_sources::Setup;
use whydex_text::Document;
use whydex_text::note::Source;

/// No model reads further into a note than this.
const MAX_BODY_BYTES: usize = 4096;
const MAX_PROMPT_BYTES: usize = 300;
/// How many notes are read to tell which languages the notes are in.
const LANGUAGE_SAMPLE: usize = 200;
/// From this share of notes in other languages, the multilingual model is worth its size.
const MIN_FOREIGN_SHARE: f32 = 0.05;

pub struct Semantic {
    pub models: Models,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SemanticStatus {
    pub enabled: bool,
    /// The embedding model's repository.
    pub model: String,
    /// What `--model` calls it.
    pub model_name: String,
    pub revision: String,
    pub languages: Vec<String>,
    pub model_path: PathBuf,
    /// Always null. Programs were promised the field.
    pub reader: (),
    /// Why a model cannot be used, if it is enabled and cannot.
    pub problem: Option<String>,
    pub embedded: usize,
    pub pending: usize,
    pub pending_turns: usize,
}

impl Semantic {
    pub fn new(setup: &Setup) -> Self {
        Self {
            models: Models::new(setup),
        }
    }

    /// `None` unless search by meaning is on.
    pub fn embedder(&self, warnings: &mut Vec<Warning>) -> Option<Arc<Embedder>> {
        let mut problems = Vec::new();
        let embedder = self.models.embedder(&mut problems);
        warnings.extend(problems.into_iter().map(Warning::Model));
        embedder
    }

    pub fn is_enabled(&self, warnings: &mut Vec<Warning>) -> bool {
        self.embedder(warnings).is_some()
    }

    /// Loads the embedder, or says why it cannot be used.
    pub fn warm_up(&self) -> Result<()> {
        self.models.chosen().load()
    }

    /// One document for each text that lacks a vector, newest first. Those that lack only the
    /// vector of their rule come last, since they are found by meaning already.
    pub fn backlog(&self, catalog: &Catalog) -> Vec<Doc> {
        let vectors = self.models.chosen().vectors_of(catalog.holds_turns());
        let mut taken = HashSet::default();
        let mut docs = Vec::new();
        for (doc, row) in catalog.snapshot.rows() {
            // The turns of an excluded project are not read.
            if catalog.holds_turns() && catalog.layout.turn_place(row.place).is_none() {
                continue;
            }
            let mut is_needed = false;
            for key in keys_of(row).filter(|&key| vectors.get(key).is_none()) {
                is_needed |= taken.insert(key);
            }
            if is_needed {
                docs.push(doc);
            }
        }
        docs.sort_by_cached_key(|&doc| {
            let row = catalog.snapshot.row(doc);
            let is_found = vectors.note(row.identity).is_some();
            (is_found, std::cmp::Reverse(row.modified))
        });
        docs
    }

    /// How many of these documents cannot be found by meaning yet.
    pub fn count_unembedded(&self, catalog: &Catalog, docs: &[Doc]) -> usize {
        let vectors = self.models.chosen().vectors_of(catalog.holds_turns());
        docs.iter()
            .filter(|&&doc| vectors.note(catalog.snapshot.row(doc).identity).is_none())
            .count()
    }

    /// Each vector is saved as it is made, so an interrupted run goes on where it stopped.
    pub fn embed_documents(
        &self,
        catalog: &Catalog,
        docs: &[Doc],
        threads: usize,
        progress: Progress<'_>,
    ) -> Result<()> {
        let embedder = self.models.chosen();
        let vectors = embedder.vectors_of(catalog.holds_turns());
        let done = AtomicU64::new(0);
        let embed = |&doc: &Doc| {
            if let Some(loaded) = catalog.load(doc) {
                let keys = keys_of(catalog.snapshot.row(doc));
                for key in keys.filter(|&key| vectors.get(key).is_none()) {
                    embedder.embed_and_save(key, &text_of(&loaded.document, key))?;
                }
            }
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, docs.len() as u64);
            Ok(())
        };
        in_parallel(docs, threads, embed).map(drop)
    }

    pub fn compact(&self, catalog: &Catalog) -> Result<()> {
        let live = catalog.snapshot.rows().flat_map(|(_, row)| keys_of(row));
        self.models
            .chosen()
            .compact(catalog.holds_turns(), &live.collect())
    }

    pub fn status(&self, fresh: &Fresh, warnings: &mut Vec<Warning>) -> SemanticStatus {
        let catalog = &fresh.catalog;
        let enabled = self.is_enabled(warnings);
        let embedder = self.models.chosen();
        let problem = if enabled { embedder.load().err() } else { None };
        let docs: Vec<Doc> = notes(catalog).collect();
        let unembedded = self.count_unembedded(catalog, &docs);
        let chosen = embedder.model();
        SemanticStatus {
            enabled,
            model: chosen.model.repository.to_owned(),
            model_name: chosen.name.to_owned(),
            revision: chosen.model.revision.to_owned(),
            languages: chosen.languages.iter().map(|&code| code.into()).collect(),
            model_path: self.models.folder().to_owned(),
            reader: (),
            problem: problem.map(|error| error.to_string()),
            embedded: docs.len() - unembedded,
            pending: if enabled { unembedded } else { 0 },
            pending_turns: match &fresh.turns {
                Some(turns) if enabled => self.backlog(turns).len(),
                _ => 0,
            },
        }
    }

    /// The share of the notes that are not in English, if it calls for a model that is not chosen.
    pub fn share_calling_for_multilingual(&self, catalog: &Catalog) -> Option<f32> {
        if self.models.chosen().model().is_multilingual() {
            return None;
        }
        let mut sample: Vec<Doc> = notes(catalog).collect();
        // An identity is a hash, so the lowest are a fair sample, and the same one each time.
        sample.sort_unstable_by_key(|&doc| catalog.snapshot.row(doc).identity);
        sample.truncate(LANGUAGE_SAMPLE);
        let foreign = sample
            .iter()
            .filter_map(|&doc| catalog.load(doc))
            .filter(|loaded| !is_english(&embedded_text(&loaded.document, &loaded.document.body)))
            .count();
        let share = foreign as f32 / sample.len().max(1) as f32;
        (share >= MIN_FOREIGN_SHARE).then_some(share)
    }
}

fn notes(catalog: &Catalog) -> impl Iterator<Item = Doc> {
    let rows = catalog.snapshot.rows();
    rows.filter(|(_, row)| is_embedded(row)).map(|(doc, _)| doc)
}

fn is_embedded(row: &Row) -> bool {
    row.is_searchable() && !row.source.is_team_writing()
}

/// The vectors that a document should have. Only a topic note states one rule.
fn keys_of(row: &Row) -> impl Iterator<Item = Key> + use<> {
    let whole = match row.source {
        Source::Conversation => Key::Turn(row.identity),
        _ => Key::Note(row.identity),
    };
    let note = is_embedded(row).then_some(whole);
    let has_rule = row.is_searchable() && row.source.holds_one_subject();
    let rule = has_rule.then_some(Key::Rule(row.identity));
    [note, rule].into_iter().flatten()
}

fn text_of(note: &Document, key: Key) -> String {
    match key {
        Key::Rule(_) => embedded_text(note, note.statement().unwrap_or_default()),
        Key::Note(_) => embedded_text(note, &note.body),
        Key::Turn(_) => {
            // A long prompt is mostly something pasted, and would leave no room for the answer.
            let opening = &note.prompt()[..note.prompt().floor_char_boundary(MAX_PROMPT_BYTES)];
            format!("{opening}\n{}", without_marks(note.after_prompt()))
        }
    }
}

/// A part of a note's body, after the note's name and description and without Markdown's marks.
fn embedded_text(note: &Document, part: &str) -> String {
    let name = note.name.replace(['_', '-'], " ");
    let description = note.description.as_deref().unwrap_or_default();
    format!("{name}. {description}\n{}", without_marks(part))
}

fn without_marks(markdown: &str) -> String {
    markdown[..markdown.floor_char_boundary(MAX_BODY_BYTES)].replace(['*', '`', '#'], "")
}
