//! Questions about single pairs among all notes, which need no groups.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use super::group::{Member, Relation};
use super::judging::Verdicts;
use super::rule::is_users;
use crate::catalog::Catalog;
use crate::index::Doc;
use whydex_models::Vectors;
use whydex_text::note::Source;

/// The cosine of two rules that share a few telling words.
const SAME_SUBJECT: f32 = 0.15;
const MAX_STANDING: usize = 5;

/// Two notes that were compared, with the evidence. `eval/dupes.py` fits the weights on these.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pair {
    pub paths: [PathBuf; 2],
    pub features: BTreeMap<String, f32>,
    pub score: f32,
    pub relation: Option<Relation>,
}

/// What the user should see before some notes become a rule for every project.
pub struct Bearing {
    /// The other notes and instructions that say the opposite of one of them.
    pub opposite: Vec<Member>,
    /// The user's own instructions on the same subject, nearest first.
    pub standing: Vec<Member>,
}

pub fn bearing_on(catalog: &Catalog, docs: &[Doc], verdicts: &Verdicts) -> Bearing {
    let comparison = Comparison::of(catalog, None, |_| true);
    let rules = &comparison.rules;
    let is_given = |&rule: &usize| rules[rule].copies.iter().any(|it| docs.contains(&it.doc));
    let (given, others): (Vec<usize>, Vec<usize>) = (0..rules.len()).partition(is_given);
    let label = |rule: usize| verdicts.group_of(rules[rule].key());
    let opposes = |&other: &usize| {
        given.iter().any(|&rule| {
            verdicts.are_opposed([rule, other].map(|it| rules[it].key()))
                || comparison.are_opposites(rule, other)
        })
    };
    let (opposite, mut standing): (Vec<usize>, Vec<usize>) = others.into_iter().partition(opposes);
    let nearness = |other: usize| {
        let of = |&rule: &usize| match label(rule) {
            Some(group) if label(other) == Some(group) => 1.0,
            _ => rules[rule].words.cosine(&rules[other].words),
        };
        given.iter().map(of).fold(0.0, f32::max)
    };
    standing.retain(|&rule| {
        let row = catalog.snapshot.row(rules[rule].copies[0].doc);
        row.source == Source::Instructions
            && is_users(catalog, row)
            && nearness(rule) >= SAME_SUBJECT
    });
    standing.sort_by(|&a, &b| nearness(b).total_cmp(&nearness(a)));
    standing.truncate(MAX_STANDING);
    let members = |found: Vec<usize>| {
        found
            .iter()
            .flat_map(|&it| rules[it].copies.clone())
            .collect()
    };
    Bearing {
        opposite: members(opposite),
        standing: members(standing),
    }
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
