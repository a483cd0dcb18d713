//! One corpus as one request may see it.

use std::sync::Arc;

use anyhow::Result;

use super::meaning::Meaning;
use super::steering::Steering;
use crate::catalog::{Catalog, Corpus, Selection};
use crate::index::{Doc, Row, Snapshot};
use crate::weights::WeightSection;
use whydex_models::{Embedder, Vector};
use whydex_text::note::Source;
use whydex_text::{Stemmer, tokenize};

/// Prose in a MEMORY.md mostly repeats what some note says better.
const MEMORY_INDEX_PRIOR: f32 = 0.7;
/// A word in more projects' names than this, such as their owner's, tells nothing.
const MAX_PLACES_NAMED: usize = 256;
/// People mistype in their prompts, so among this many documents one may hold any slip.
const DOCUMENTS_PER_SLIP: usize = 10_000;

#[derive(Clone)]
pub struct Collection<'a> {
    pub catalog: &'a Catalog,
    pub selection: &'a Selection,
    pub meaning: Option<Meaning>,
    pub steering: Steering,
    /// The catalogs that are searched beside this one.
    others: Vec<&'a Catalog>,
}

impl<'a> Collection<'a> {
    /// One for each catalog that the selection could admit anything of. The notes are always first.
    pub fn all(
        catalogs: impl Iterator<Item = &'a Catalog>,
        selection: &'a Selection,
        embedded: Option<(Arc<Embedder>, Vector)>,
    ) -> Vec<Self> {
        let catalogs = catalogs.filter(|it| match it.corpus {
            Corpus::Notes => true,
            Corpus::Turns(_) => selection.admits_turns(),
            Corpus::Records => selection.admits_untyped(Source::Adr),
            Corpus::Commits => selection.admits_untyped(Source::Commit),
        });
        let has_vectors = |it: &Catalog| {
            matches!(it.corpus, Corpus::Notes | Corpus::Turns(_)) && !it.layout.is_extract
        };
        let catalogs: Vec<&Catalog> = catalogs.collect();
        let collection = |(at, &catalog): (usize, &&'a Catalog)| Self {
            meaning: embedded
                .as_ref()
                .filter(|_| has_vectors(catalog))
                .map(|(embedder, query)| Meaning {
                    query: *query,
                    vectors: embedder.vectors_of(catalog.holds_turns()),
                }),
            others: [&catalogs[..at], &catalogs[at + 1..]].concat(),
            ..Self::by_words(catalog, selection)
        };
        catalogs.iter().enumerate().map(collection).collect()
    }

    pub fn by_words(catalog: &'a Catalog, selection: &'a Selection) -> Self {
        Self {
            catalog,
            selection,
            meaning: None,
            steering: Steering::default(),
            others: Vec::new(),
        }
    }

    pub(super) fn ranking_weights(&self) -> &'static WeightSection {
        let mode = Meaning::mode(self.meaning.as_ref());
        self.catalog.weights.section(&format!("ranking.{mode}"))
    }

    pub(super) fn index(&self) -> &'a Snapshot {
        &self.catalog.snapshot
    }

    /// Whether the asker wants the document, and may see it.
    pub(super) fn admits(&self, row: &Row) -> bool {
        self.selection.admits(row)
            && (row.source == Source::Adr) == matches!(self.catalog.corpus, Corpus::Records)
    }

    /// Whether another corpus of the same search shows that `term` is spelled right.
    pub(super) fn is_a_word_elsewhere(&self, term: &str) -> Result<bool> {
        for Catalog { snapshot, .. } in &self.others {
            let holding = snapshot.docs_holding(term)?;
            let mut admitted =
                (holding.iter()).filter(|&doc| self.selection.admits(snapshot.row(doc)));
            let slips = snapshot.document_count() as usize / DOCUMENTS_PER_SLIP;
            if admitted.nth(slips).is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What the document's score is multiplied by, whatever the query's words are.
    pub(super) fn prior(&self, row: &Row) -> f32 {
        match row.source {
            Source::MemoryIndex => MEMORY_INDEX_PRIOR * self.steering.factor(row),
            _ => self.steering.factor(row),
        }
    }

    /// The documents of the projects that have `word` in their name.
    pub(super) fn in_projects_named(&self, word: &str) -> Result<Vec<Doc>> {
        let Catalog {
            layout, snapshot, ..
        } = self.catalog;
        let (all, is_own): (_, &dyn Fn(u64) -> bool) = match self.catalog.corpus {
            Corpus::Notes | Corpus::Records => (&layout.places, &|id| layout.place(id).is_some()),
            Corpus::Turns(_) => (&layout.turn_places, &|id| layout.turn_place(id).is_some()),
            Corpus::Commits => (&layout.commit_places, &|id| {
                layout.commit_places.iter().any(|it| it.id == id)
            }),
        };
        let mut places = layout.places_named(word).to_vec();
        places.retain(|&place| is_own(place));
        let mut docs = Vec::new();
        if places.len() <= MAX_PLACES_NAMED.min(all.len() / 2) {
            for place in places {
                docs.extend(snapshot.docs_in(place)?);
            }
            docs.retain(|&doc| snapshot.row(doc).is_searchable());
        }
        Ok(docs)
    }

    /// The documents whose entry in the MEMORY.md `contents` holds `term`.
    pub(super) fn listed_with(&self, contents: Doc, term: &str) -> Result<Vec<Doc>> {
        let mut stemmer = Stemmer::new();
        self.catalog.listed_in(contents, |entry| {
            let mut holds_term = false;
            tokenize(entry, |token| {
                holds_term |= stemmer.stem(token.text) == term
            });
            holds_term
        })
    }

    /// Equal scores are ordered by this, which is cheap, and then by path and line.
    pub(super) fn folder(&self, doc: Doc) -> &[u8] {
        self.catalog.place(doc).path.as_os_str().as_encoded_bytes()
    }
}
