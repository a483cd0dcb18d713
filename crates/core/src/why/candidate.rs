//! A document that may answer, cut into passages, with what each passage shows of the question.

use std::collections::BTreeSet;
use std::ops::Range;

use super::reply::Connection;
use crate::search::{Concept, EXAMINED_BYTES, Match, Ranked, Understood, presence};
use crate::weights::Features;
use whydex_text::note::{BlockKind, Part, without_marker};
use whydex_text::{Folded, Passage, PassageRole, lexicon, one_line};

/// What a word of the question still counts for with each passage after it, and before it. A reason
/// mostly follows its subject.
const FADING_AFTER: f32 = 0.7;
const FADING_BEFORE: f32 = 0.6;
/// How far from a thing the word stands that says that it was dropped.
const REJECTION_BYTES: usize = 30;

pub struct Candidate {
    /// The number of its collection.
    pub corpus: usize,
    pub ranked: Ranked,
    pub passages: Vec<Passage>,
    pub signs: Vec<Signs>,
    /// For each passage, the probability that the answer is there, if it is anywhere.
    pub probabilities: Vec<f32>,
    /// Its own estimate that it answers the question, if the question's words found it.
    pub confidence: Option<f32>,
    /// The candidate that replaces it, or that has the last word on its subject.
    pub overtaken_by: Option<usize>,
    pub connection: Option<Connection>,
}

/// What one passage shows.
pub struct Signs {
    /// For each concept of the question, the weight of its best form there.
    pub held: Vec<f32>,
    /// The share of the question that it holds.
    pub matched: f32,
    /// Whether it has a word such as "because", which always brings a reason.
    pub has_cause: bool,
    /// Whether it has a word such as "breaks" or "never", which often does.
    pub has_consequence: bool,
}

impl Candidate {
    pub fn new(corpus: usize, mut ranked: Ranked, query: &Understood) -> Self {
        if ranked.loaded.document.fill_empty_body()
            || ranked.loaded.document.body.len() > EXAMINED_BYTES
        {
            ranked.matches.body = query.matcher.find(&ranked.loaded.document.body);
        }
        let passages = ranked.loaded.document.passages();
        let signs = |passage: &Passage| {
            let matches = within(&ranked.matches.body, &passage.span);
            let folded = Folded::new(&ranked.loaded.document.body[passage.span.clone()]);
            let has =
                |list| passage.kind != BlockKind::Code && lexicon::list(list).any_is_in(&folded);
            Signs {
                held: presence(matches, &query.concepts),
                matched: query.matched_idf(matches) / query.total_idf,
                has_cause: has("cause"),
                has_consequence: has("consequence"),
            }
        };
        Self {
            corpus,
            signs: passages.iter().map(signs).collect(),
            probabilities: vec![0.0; passages.len()],
            passages,
            ranked,
            confidence: None,
            overtaken_by: None,
            connection: None,
        }
    }

    pub fn body(&self) -> &str {
        &self.ranked.loaded.document.body
    }

    pub fn text(&self, passage: usize) -> &str {
        &self.body()[self.passages[passage].span.clone()]
    }

    /// The words of the heading above the passage at this offset.
    pub fn heading_at(&self, offset: usize) -> Option<String> {
        let passage = self.passages.iter().find(|it| it.span.end > offset)?;
        let heading = without_marker(&self.body()[passage.heading.clone()?]);
        Some(one_line(heading.trim_start_matches('#').trim()))
    }

    /// How many of the question's concepts stand in a span of the body.
    pub fn concepts_in(&self, span: &Range<usize>) -> usize {
        let matches = within(&self.ranked.matches.body, span).iter();
        BTreeSet::from_iter(matches.map(|it| it.concept)).len()
    }

    pub fn probability(&self) -> f32 {
        self.probabilities.iter().sum()
    }

    /// The first of its likeliest passages.
    pub fn likeliest(&self) -> Option<usize> {
        let all = (0..self.passages.len()).rev();
        all.max_by(|&a, &b| self.probabilities[a].total_cmp(&self.probabilities[b]))
    }

    /// The reason that its frontmatter gives, if no label in its body gives one.
    pub fn reason_in_head(&self) -> Option<&str> {
        // Finding the reason parses the body again, so the labels are looked at first.
        if self.passages.iter().any(|it| it.label.is_some()) {
            return None;
        }
        let reason = self.ranked.loaded.document.reason()?;
        (!self.body().contains(reason)).then_some(reason)
    }

    /// The share of the question in its name and description.
    pub fn matched_in_head(&self, query: &Understood) -> f32 {
        query.matched_idf(self.ranked.matches.in_head()) / query.total_idf
    }

    /// If the question is why something was dropped, the share of it that stands beside such a word.
    pub fn rejection(&self, query: &Understood) -> f32 {
        if !asks_about_a_rejection(query) {
            return 0.0;
        }
        let (document, matches) = (&self.ranked.loaded.document, &self.ranked.matches);
        let description = document.description.as_deref().unwrap_or_default();
        let fields = [
            (description, &matches.description),
            (&document.body, &matches.body),
        ];
        let rejected = fields.into_iter().flat_map(|(text, matches)| {
            matches.iter().filter(move |found| {
                let start =
                    text.floor_char_boundary(found.span.start.saturating_sub(REJECTION_BYTES));
                let around =
                    &text[start..text.ceil_char_boundary(found.span.end + REJECTION_BYTES)];
                !is_a_rejecting_word(&query.concepts[found.concept])
                    && lexicon::list("rejecting").any_is_in(&Folded::new(around))
            })
        });
        let subject = query
            .concepts
            .iter()
            .filter(|it| it.is_word && !is_a_rejecting_word(it));
        let whole: f32 = subject.map(Concept::weighted_idf).sum();
        (query.matched_idf(rejected) / whole.max(f32::MIN_POSITIVE)).min(1.0)
    }

    /// The features of each passage, which the `why.passage` sections of weights.toml weigh. The
    /// document has this `rank` in a search whose first has the `best_score`.
    pub fn features(&self, query: &Understood, rank: usize, best_score: f32) -> Vec<Features> {
        let (nearby, in_head) = (self.nearby(query), self.matched_in_head(query));
        let most_nearby = nearby.iter().copied().fold(0.05, f32::max);
        let rejection = self.rejection(query);
        let of_passage = |(at, passage): (usize, &Passage)| {
            let (signs, is_why) = (
                &self.signs[at],
                f32::from(passage.part() == Some(Part::Why)),
            );
            vec![
                ("behind", (self.ranked.score / best_score).max(0.01).ln()),
                ("rank", (rank as f32).ln_1p()),
                ("rejection", rejection),
                ("match", signs.matched),
                ("nearby", nearby[at] / most_nearby),
                ("cause", f32::from(signs.has_cause)),
                ("consequence", f32::from(signs.has_consequence)),
                ("why_label", is_why),
                ("why_label_of_head", is_why * in_head),
                (
                    "how_label",
                    f32::from(passage.part() == Some(Part::HowToApply)),
                ),
                ("code", share_of_code(self.text(at), passage.kind)),
                (
                    "length",
                    (passage.span.len().clamp(20, 500) as f32 / 100.0).ln(),
                ),
                ("passages", (self.passages.len() as f32).ln()),
                ("depth", (at as f32).ln_1p()),
                (
                    "narration",
                    f32::from(passage.role == PassageRole::Narration),
                ),
            ]
        };
        self.passages.iter().enumerate().map(of_passage).collect()
    }

    /// How much of the question stands in each passage, in its heading, or near it.
    fn nearby(&self, query: &Understood) -> Vec<f32> {
        let count = self.passages.len();
        let mut nearby = vec![0.0; count];
        let in_heading = |passage: &Passage| {
            let span = passage.heading.clone().unwrap_or_default();
            presence(within(&self.ranked.matches.body, &span), &query.concepts)
        };
        let headings: Vec<Vec<f32>> = self.passages.iter().map(in_heading).collect();
        for (nth, concept) in query.concepts.iter().enumerate() {
            let mut held: Vec<f32> = self.signs.iter().map(|it| it.held[nth]).collect();
            // A word that stands all over a document does not tell its passages apart.
            let holding = held.iter().filter(|&&weight| weight > 0.0).count().max(1);
            let rarity = (count as f32 / holding as f32).ln_1p() / (count as f32).ln_1p();
            for at in 1..count {
                held[at] = held[at].max(FADING_AFTER * held[at - 1]);
            }
            for at in (1..count).rev() {
                held[at - 1] = held[at - 1].max(FADING_BEFORE * held[at]);
            }
            for at in 0..count {
                let weight = rarity * concept.weighted_idf() / query.total_idf;
                nearby[at] += weight * held[at].max(headings[at][nth]);
            }
        }
        nearby
    }
}

pub fn asks_about_a_rejection(query: &Understood) -> bool {
    query.concepts.iter().any(is_a_rejecting_word)
}

pub fn is_a_rejecting_word(concept: &Concept) -> bool {
    concept.is_word && lexicon::list("rejecting").contains(&concept.typed)
}

fn within<'a>(matches: &'a [Match], span: &Range<usize>) -> &'a [Match] {
    let rest = &matches[matches.partition_point(|found| found.span.end <= span.start)..];
    let inside = rest.iter().take_while(|found| found.span.start < span.end);
    &rest[..inside.count()]
}

fn share_of_code(text: &str, kind: BlockKind) -> f32 {
    if matches!(kind, BlockKind::Code | BlockKind::TableRow) {
        return 1.0;
    }
    let in_backticks: usize = text.split('`').skip(1).step_by(2).map(str::len).sum();
    in_backticks as f32 / text.len() as f32
}
