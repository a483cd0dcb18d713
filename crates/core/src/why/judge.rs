//! The last stage: which candidate answers, if any does, and which of its sentences give the
//! reason.

use super::candidate::Candidate;
use super::evidence::{self, Context};
use crate::search::Steering;
use crate::weights::{Features, Weights, logistic};

/// How many log-odds a candidate gains for each unit of the logarithm of its steering factor.
const STEERING_STRENGTH: f32 = 5.0;

pub struct Judged<'a> {
    pub candidate: Candidate<'a>,
    pub features: Features,
    pub log_odds: f32,
    /// Whether the evidence is enough to call it the answer.
    pub is_convincing: bool,
    /// For each sentence, the probability that the reason is there if it is in this note.
    pub sentence_probabilities: Vec<f32>,
}

impl<'a> Judged<'a> {
    pub fn new(candidate: Candidate<'a>, context: &Context, weights: &Weights) -> Self {
        let features = evidence::of_note(&candidate, context);
        let model = weights.section(&format!("why.note.{}", context.mode));
        let log_odds = model.log_odds(&features);
        let sentence_model = weights.section(if candidate.best_read().is_some() {
            "why.sentence.reader"
        } else {
            "why.sentence.words"
        });
        let scores: Vec<f32> = evidence::of_sentences(&candidate)
            .iter()
            .map(|features| sentence_model.sum(features).exp())
            .collect();
        let total: f32 = scores.iter().sum();
        Self {
            is_convincing: logistic(log_odds) >= model.get("threshold"),
            sentence_probabilities: scores.into_iter().map(|score| score / total).collect(),
            candidate,
            features,
            log_odds,
        }
    }

    pub fn probability(&self) -> f32 {
        logistic(self.log_odds)
    }
}

/// Puts the likeliest first, and says whether it is the answer. Where and when choose among the
/// convincing notes, and cannot make a note convincing.
pub fn choose(
    judged: &mut [Judged<'_>],
    steering: &Steering,
    index: &crate::index::Snapshot,
) -> bool {
    let row = |judged: &Judged<'_>| index.row(judged.candidate.ranked.loaded.doc);
    let may_answer = |judged: &Judged<'_>| {
        judged.is_convincing
            && (steering.named.is_empty() || steering.named.contains(&row(judged).place))
    };
    let merit = |judged: &Judged<'_>| {
        judged.log_odds + STEERING_STRENGTH * steering.factor(row(judged)).ln()
    };
    judged.sort_by(|a, b| {
        may_answer(b)
            .cmp(&may_answer(a))
            .then(merit(b).total_cmp(&merit(a)))
    });
    judged.first().is_some_and(may_answer)
}
