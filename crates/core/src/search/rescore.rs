//! The fifth stage: the best documents' scores again, with what only their text shows.

use super::matches::Matches;
use super::retrieve::Candidate;
use super::signals::{Examined, FROM_INDEX, FROM_TEXT};
use super::understand::Understood;
use crate::catalog::Loaded;
use crate::weights::{Features, WeightSection};

pub struct Ranked {
    pub loaded: Loaded,
    pub candidate: Candidate,
    pub matches: Matches,
    /// Each signal's value, times the document's prior.
    pub signals: Features,
    pub score: f32,
}

/// Gives the score by the signals that need no text.
pub fn first_score(weights: &WeightSection) -> impl Fn(&Candidate) -> f32 {
    let weighted = FROM_INDEX.map(|(name, signal)| (weights.get(name), signal));
    move |candidate| {
        let sum: f32 = weighted
            .iter()
            .map(|(weight, signal)| weight * signal(candidate))
            .sum();
        candidate.prior * sum
    }
}

impl Ranked {
    /// With the signals of the index alone.
    pub fn retrieved(
        loaded: Loaded,
        candidate: Candidate,
        query: &Understood,
        weights: &WeightSection,
    ) -> Self {
        let of_index =
            |(name, signal): (_, fn(&_) -> f32)| (name, candidate.prior * signal(&candidate));
        let signals = FROM_INDEX.map(of_index).to_vec();
        let matches = query.matcher.find_in(&loaded.document);
        Self {
            score: weights.sum(&signals),
            loaded,
            candidate,
            matches,
            signals,
        }
    }

    pub fn rescore(&mut self, query: &Understood, weights: &WeightSection) {
        let examined = Examined::new(query, &self.loaded.document, &self.matches);
        let prior = self.candidate.prior;
        let weighed = FROM_TEXT.into_iter().filter(|(name, _)| weights.has(name));
        self.signals
            .extend(weighed.map(|(name, signal)| (name, prior * signal(&examined))));
        self.score = weights.sum(&self.signals);
    }

    /// A document that no query found, such as one that a hit links to.
    pub fn unranked(loaded: Loaded, query: &Understood) -> Self {
        Self {
            matches: query.matcher.find_in(&loaded.document),
            loaded,
            candidate: Candidate {
                prior: 1.0,
                ..Candidate::default()
            },
            signals: Vec::new(),
            score: 0.0,
        }
    }
}
