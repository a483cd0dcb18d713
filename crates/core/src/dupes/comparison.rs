//! How likely two rules are to be about the same thing, and whether they then agree.
//!
//! A cosine alone misleads: notes from one template, or on a project's favourite subject, are all
//! near one another. So each feature is a margin: the pair's similarity, less the mean similarity
//! of each rule to its ten nearest. This is cross-domain similarity local scaling (CSLS).

use rayon::prelude::*;

use super::group::Relation;
use super::linkage::{self, Clusters, Edge};
use super::rule::{self, Rule};
use super::stance::Agreement;
use super::{meaning, tfidf};
use crate::catalog::Catalog;
use crate::index::Row;
use crate::weights::{Features, WeightSection, Weights};
use whydex_models::Vectors;
use whydex_text::note::Source;

pub const DEFAULT_THRESHOLD: f32 = 0.5;
/// How many neighbours tell what is usual for a rule, and how many are then judged.
const NEIGHBOURS: usize = 10;
const CANDIDATES_BY_WORDS: usize = 24;
/// Only notes with the very same text score 1, even to two decimals.
pub(super) const HIGHEST_SCORE: f32 = 0.994;
/// A model that knows a smaller share of a rule's words has not read it.
const MIN_COVERAGE: f32 = 0.7;

pub(super) struct Comparison<'a> {
    pub rules: Vec<Rule<'a>>,
    /// The pairs that are worth judging, each once, with the lower rule first.
    pub pairs: Vec<(usize, usize)>,
    usual: Vec<Usual>,
    /// The mean cosine of two unrelated rules, which differs from model to model.
    unrelated_cosine: f32,
    same_project_factor: f32,
    words_model: &'static WeightSection,
    meaning_model: &'static WeightSection,
}

/// Each is near 0 for unrelated rules, and 1 for equal ones.
#[derive(Clone, Copy)]
struct Similarity {
    words: f32,
    meaning: Option<f32>,
}

/// A rule's mean similarity to its nearest neighbours.
#[derive(Clone, Copy)]
struct Usual {
    words: f32,
    meaning: f32,
}

impl<'a> Comparison<'a> {
    /// Among the rules of every file whose row is `admitted`.
    pub fn of(
        catalog: &Catalog,
        vectors: Option<&'a Vectors>,
        admitted: impl Fn(&Row) -> bool,
    ) -> Self {
        let rules = rule::collect(catalog, vectors, admitted);
        Self::new(rules, vectors, catalog.weights)
    }

    pub fn new(
        mut rules: Vec<Rule<'a>>,
        vectors: Option<&Vectors>,
        weights: &'static Weights,
    ) -> Self {
        let settings = weights.section("dupes.similarity");
        let idf_power = settings.get("idf_power");
        let words = rules.iter_mut().map(|rule| &mut rule.words);
        tfidf::weigh(words.collect(), idf_power);
        for rule in &mut rules {
            rule.vector = rule.vector.filter(|vector| vector.coverage >= MIN_COVERAGE);
        }

        let mut comparison = Self {
            rules,
            pairs: Vec::new(),
            usual: Vec::new(),
            unrelated_cosine: vectors.map_or(0.0, |vectors| vectors.model().rule_to_rule.mean),
            same_project_factor: settings.get("same_project"),
            words_model: weights.section("dupes.words"),
            meaning_model: weights.section("dupes.meaning"),
        };
        let (usual, neighbours): (Vec<Usual>, Vec<Vec<usize>>) = comparison
            .candidates()
            .into_par_iter()
            .enumerate()
            .with_min_len(64)
            .map(|(rule, candidates)| comparison.neighbourhood(rule, &candidates, settings))
            .unzip();
        comparison.usual = usual;
        for (a, found) in neighbours.into_iter().enumerate() {
            let pairs = found.into_iter().map(|b| (a.min(b), a.max(b)));
            comparison.pairs.extend(pairs);
        }
        comparison.pairs.par_sort_unstable();
        comparison.pairs.dedup();
        comparison
    }

    /// The evidence on a pair. It has `meaning` only if both rules have a vector.
    pub fn features(&self, a: usize, b: usize) -> Features {
        let (pair, ours, theirs) = (self.similarity(a, b), self.usual[a], self.usual[b]);
        let mut features = vec![("words", pair.words - ours.words.midpoint(theirs.words))];
        if let Some(meaning) = pair.meaning {
            features.push(("meaning", meaning - ours.meaning.midpoint(theirs.meaning)));
        }
        features
    }

    /// From 0 to 1. It is as high for opposite rules as for equal ones.
    pub fn likeness(&self, a: usize, b: usize) -> f32 {
        if self.rules[a].is_negation_of(&self.rules[b]) {
            return HIGHEST_SCORE;
        }
        let model = if self.rules[a].vector.and(self.rules[b].vector).is_some() {
            self.meaning_model
        } else {
            self.words_model
        };
        model.probability(&self.features(a, b)).min(HIGHEST_SCORE)
    }

    /// The relation of two rules whose likeness is at least `threshold`, with that likeness.
    pub fn judge(&self, a: usize, b: usize, threshold: f32) -> Option<(Relation, f32)> {
        let score = self.likeness(a, b);
        if score < threshold {
            return None;
        }
        Some((self.relation(a, b)?, score))
    }

    pub fn are_opposites(&self, a: usize, b: usize) -> bool {
        matches!(
            self.judge(a, b, DEFAULT_THRESHOLD),
            Some((Relation::Conflict, _))
        )
    }

    /// Whether they are, or their wording leaves room for it.
    pub fn may_be_opposites(&self, a: usize, b: usize) -> bool {
        let (ours, theirs) = (&self.rules[a], &self.rules[b]);
        !ours.is_worded_as(theirs) && ours.stance().towards(theirs.stance()) == Agreement::MayOppose
            || self.relation(a, b) == Some(Relation::Conflict)
    }

    /// By likeness alone, so that a rule stands beside its opposite too.
    pub fn clusters(&self, threshold: f32) -> Clusters {
        let edge = |&(a, b): &(usize, usize)| Edge {
            a,
            b,
            score: self.likeness(a, b),
        };
        let mut edges: Vec<Edge> = self.pairs.iter().map(edge).collect();
        edges.retain(|edge| edge.score >= threshold);
        let count = self.rules.len();
        let joins = linkage::joins(count, &edges, threshold, |a, b| Some(self.likeness(a, b)));
        Clusters::after(count, &joins)
    }

    /// What two rules that are alike are to each other. `None` if their wording does not tell.
    pub fn relation(&self, a: usize, b: usize) -> Option<Relation> {
        let (a, b) = (&self.rules[a], &self.rules[b]);
        if a.is_worded_as(b) {
            return Some(Relation::Duplicate);
        }
        if a.is_negation_of(b) {
            return Some(Relation::Conflict);
        }
        match a.stance().towards(b.stance()) {
            Agreement::Agree => Some(Relation::Duplicate),
            Agreement::Oppose => Some(Relation::Conflict),
            Agreement::MayOppose | Agreement::Unrelated => None,
        }
    }

    /// A MEMORY.md is meant to repeat its notes, and a long file to come back to its subject.
    pub fn may_pair(&self, a: usize, b: usize) -> bool {
        let Some((ours, theirs)) = self.rules[a].origin.zip(self.rules[b].origin) else {
            return a != b;
        };
        let is_own_index = ours.place == theirs.place
            && [ours.source, theirs.source].contains(&Source::MemoryIndex);
        ours.file != theirs.file && !is_own_index
    }

    fn candidates(&self) -> Vec<Vec<usize>> {
        let may_pair = |a, b| self.may_pair(a, b);
        let words: Vec<_> = self.rules.iter().map(|rule| &rule.words).collect();
        let vectors: Vec<_> = self.rules.iter().map(|rule| rule.vector).collect();
        let mut candidates = tfidf::nearest(&words, CANDIDATES_BY_WORDS, may_pair);
        let by_meaning = meaning::nearest(&vectors, NEIGHBOURS, may_pair);
        for (found, more) in candidates.iter_mut().zip(by_meaning) {
            found.extend(more);
            found.sort_unstable();
            found.dedup();
        }
        candidates
    }

    /// What is usual for `rule`, and its nearest among `candidates`.
    fn neighbourhood(
        &self,
        rule: usize,
        candidates: &[usize],
        settings: &WeightSection,
    ) -> (Usual, Vec<usize>) {
        let found: Vec<Similarity> = candidates
            .iter()
            .map(|&other| self.similarity(rule, other))
            .collect();
        let words = found.iter().map(|pair| pair.words);
        let meaning = found.iter().filter_map(|pair| pair.meaning);
        let usual = Usual {
            words: usual(
                words,
                settings.get("least_words"),
                settings.get("most_words"),
            ),
            meaning: usual(
                meaning,
                settings.get("least_meaning"),
                settings.get("most_meaning"),
            ),
        };
        let sums = found
            .iter()
            .map(|pair| pair.words + pair.meaning.unwrap_or_default());
        let scored = candidates.iter().copied().zip(sums).collect();
        let mut nearest = tfidf::highest(scored, NEIGHBOURS);
        let is_negation = |&other: &usize| self.rules[rule].is_negation_of(&self.rules[other]);
        nearest.extend(candidates.iter().copied().filter(is_negation));
        (usual, nearest)
    }

    fn similarity(&self, a: usize, b: usize) -> Similarity {
        let (a, b) = (&self.rules[a], &self.rules[b]);
        let factor = if share_a_vocabulary(a, b) {
            self.same_project_factor
        } else {
            1.0
        };
        let meaning = a
            .vector
            .zip(b.vector)
            .map(|(a, b)| (a.cosine(b) - self.unrelated_cosine) / (1.0 - self.unrelated_cosine));
        Similarity {
            words: factor * a.words.cosine(&b.words),
            meaning: meaning.map(|meaning| factor * meaning),
        }
    }
}

/// The mean of the highest similarities, each held within bounds. The lower bound stands in for
/// the neighbours that a small collection lacks, so a margin means the same among three notes as
/// among thousands. The upper one keeps a rule that is saved thirty times from hiding its copies.
fn usual(similarities: impl Iterator<Item = f32>, least: f32, most: f32) -> f32 {
    let mut nearest: Vec<f32> = similarities.collect();
    nearest.sort_by(|a, b| b.total_cmp(a));
    nearest.resize(NEIGHBOURS, 0.0);
    let bounded = nearest
        .iter()
        .map(|similarity| similarity.clamp(least, most));
    bounded.sum::<f32>() / NEIGHBOURS as f32
}

/// Whether both are notes of one project.
fn share_a_vocabulary(a: &Rule<'_>, b: &Rule<'_>) -> bool {
    a.origin.zip(b.origin).is_some_and(|(a, b)| {
        a.project == b.project && a.source.holds_one_subject() && b.source.holds_one_subject()
    })
}
