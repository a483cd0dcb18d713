//! Questions about single pairs among all notes, which need no groups.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use super::group::{Member, Relation};
use crate::catalog::{Catalog, DocumentInfo};
use crate::index::Doc;
use whydex_models::Vectors;

/// Two notes that were compared, with the evidence. `eval/dupes.py` fits the weights on these.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pair {
    pub paths: [PathBuf; 2],
    pub features: BTreeMap<String, f32>,
    pub score: f32,
    pub relation: Option<Relation>,
}

/// The other notes and instructions that say the opposite of one of `docs`.
pub fn opposites(catalog: &Catalog, docs: &[Doc]) -> Vec<DocumentInfo> {
    let comparison = Comparison::of(catalog, None, |_| true);
    let is_given = |copy: &Member| docs.contains(&copy.doc);
    let rules = &comparison.rules;
    let given: Vec<usize> = (0..rules.len())
        .filter(|&rule| rules[rule].copies.iter().any(is_given))
        .collect();
    let opposes = |&other: &usize| {
        given
            .iter()
            .any(|&rule| comparison.are_opposites(rule, other))
    };
    (0..rules.len())
        .filter(opposes)
        .flat_map(|other| &rules[other].copies)
        .filter(|copy| !is_given(copy))
        .map(|copy| copy.note.clone())
        .collect()
}

/// Every pair of topic notes that is judged, however unlike.
pub fn candidate_pairs(catalog: &Catalog, vectors: Option<&Vectors>) -> Vec<Pair> {
    let comparison = Comparison::of(catalog, vectors, |_| true);
    let note = |rule: usize| &comparison.rules[rule].copies[0].note;
    let pair = |&(a, b): &(usize, usize)| Pair {
        paths: [note(a).path.clone(), note(b).path.clone()],
        features: comparison
            .features(a, b)
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .collect(),
        score: comparison.likeness(a, b),
        relation: comparison.relation(a, b),
    };
    let is_topic = |rule: usize| note(rule).source.holds_one_subject();
    let pairs = comparison.pairs.par_iter();
    pairs
        .filter(|&&(a, b)| is_topic(a) && is_topic(b))
        .map(pair)
        .collect()
}
