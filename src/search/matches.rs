//! Where a query's concepts stand in a text.

use std::ops::Range;

use foldhash::HashMap;

use super::concepts::{Concept, Origin};
use crate::text::{Stemmer, tokenize};

pub(super) struct Match {
    pub concept: usize,
    /// The weight of the form that matched.
    pub weight: f32,
    pub origin: Origin,
    pub position: u32,
    pub span: Range<usize>,
}

#[derive(Clone)]
pub(super) struct Matcher {
    forms: HashMap<String, (usize, f32, Origin)>,
    /// A bit for each way that a term starts. Most tokens are turned away by it, without being stemmed.
    openings: Box<[u64; 64]>,
    stemmer: Stemmer,
}

/// Stemming keeps a word's first two bytes, but for the few like "dying", whose second is a `y`.
fn opening(token: &str) -> usize {
    let byte = |at| {
        usize::from(
            token
                .as_bytes()
                .get(at)
                .map_or(0, |&byte| if byte == b'y' { b'i' } else { byte }),
        )
    };
    (byte(0) * 67 + byte(1)) % (64 * 64)
}

impl Matcher {
    pub fn new(concepts: &[Concept], stemmer: Stemmer) -> Self {
        let mut matcher = Self {
            forms: HashMap::default(),
            openings: Box::new([0; 64]),
            stemmer,
        };
        for (concept, form) in concepts
            .iter()
            .enumerate()
            .flat_map(|(at, concept)| concept.forms.iter().map(move |form| (at, form)))
        {
            let bit = opening(&form.term);
            matcher.openings[bit / 64] |= 1 << (bit % 64);
            let held = matcher.forms.entry(form.term.clone()).or_insert((
                concept,
                form.weight,
                form.origin,
            ));
            if form.weight > held.1 {
                *held = (concept, form.weight, form.origin);
            }
        }
        matcher
    }

    /// In order of position.
    pub fn find(&mut self, text: &str) -> Vec<Match> {
        let mut matches = Vec::new();
        tokenize(text, |token| {
            let bit = opening(token.text);
            if self.openings[bit / 64] >> (bit % 64) & 1 == 1
                && let Some(&(concept, weight, origin)) =
                    self.forms.get(self.stemmer.stem(token.text))
            {
                matches.push(Match {
                    concept,
                    weight,
                    origin,
                    position: token.position,
                    span: token.span,
                });
            }
        });
        matches
    }
}

/// The weight of the best form of each concept that `matches` hold.
pub(super) fn presence<'a>(
    matches: impl IntoIterator<Item = &'a Match>,
    concepts: &[Concept],
) -> Vec<f32> {
    let mut best = vec![0.0_f32; concepts.len()];
    for found in matches {
        best[found.concept] = best[found.concept].max(found.weight);
    }
    best
}

/// How much the concepts that are present weigh together, rare ones most.
pub(super) fn mass(presence: &[f32], concepts: &[Concept]) -> f32 {
    presence
        .iter()
        .zip(concepts)
        .map(|(present, concept)| present * concept.weight * concept.rarity)
        .sum()
}

/// The run of matches within `width` positions that holds the most of the query, and its mass.
pub(super) fn densest(matches: &[Match], width: u32, concepts: &[Concept]) -> (Range<usize>, f32) {
    let mut best = (0..0, 0.0);
    let mut present = vec![0.0_f32; concepts.len()];
    for (start, first) in matches.iter().enumerate() {
        let (mut end, mut mass) = (start, 0.0);
        let window = matches[start..]
            .iter()
            .take_while(|found| found.position < first.position + width);
        for (at, found) in (start..).zip(window.clone()) {
            let (gain, concept) = (
                found.weight - present[found.concept],
                &concepts[found.concept],
            );
            if gain > 0.0 {
                present[found.concept] = found.weight;
                (end, mass) = (at + 1, mass + gain * concept.weight * concept.rarity);
            }
        }
        window.for_each(|found| present[found.concept] = 0.0);
        if mass > best.1 + 1e-4 {
            best = (start..end, mass);
        }
    }
    best
}
