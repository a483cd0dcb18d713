//! Tells a note's sentences apart: the decision that was asked about, and the reason given for it.
//!
//! Only what the note itself marks as a reason, by a label or a word such as "because", is called
//! one, and only if it belongs to the passage that the question is about.

use std::ops::Range;

use super::candidate::Candidate;
use super::judge::Judged;
use whydex_text::note::Part;

/// A passage is about the question if it holds this share of what the note's best passage holds.
const ON_THE_SUBJECT: f32 = 0.7;
/// A label that is so much less likely than the likeliest sentence explains something else.
const MIN_RELATIVE_PROBABILITY: f32 = 0.1;
const MAX_DECISION_BYTES: usize = 400;

/// Each is a run of sentences, and may be empty.
#[derive(Default)]
pub struct Parts {
    pub reason: Range<usize>,
    pub decision: Range<usize>,
    pub how_to_apply: Range<usize>,
}

pub fn parts(judged: &Judged<'_>) -> Parts {
    let candidate = &judged.candidate;
    let sentences = &candidate.outline.sentences;
    let same_label = |at: usize| candidate.run_around(at, |other| sentences[other].label);
    let Some(reason) = marked_reason(judged) else {
        return Parts {
            decision: best_match(candidate, 0..sentences.len()),
            ..Parts::default()
        };
    };
    if !is_label(candidate, reason) {
        let block = candidate.run_around(reason, |other| sentences[other].block);
        let nearby = block.start.min(reason.saturating_sub(1))..block.end;
        let mut decision = best_match(candidate, nearby);
        // A reason that opens its passage and names nothing is stated after its decision.
        if decision.contains(&reason) {
            decision = 0..0;
        }
        return Parts {
            reason: reason..reason + 1,
            decision,
            how_to_apply: 0..0,
        };
    }
    let reason = same_label(reason);
    let is_advice =
        reason.end < sentences.len() && candidate.part(reason.end) == Some(Part::HowToApply);
    Parts {
        decision: decision_of_label(candidate, reason.start),
        how_to_apply: if is_advice {
            same_label(reason.end)
        } else {
            0..0
        },
        reason,
    }
}

/// The likeliest marked sentence on the subject. One that stands by the question's words comes
/// before one that belongs to the note as a whole.
fn marked_reason(judged: &Judged<'_>) -> Option<usize> {
    let (candidate, probabilities) = (&judged.candidate, &judged.sentence_probabilities);
    let mut marked = marked_sentences(judged);
    marked.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
    let coverage = QuestionCoverage::of(candidate, probabilities.len());
    let mut marked = marked.into_iter();
    let nearby = marked.clone().find(|&at| coverage.is_on_the_subject(at));
    nearby.or_else(|| marked.find(|&at| coverage.is_about_the_note(at, is_label(candidate, at))))
}

/// The sentences that a label or a word such as "because" marks, if they are likely enough.
fn marked_sentences(judged: &Judged<'_>) -> Vec<usize> {
    let (candidate, probabilities) = (&judged.candidate, &judged.sentence_probabilities);
    let likeliest = probabilities.iter().copied().fold(0.0, f32::max);
    // "Because" stands all over real notes. It is seldom the reason unless it is the likeliest.
    let is_marked = |&at: &usize| {
        if is_label(candidate, at) {
            probabilities[at] >= MIN_RELATIVE_PROBABILITY * likeliest
        } else {
            candidate.observations[at].has_cause && probabilities[at] >= likeliest
        }
    };
    (0..probabilities.len()).filter(is_marked).collect()
}

fn is_label(candidate: &Candidate<'_>, at: usize) -> bool {
    candidate.part(at) == Some(Part::Why)
}

/// The share of the question that each part of a note holds.
struct QuestionCoverage {
    /// That of the passage around each sentence, and the highest of those.
    around: Vec<f32>,
    best: f32,
    /// That of the name and the description.
    head: f32,
}

impl QuestionCoverage {
    fn of(candidate: &Candidate<'_>, sentences: usize) -> Self {
        let around: Vec<f32> = (0..sentences)
            .map(|at| candidate.terms.coverage(&candidate.held_around(at)))
            .collect();
        Self {
            best: around.iter().copied().fold(0.0, f32::max),
            head: candidate.terms.coverage(&candidate.held_by_head),
            around,
        }
    }

    fn is_on_the_subject(&self, at: usize) -> bool {
        self.best > 0.0 && self.around[at] >= ON_THE_SUBJECT * self.best.max(self.head)
    }

    /// Whether the question is about the note as a whole, so that this reason answers it too.
    fn is_about_the_note(&self, at: usize, is_label: bool) -> bool {
        let Self { around, best, head } = self;
        head > best || is_label && *head >= ON_THE_SUBJECT * best && around[at] >= best / 2.0
    }
}

/// The block that a label explains, or the note's opening if the label is its first and only that
/// is on the subject. Of a long block, only the best sentence is taken.
fn decision_of_label(candidate: &Candidate<'_>, label: usize) -> Range<usize> {
    let sentences = &candidate.outline.sentences;
    let explained = candidate.explained_by_label(label);
    if explained.is_empty() {
        return explained;
    }
    let unlabelled = candidate.run_around(explained.start, |at| sentences[at].label);
    let best = best_match(candidate, unlabelled.clone());
    let chosen = if best.is_empty() {
        unlabelled.start
    } else {
        best.start
    };
    let block = candidate.run_around(chosen, |at| (sentences[at].block, sentences[at].label));
    let length = sentences[block.end - 1].span.end - sentences[block.start].span.start;
    if length <= MAX_DECISION_BYTES {
        block
    } else {
        chosen..chosen + 1
    }
}

/// The first of the sentences that hold the most of the question, if any holds some.
fn best_match(candidate: &Candidate<'_>, among: Range<usize>) -> Range<usize> {
    let coverage = |at: usize| {
        let seen = &candidate.observations[at];
        let with_heading = candidate
            .terms
            .coverage(&seen.held.union(&seen.held_by_heading));
        candidate.terms.coverage(&seen.held) + with_heading
    };
    let prose = among
        .rev()
        .filter(|&at| !candidate.outline.sentences[at].is_code && coverage(at) > 0.0);
    let best = prose.max_by(|&a, &b| coverage(a).total_cmp(&coverage(b)));
    best.map_or(0..0, |at| at..at + 1)
}
