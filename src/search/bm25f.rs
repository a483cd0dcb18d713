//! BM25F: a term's counts in head and body are normalised for length, weighted and pooled before
//! they saturate, under one IDF. tantivy's own scoring saturates each field apart, and ranks worse.

use anyhow::Result;

use super::concepts::{Concept, Origin};
use crate::catalog::Catalog;
use crate::index::{Doc, Snapshot, Zone};

const K1: f32 = 1.6;
/// Each zone with its weight and its `b`.
const ZONES: [(Zone, f32, f32); 2] = [(Zone::Head, 1.6, 0.7), (Zone::Body, 1.0, 0.87)];
/// A question's rarest word is often not the note's own, so several common words should outweigh it.
const RARITY_POWER: f32 = 0.85;
const PROJECT_WEIGHT: f32 = 0.4;

/// The inverse document frequency of a term that so many notes hold.
pub(super) fn rarity(notes: u32, snapshot: &Snapshot) -> f32 {
    let (all, notes) = (snapshot.note_count() as f32, notes as f32);
    (1.0 + (all - notes + 0.5).max(0.0) / (notes + 0.5)).ln()
}

pub(super) fn docs_holding(term: &str, snapshot: &Snapshot) -> Result<Vec<Doc>> {
    let mut docs = Vec::new();
    for zone in Zone::BOTH {
        snapshot.postings(zone, term, |doc, row, _| {
            if row.is_note() {
                docs.push(doc)
            }
        })?;
    }
    docs.sort();
    docs.dedup();
    Ok(docs)
}

pub(super) fn note_frequency(term: &str, snapshot: &Snapshot) -> Result<u32> {
    Ok(docs_holding(term, snapshot)?.len() as u32)
}

/// Scores a concept at a time, in arrays with a cell for each document.
pub(super) struct Scorer<'a> {
    catalog: &'a Catalog,
    pooled: Cells,
    best: Cells,
}

/// Numbers by document, which can be emptied at the cost of those that were set.
struct Cells {
    values: Vec<f32>,
    set: Vec<Doc>,
}

impl Cells {
    #[inline]
    fn at(&mut self, doc: Doc) -> &mut f32 {
        let value = &mut self.values[doc as usize];
        if *value == 0.0 {
            self.set.push(doc);
        }
        value
    }

    fn drain(&mut self) -> impl Iterator<Item = (Doc, f32)> {
        self.set
            .drain(..)
            .map(|doc| (doc, std::mem::take(&mut self.values[doc as usize])))
    }
}

impl<'a> Scorer<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        let cells = || Cells {
            values: vec![0.0; catalog.snapshot.doc_limit()],
            set: Vec::new(),
        };
        Self {
            catalog,
            pooled: cells(),
            best: cells(),
        }
    }

    /// Sets the concept's rarity, and gives each note that holds it the points that it earns.
    pub fn score(&mut self, concept: &mut Concept, mut award: impl FnMut(Doc, f32)) -> Result<()> {
        let snapshot = &*self.catalog.snapshot;
        concept.rarity = rarity(0, snapshot);
        let mut is_held = false;
        for form in &concept.forms {
            for (zone, weight, b) in ZONES {
                let slope = b / snapshot.mean_length(zone);
                snapshot.postings(zone, &form.term, |doc, row, count| {
                    if !row.is_note() {
                        return;
                    }
                    *self.pooled.at(doc) += weight * count as f32
                        / (1.0 - b + slope * row.lengths[zone as usize] as f32);
                })?;
            }
            let own_rarity = rarity(self.pooled.set.len() as u32, snapshot);
            if !is_held && !self.pooled.set.is_empty() && form.origin != Origin::Synonym {
                (concept.rarity, is_held) = (own_rarity, true);
            }
            // A rare stand-in for a common word is no better evidence than the word itself.
            let most = concept.weight
                * form.weight
                * own_rarity.min(concept.rarity).powf(RARITY_POWER)
                * (K1 + 1.0);
            for (doc, count) in self.pooled.drain() {
                let best = self.best.at(doc);
                *best = best.max(most * count / (count + K1));
            }
        }
        self.best
            .drain()
            .for_each(|(doc, points)| award(doc, points));
        Ok(())
    }

    /// People name the repository in their question, and its notes seldom do.
    pub fn score_project(&self, concept: &Concept, mut award: impl FnMut(Doc, f32)) -> Result<()> {
        let Catalog {
            layout, snapshot, ..
        } = self.catalog;
        let places = layout.places_named(&concept.typed);
        // A word in most projects' names, such as their owner's, tells nothing.
        if places.len() > 256 || places.len() * 2 > layout.places.len() {
            return Ok(());
        }
        let mut docs = Vec::new();
        for &place in places {
            docs.extend(
                snapshot
                    .docs_in(place)?
                    .into_iter()
                    .filter(|&doc| snapshot.row(doc).is_note()),
            );
        }
        let points = PROJECT_WEIGHT
            * concept.weight
            * rarity(docs.len() as u32, snapshot).min(concept.rarity);
        docs.into_iter().for_each(|doc| award(doc, points));
        Ok(())
    }
}
