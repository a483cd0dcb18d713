//! BM25F: a term's counts in head and body are normalised for length, weighted and pooled before
//! they saturate, under one IDF. tantivy's own scoring saturates each field apart, and ranks worse.

use anyhow::Result;

use super::collection::Collection;
use super::concept::Concept;
use crate::index::{Doc, Posting, Snapshot, Zone};
use crate::weights::WeightSection;

/// Tables of contents are read from the disk, so only for a rare term, and only a few of them.
const MAX_FREQUENCY_FOR_CONTENTS: u32 = 20;
const MAX_CONTENTS_READ: usize = 4;

pub fn idf(document_frequency: u32, index: &Snapshot) -> f32 {
    idf_among(index.document_count(), document_frequency)
}

pub fn idf_among(documents: u32, document_frequency: u32) -> f32 {
    let (all, holding) = (documents as f32, document_frequency as f32);
    (1.0 + (all - holding + 0.5).max(0.0) / (holding + 0.5)).ln()
}

/// Scores one concept at a time.
pub struct Scorer<'a> {
    collection: &'a Collection<'a>,
    weights: &'a WeightSection,
    term_frequencies: Accumulator,
    best_scores: Accumulator,
}

/// A number for each document, which can be emptied at the cost of those that were set.
struct Accumulator {
    values: Vec<f32>,
    touched: Vec<Doc>,
}

impl Accumulator {
    fn new(index: &Snapshot) -> Self {
        Self {
            values: vec![0.0; index.doc_limit()],
            touched: Vec::new(),
        }
    }

    #[inline]
    fn at(&mut self, doc: Doc) -> &mut f32 {
        let value = &mut self.values[doc as usize];
        if *value == 0.0 {
            self.touched.push(doc);
        }
        value
    }

    fn drain(&mut self) -> impl Iterator<Item = (Doc, f32)> {
        let values = &mut self.values;
        self.touched
            .drain(..)
            .map(|doc| (doc, std::mem::take(&mut values[doc as usize])))
    }
}

impl<'a> Scorer<'a> {
    pub fn new(collection: &'a Collection<'a>) -> Self {
        let index = collection.index();
        Self {
            collection,
            weights: collection.catalog.weights.section("bm25f"),
            term_frequencies: Accumulator::new(index),
            best_scores: Accumulator::new(index),
        }
    }

    /// Each document that holds the concept, with the score of the best form that it holds.
    pub fn score(&mut self, concept: &Concept) -> Result<impl Iterator<Item = (Doc, f32)>> {
        let k1 = self.weights.get("k1");
        for form in &concept.forms {
            let contents = self.pool_frequencies(&form.term)?;
            let (index, holding) = (self.collection.index(), &self.term_frequencies.touched);
            let own_idf = idf(
                index.document_frequency(&form.term, holding.len() as u32),
                index,
            );
            if form.term == concept.term()
                && concept.document_frequency <= MAX_FREQUENCY_FOR_CONTENTS
            {
                self.credit_listed_documents(&form.term, contents)?;
            }
            // A rare stand-in for a common word is no better evidence than the word itself.
            let idf = own_idf.min(concept.idf);
            let ceiling = concept.weight * form.weight * idf * (k1 + 1.0);
            for (doc, frequency) in self.term_frequencies.drain() {
                let best = self.best_scores.at(doc);
                *best = best.max(ceiling * frequency / (frequency + k1));
            }
        }
        Ok(self.best_scores.drain())
    }

    /// Returns the tables of contents that hold the term.
    fn pool_frequencies(&mut self, term: &str) -> Result<Vec<Doc>> {
        let index = self.collection.index();
        let mut contents = Vec::new();
        for (zone, weight, b) in [
            (
                Zone::Head,
                self.weights.get("head_weight"),
                self.weights.get("head_b"),
            ),
            (Zone::Body, 1.0, self.weights.get("body_b")),
        ] {
            let slope = b / index.mean_length(zone);
            index.postings(zone, term, |Posting { doc, count, length }| {
                if let Some(length) = length {
                    *self.term_frequencies.at(doc) +=
                        weight * count as f32 / (1.0 - b + slope * length as f32);
                } else {
                    contents.push(doc);
                }
            })?;
        }
        Ok(contents)
    }

    /// A word that is only in a document's entry counts as one occurrence in the document.
    fn credit_listed_documents(&mut self, term: &str, mut contents: Vec<Doc>) -> Result<()> {
        let place_of = |doc: Doc| self.collection.index().row(doc).place;
        let holding = &self.term_frequencies.touched;
        contents.retain(|&list| holding.iter().all(|&doc| place_of(doc) != place_of(list)));
        contents.sort_by_key(|&list| self.collection.folder(list));
        for list in contents.into_iter().take(MAX_CONTENTS_READ) {
            for doc in self.collection.listed_with(list, term)? {
                *self.term_frequencies.at(doc) = 1.0;
            }
        }
        Ok(())
    }
}
