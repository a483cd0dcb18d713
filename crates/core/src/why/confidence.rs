//! How sure it is, by words alone, that a document answers. Each feature has a weight of the same
//! name in the `why.answer` sections of weights.toml.

use super::candidate::{Candidate, asks_about_a_rejection};
use super::parts::Parts;
use super::terms::{Term, terms};
use crate::search::{Understood, presence};
use crate::weights::Features;
use whydex_text::negation::has_negation;
use whydex_text::note::Part;

/// Few of the questions that the weights were fitted on had fewer terms than this, or more.
const FITTED_TERMS: [usize; 2] = [3, 10];
const MAX_HOLDERS_OF_A_LONE_TERM: u32 = 3;
/// A Why label explains so many passages before it, within their section.
const MAX_PASSAGES_TO_LABEL: usize = 2;

/// The candidate's probabilities must still be those within its own collection.
pub fn features(
    candidate: &Candidate,
    project: &str,
    subject: &str,
    query: &Understood,
) -> Features {
    let (document, matches) = (&candidate.ranked.loaded.document, &candidate.ranked.matches);
    let terms = terms(subject, project, query);
    let in_extra = query.matcher.find(&document.extra);
    let held = presence(matches.all().chain(&in_extra), &query.concepts);
    let rarest_lacking = |is_of_kind: fn(&Term) -> bool| {
        let lacking = terms
            .iter()
            .filter(|it| held[it.concept] == 0.0 && is_of_kind(it));
        lacking.map(|term| term.idf).fold(0.0, f32::max)
    };
    let is_labelled = |at: usize| {
        let from_here = candidate.passages[at..]
            .iter()
            .take(1 + MAX_PASSAGES_TO_LABEL);
        from_here
            .take_while(|it| it.heading == candidate.passages[at].heading || it.label.is_some())
            .any(|it| it.part() == Some(Part::Why))
    };
    let has_reason_in_head = candidate.reason_in_head().is_some();
    let explaining = candidate.signs.iter().enumerate().filter(|&(at, signs)| {
        signs.has_cause || signs.has_consequence || is_labelled(at) || has_reason_in_head
    });

    let likeliest = candidate.likeliest().unwrap_or(0);
    let around =
        &candidate.signs[likeliest.saturating_sub(2)..candidate.signs.len().min(likeliest + 2)];
    let in_head = presence(matches.in_head(), &query.concepts);
    let is_near = |term: &&Term| {
        in_head[term.concept] > 0.0 || around.iter().any(|it| it.held[term.concept] > 0.0)
    };
    let near: Vec<f32> = terms.iter().filter(is_near).map(|term| term.idf).collect();
    let (asks_rejection, rejection) = (asks_about_a_rejection(query), candidate.rejection(query));
    // One word that many documents have does not say which of their reasons is asked for.
    let is_specific = match &terms[..] {
        [only] => query.concepts[only.concept].document_frequency <= MAX_HOLDERS_OF_A_LONE_TERM,
        all => !all.is_empty(),
    };
    let is_plain = is_specific
        && near.len() == terms.len()
        && (!asks_rejection || rejection > 0.5)
        && (has_reason_in_head || Parts::of(candidate, None).reason.is_some());
    // These make up for words that are missing, so a plain answer needs neither.
    let [fewest, most] = FITTED_TERMS;
    let unless_plain = |value: f32| if is_plain { 0.0 } else { value.ln() };
    let share = candidate.probability().clamp(0.02, 0.95);
    vec![
        ("share", (share / (1.0 - share)).ln()),
        ("plain", f32::from(is_plain)),
        ("strength", unless_plain(0.3 + near.iter().sum::<f32>())),
        (
            "terms",
            unless_plain(terms.len().clamp(fewest, most) as f32),
        ),
        (
            "explained",
            explaining
                .map(|(_, signs)| signs.matched)
                .fold(0.0, f32::max),
        ),
        ("lacks_name", rarest_lacking(|term| term.is_name)),
        ("lacks_option", rarest_lacking(|term| term.is_option)),
        ("asks_rejection", f32::from(asks_rejection)),
        ("rejection", rejection),
        ("negated", f32::from(has_negation(subject))),
    ]
}
