//! The features by which notes and sentences are judged. Each has a weight of the same name in the
//! `why` sections of `weights.toml`.

use super::candidate::{Candidate, rejects};
use super::terms::{Held, Term};
use crate::note::Part;
use crate::weights::Features;

/// The reader's logits run from about -11 to 11.
const READER_SCALE: f32 = 5.0;
/// The largest tree that the weights were fitted on. A larger one is not extrapolated to.
const FITTED_NOTES: f32 = 1500.0;

/// What a note is compared with.
pub struct Context {
    pub best_score: f32,
    pub best_read: f32,
    pub total_idf: f32,
    pub note_count: u32,
    pub asks_about_a_rejection: bool,
}

/// Whether this note answers the question.
pub fn of_note(candidate: &Candidate<'_>, context: &Context) -> Features {
    let Candidate {
        terms,
        observations,
        held_by_head,
        held_by_note,
        ranked,
        ..
    } = candidate;
    let rarest_lacking = |is_of_kind: fn(&Term) -> bool| {
        let lacking = terms.lacking(held_by_note).filter(|term| is_of_kind(term));
        lacking.map(|term| term.idf).fold(0.0, f32::max)
    };
    let best_of =
        |coverage: &dyn Fn(usize) -> f32| (0..observations.len()).map(coverage).fold(0.0, f32::max);
    let in_block = |at: usize| {
        observations[at]
            .held_by_block
            .union(&observations[at].held_by_heading)
    };
    let is_marked = |at: usize| observations[at].has_cause || candidate.part(at) == Some(Part::Why);
    let head = terms.coverage(held_by_head);
    let held_idf =
        |held: &Held| terms.coverage(held) * terms.all.iter().map(|term| term.idf).sum::<f32>();
    let best_sentence = best_of(&|at| terms.coverage(&observations[at].held));
    let rejecting = |at: usize| {
        let coverage = terms.coverage(&observations[at].held);
        if coverage >= 0.5 * best_sentence && rejects(candidate.text(at)) {
            coverage
        } else {
            0.0
        }
    };
    let description = ranked
        .document
        .note
        .description
        .as_deref()
        .unwrap_or_default();
    let rejection = if context.asks_about_a_rejection {
        best_of(&rejecting).max(if rejects(description) { head } else { 0.0 })
    } else {
        0.0
    };
    let small = (FITTED_NOTES / context.note_count.max(1) as f32)
        .ln()
        .clamp(0.0, 4.0)
        / 4.0;
    let unsteered = ranked.score / ranked.candidate.prior;
    let mut features = vec![
        ("behind", (ranked.score / context.best_score).max(0.1).ln()),
        (
            "score",
            (unsteered / context.total_idf).clamp(0.1, 3.0).ln(),
        ),
        ("coverage", terms.coverage(held_by_note)),
        ("head", head),
        (
            "passage",
            best_of(&|at| terms.coverage(&in_block(at).union(held_by_head))).max(head),
        ),
        ("block", best_of(&|at| terms.coverage(&in_block(at)))),
        ("sentence", best_sentence),
        (
            "held_idf",
            best_of(&|at| held_idf(&in_block(at).union(held_by_head))).min(3.0),
        ),
        (
            "marked",
            best_of(&|at| {
                f32::from(is_marked(at)) * terms.coverage(&in_block(at).union(held_by_head))
            }),
        ),
        ("rejection", rejection),
        ("asks_rejection", f32::from(context.asks_about_a_rejection)),
        ("lacks_word", rarest_lacking(|_| true)),
        ("lacks_unusual", rarest_lacking(|term| !term.is_ordinary)),
        ("lacks_name", rarest_lacking(|term| term.is_name)),
        (
            "lacks_option",
            rarest_lacking(|term| term.is_option && !term.is_ordinary),
        ),
        ("lacks_any_option", rarest_lacking(|term| term.is_option)),
        ("terms", (terms.all.len().clamp(1, 10) as f32).ln()),
        ("length", (1.0 + observations.len() as f32).ln()),
        ("small_tree", small),
        (
            "similarity",
            ranked
                .candidate
                .similarity
                .map_or(0.0, |z_score| z_score - 3.0),
        ),
    ];
    if let Some(read) = candidate.best_read() {
        features.push(("reader", read / READER_SCALE));
        features.push(("reader_behind", (read - context.best_read) / READER_SCALE));
    }
    features
}

/// Which of this note's sentences gives the reason.
pub fn of_sentences(candidate: &Candidate<'_>) -> Vec<Features> {
    let observations = &candidate.observations;
    let weights = local_weights(candidate);
    let share = |held: &Held| held.share_of(&weights);
    let best = observations
        .iter()
        .map(|seen| share(&seen.held_by_block))
        .fold(0.05, f32::max);
    let relative = |held: &Held| (share(held) / best).min(1.0);
    let head = candidate.terms.coverage(&candidate.held_by_head);
    let best_read = candidate.best_read();

    let of_sentence = |at: usize| {
        let (seen, sentence) = (&observations[at], &candidate.outline.sentences[at]);
        let neighbour = |other: Option<usize>| {
            let other = other.filter(|&other| other < observations.len());
            let other = other
                .filter(|&other| candidate.outline.sentences[other].heading == sentence.heading);
            other.map_or(0.0, |other| relative(&observations[other].held))
        };
        let is_why = f32::from(candidate.part(at) == Some(Part::Why));
        let explained = if is_why > 0.0 {
            relative(&candidate.held_by_run(candidate.explained_by_label(at)))
        } else {
            0.0
        };
        let in_block = at
            - candidate
                .run_around(at, |other| candidate.outline.sentences[other].block)
                .start;
        let mut features = vec![
            ("match", relative(&seen.held)),
            ("previous", neighbour(at.checked_sub(1))),
            ("before_previous", neighbour(at.checked_sub(2))),
            ("next", neighbour(Some(at + 1))),
            ("block", relative(&seen.held_by_block)),
            ("heading", relative(&seen.held_by_heading)),
            (
                "block_and_heading",
                relative(&seen.held_by_block.union(&seen.held_by_heading)),
            ),
            ("cause", f32::from(seen.has_cause)),
            ("consequence", f32::from(seen.has_consequence)),
            ("why_label", is_why),
            ("why_label_of_match", explained),
            ("why_label_of_head", is_why * head),
            (
                "how_label",
                f32::from(candidate.part(at) == Some(Part::HowToApply)),
            ),
            ("code", f32::from(sentence.is_code)),
            (
                "length",
                (candidate.text(at).len().clamp(20, 300) as f32 / 100.0).ln(),
            ),
            ("position", (1.0 + at as f32).ln()),
            ("in_block", (1.0 + in_block as f32).ln()),
        ];
        if let Some(best) = best_read {
            let behind = |at: usize| {
                let read = observations.get(at).and_then(|seen| seen.read);
                read.map_or(-2.0, |read| ((read - best) / READER_SCALE).max(-2.0))
            };
            features.push(("reader", behind(at)));
            features.push(("reader_previous", behind(at.saturating_sub(1))));
        }
        features
    };
    (0..observations.len()).map(of_sentence).collect()
}

/// A word that stands all over a note does not tell its sentences apart.
fn local_weights(candidate: &Candidate<'_>) -> Vec<f32> {
    let count = candidate.observations.len() as f32;
    let weight = |(at, term): (usize, &Term)| {
        let holding = candidate
            .observations
            .iter()
            .filter(|seen| seen.held.0[at] > 0.0)
            .count();
        term.idf * (1.0 + count / holding.max(1) as f32).ln()
    };
    candidate.terms.all.iter().enumerate().map(weight).collect()
}
