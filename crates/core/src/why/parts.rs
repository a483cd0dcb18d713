//! Tells the parts of a document apart: the decision that was asked about, and the reason for it.
//!
//! Without a judge, only what the document itself marks as a reason, by a label or a word such as
//! "because", is called one.

use std::cmp::Reverse;
use std::ops::Range;

use super::candidate::Candidate;
use super::reply::QuotationKind;
use whydex_text::note::{BlockKind, Part};
use whydex_text::sentences::sentences;
use whydex_text::{Folded, lexicon};

/// A label that is so much less likely than the likeliest passage explains something else.
const MIN_RELATIVE_PROBABILITY: f32 = 0.1;

/// Each is a span of the body.
#[derive(Default)]
pub struct Parts {
    pub reason: Option<Range<usize>>,
    pub decision: Option<Range<usize>>,
    pub how_to_apply: Option<Range<usize>>,
}

impl Parts {
    /// `pointed_at` is the reason, if a judge has found it.
    pub fn of(candidate: &Candidate, pointed_at: Option<Range<usize>>) -> Self {
        let mut parts = Self::around_reason(candidate, pointed_at);
        if let Some(decision) = candidate.ranked.loaded.document.recorded_decision() {
            parts.decision = Some(decision);
        }
        parts
    }

    fn around_reason(candidate: &Candidate, pointed_at: Option<Range<usize>>) -> Self {
        let passages = &candidate.passages;
        let Some(reason) = pointed_at.or_else(|| marked_reason(candidate)) else {
            let decision = best_match(candidate, 0..passages.len());
            return Self {
                decision,
                ..Self::default()
            };
        };
        let at = passages.partition_point(|it| it.span.end <= reason.start);
        let Some(label) = passages.get(at).and_then(|it| it.label.as_ref()) else {
            let decision = best_match(candidate, at.saturating_sub(1)..passages.len().min(at + 1));
            let decision = decision.filter(|it| it.end <= reason.start);
            return Self {
                reason: Some(reason),
                decision,
                how_to_apply: None,
            };
        };
        // The decision is in the text between this label and the one before.
        let end = (0..at)
            .rfind(|&it| passages[it].label.is_none())
            .map_or(0, |last| last + 1);
        let start = (0..end)
            .rfind(|&it| passages[it].label.is_some())
            .map_or(0, |it| it + 1);
        let opening = (start < end).then(|| passages[start].span.clone());
        let next = passages.iter().find(|it| it.span.start >= label.1.end);
        let advice = next
            .and_then(|it| it.label.clone())
            .filter(|it| it.0 == Part::HowToApply);
        Self {
            reason: Some(reason),
            decision: best_match(candidate, start..end).or(opening),
            how_to_apply: advice.map(|it| it.1),
        }
    }

    pub fn with_kinds(&self) -> impl Iterator<Item = (QuotationKind, &Range<usize>)> {
        let all = [
            (QuotationKind::Reason, &self.reason),
            (QuotationKind::Decision, &self.decision),
            (QuotationKind::HowToApply, &self.how_to_apply),
        ];
        all.into_iter()
            .filter_map(|(kind, span)| Some((kind, span.as_ref()?)))
    }

    /// A span of the body, cut wherever a part begins or ends.
    pub fn cut(&self, span: Range<usize>) -> Vec<(QuotationKind, Range<usize>)> {
        let edges = self
            .with_kinds()
            .flat_map(|(_, part)| [part.start, part.end]);
        let mut cuts = Vec::from_iter(
            edges
                .filter(|it| span.contains(it))
                .chain([span.start, span.end]),
        );
        cuts.sort_unstable();
        let piece = |ends: &[usize]| {
            let part = self.with_kinds().find(|(_, part)| part.contains(&ends[0]));
            (
                part.map_or(QuotationKind::Context, |it| it.0),
                ends[0]..ends[1],
            )
        };
        cuts.windows(2).map(piece).collect()
    }
}

/// "Because" stands all over real notes, so it counts only in the likeliest passage.
fn marked_reason(candidate: &Candidate) -> Option<Range<usize>> {
    let (likeliest, probabilities) = (candidate.likeliest()?, &candidate.probabilities);
    let is_likely =
        |at: usize| probabilities[at] >= MIN_RELATIVE_PROBABILITY * probabilities[likeliest];
    let passages = &candidate.passages;
    let is_in_its_section = |at: usize| {
        let mut between = passages[at.min(likeliest)..at.max(likeliest)].iter();
        between.all(|it| it.label.is_some() || it.heading == passages[likeliest].heading)
    };
    let labelled = (0..passages.len()).filter(|&at| {
        passages[at].part() == Some(Part::Why) && is_likely(at) && is_in_its_section(at)
    });
    let labelled = labelled.max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]));
    if let Some(at) = labelled.filter(|&at| {
        at == likeliest
            || !candidate.signs[likeliest].has_cause
            || candidate.signs[likeliest].matched < 0.5
    }) {
        return candidate.passages[at].label.clone().map(|it| it.1);
    }
    if !candidate.signs[likeliest].has_cause {
        return None;
    }
    let (mut start, mut explaining) = (passages[likeliest].span.start, Vec::new());
    for sentence in sentences(candidate.text(likeliest)) {
        if lexicon::list("cause").any_is_in(&Folded::new(sentence.trim_end())) {
            explaining.push(start..start + sentence.trim_end().len());
        }
        start += sentence.len();
    }
    (explaining.into_iter()).min_by_key(|it| Reverse(candidate.concepts_in(it)))
}

/// The first of the passages of prose that hold the most of the question, if any holds some.
fn best_match(candidate: &Candidate, among: Range<usize>) -> Option<Range<usize>> {
    let matched = |at: &usize| candidate.signs[*at].matched;
    let prose = among
        .rev()
        .filter(|at| candidate.passages[*at].kind != BlockKind::Code && matched(at) > 0.0);
    let best = prose.max_by(|a, b| matched(a).total_cmp(&matched(b)))?;
    Some(candidate.passages[best].span.clone())
}
