//! The features by which notes and sentences are judged. Each has a weight of the same name in the
//! `why` sections of `weights.toml`.

use super::candidate::{Candidate, rejects};
use super::terms::{Held, Term};
use crate::search::Meaning;
use crate::weights::Features;
use whydex_text::note::Part;

/// The reader's logits run from about -11 to 11.
const READER_SCALE: f32 = 5.0;
/// On that scale, a passage that was not read counts as this far behind the best.
const UNREAD: f32 = -2.0;
/// The questions that the weights were fitted on had so many terms. Others are not extrapolated to.
const FITTED_TERMS: [usize; 2] = [4, 10];
/// The z-score from which a cosine begins to say something.
const TELLING_Z_SCORE: f32 = 3.0;

/// What a note is compared with.
pub struct Context {
    /// The kind of evidence that there is, which names the section of the weights.
    pub mode: &'static str,
    best_score: f32,
    second_score: f32,
    best_coverage: f32,
    best_read: Option<f32>,
    asks_about_a_rejection: bool,
}

impl Context {
    /// `candidates` are in the order of their scores.
    pub fn new(subject: &str, candidates: &[Candidate<'_>], meaning: Option<&Meaning>) -> Self {
        let score = |nth: usize| candidates.get(nth).map_or(0.0, |note| note.ranked.score);
        let logits = candidates.iter().filter_map(Candidate::best_read);
        let best_read = logits.reduce(f32::max);
        Self {
            mode: match Meaning::mode(meaning) {
                // Without the reader, the English embedder helps to rank and adds nothing here.
                "english" if best_read.is_none() => "words",
                mode => mode,
            },
            best_score: score(0).max(f32::MIN_POSITIVE),
            second_score: score(1).max(f32::MIN_POSITIVE),
            best_coverage: candidates.iter().map(coverage).fold(0.0, f32::max),
            best_read,
            asks_about_a_rejection: rejects(subject),
        }
    }
}

/// Whether this note answers the question.
pub fn of_note(candidate: &Candidate<'_>, context: &Context) -> Features {
    let Candidate { terms, ranked, .. } = candidate;
    let rarest_lacking = |is_of_kind: fn(&Term) -> bool| {
        let lacking = terms.lacking(&candidate.held_by_note);
        let of_kind = lacking.filter(|term| is_of_kind(term));
        of_kind.map(|term| term.idf).fold(0.0, f32::max)
    };
    let [fewest, most] = FITTED_TERMS;
    let mut features = vec![
        ("behind", (ranked.score / context.best_score).max(0.1).ln()),
        (
            "ahead",
            (ranked.score / context.second_score).ln().clamp(0.0, 1.0),
        ),
        (
            "coverage_behind",
            coverage(candidate) - context.best_coverage,
        ),
        ("head", terms.coverage(&candidate.held_by_head)),
        ("marked", coverage_by_a_reason(candidate)),
        ("asks_rejection", f32::from(context.asks_about_a_rejection)),
        ("rejection", rejection(candidate, context)),
        ("lacks_word", rarest_lacking(|term| !term.is_ordinary)),
        ("lacks_name", rarest_lacking(|term| term.is_name)),
        ("lacks_option", rarest_lacking(|term| term.is_option)),
        ("terms", (terms.all.len().clamp(fewest, most) as f32).ln()),
    ];
    if let ("multilingual", Some(z_score)) = (context.mode, ranked.candidate.similarity) {
        let is_across = f32::from(ranked.candidate.is_in_other_language);
        features.push(("similarity", z_score - TELLING_Z_SCORE));
        features.push(("across", is_across));
        features.push(("similarity_across", is_across * (z_score - TELLING_Z_SCORE)));
    }
    if let (Some(read), Some(best)) = (candidate.best_read(), context.best_read) {
        features.push(("is_read", 1.0));
        features.push(("reader", read / READER_SCALE));
        features.push(("reader_behind", (read - best) / READER_SCALE));
        features.push(("reader_of_reason", reading_of_a_reason(candidate, read)));
    }
    features
}

fn coverage(candidate: &Candidate<'_>) -> f32 {
    candidate.terms.coverage(&candidate.held_by_note)
}

/// The most of the question that stands in the head and around a sentence that is marked as a
/// reason.
fn coverage_by_a_reason(candidate: &Candidate<'_>) -> f32 {
    let mut best = 0.0_f32;
    for (at, seen) in candidate.observations.iter().enumerate() {
        if seen.has_cause || candidate.part(at) == Some(Part::Why) {
            let around = candidate.held_around(at);
            best = best.max(
                candidate
                    .terms
                    .coverage(&around.union(&candidate.held_by_head)),
            );
        }
    }
    best
}

/// If the question is why something was dropped: the most of it that stands with a word of that
/// kind.
fn rejection(candidate: &Candidate<'_>, context: &Context) -> f32 {
    if !context.asks_about_a_rejection {
        return 0.0;
    }
    let description = candidate.ranked.loaded.document.description.as_deref();
    let sentences = candidate.observations.iter().enumerate();
    let texts = sentences
        .map(|(at, seen)| (candidate.text(at), &seen.held))
        .chain([(description.unwrap_or_default(), &candidate.held_by_head)]);
    let mut best = 0.0;
    for (text, held) in texts {
        let coverage = candidate.terms.coverage(held);
        if coverage > best && rejects(text) {
            best = coverage;
        }
    }
    best
}

/// How far the best passage that sounds like a reason is behind the note's best passage of all.
fn reading_of_a_reason(candidate: &Candidate<'_>, best_read: f32) -> f32 {
    let observations = candidate.observations.iter().enumerate();
    let reasons = observations.filter(|(at, seen)| {
        seen.has_cause || seen.has_consequence || candidate.part(*at) == Some(Part::Why)
    });
    let logits = reasons.filter_map(|(_, seen)| seen.read);
    logits
        .map(|read| (read - best_read) / READER_SCALE)
        .fold(UNREAD, f32::max)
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
        let mut features = vec![
            ("match", relative(&seen.held)),
            ("previous", neighbour(at.checked_sub(1))),
            ("before_previous", neighbour(at.checked_sub(2))),
            ("next", neighbour(Some(at + 1))),
            (
                "block",
                relative(&seen.held_by_block.union(&seen.held_by_heading)),
            ),
            ("cause", f32::from(seen.has_cause)),
            ("consequence", f32::from(seen.has_consequence)),
            ("why_label", is_why),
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
        ];
        if let Some(best) = best_read {
            let behind = seen
                .read
                .map_or(UNREAD, |read| (read - best) / READER_SCALE);
            features.push(("reader", behind.max(UNREAD)));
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
