//! Where a query's concepts stand in a text.

use std::cell::RefCell;
use std::ops::Range;

use foldhash::HashMap;

use super::concept::{Concept, Origin};
use whydex_text::{Document, Stemmer, tokenize};

/// How much of a very long body is read for rescoring. All of it is indexed.
pub const EXAMINED_BYTES: usize = 64 * 1024;
const OPENINGS: usize = 4096;

#[derive(Clone)]
pub struct Match {
    /// Its number among the query's concepts.
    pub concept: usize,
    /// The weight of the form that matched.
    pub weight: f32,
    pub origin: Origin,
    pub position: u32,
    pub span: Range<usize>,
}

/// The matches in each field of one document.
#[derive(Default)]
pub struct Matches {
    pub name: Vec<Match>,
    pub description: Vec<Match>,
    pub body: Vec<Match>,
}

impl Matches {
    pub fn in_head(&self) -> impl Iterator<Item = &Match> {
        self.name.iter().chain(&self.description)
    }

    pub fn all(&self) -> impl Iterator<Item = &Match> {
        self.in_head().chain(&self.body)
    }
}

#[derive(Clone, Copy)]
struct Sense {
    concept: usize,
    weight: f32,
    origin: Origin,
}

pub struct Matcher {
    senses: HashMap<String, Sense>,
    /// Whether some term has this opening. Most tokens are turned away by it without being stemmed.
    openings: Vec<bool>,
}

/// Stemming keeps a word's first two bytes, but for the few like "dying", whose second is a `y`.
fn opening(token: &str) -> usize {
    let byte = |at: usize| match token.as_bytes().get(at) {
        Some(b'y') => usize::from(b'i'),
        Some(&byte) => usize::from(byte),
        None => 0,
    };
    (byte(0) * 67 + byte(1)) % OPENINGS
}

impl Matcher {
    pub fn new(concepts: &[Concept]) -> Self {
        let mut matcher = Self {
            senses: HashMap::default(),
            openings: vec![false; OPENINGS],
        };
        for (at, concept) in concepts.iter().enumerate() {
            for form in &concept.forms {
                matcher.openings[opening(&form.term)] = true;
                let sense = Sense {
                    concept: at,
                    weight: form.weight,
                    origin: form.origin,
                };
                let held = matcher.senses.entry(form.term.clone()).or_insert(sense);
                if sense.weight > held.weight {
                    *held = sense;
                }
            }
        }
        matcher
    }

    pub fn has_term(&self, term: &str) -> bool {
        self.senses.contains_key(term)
    }

    /// The matches come in order of position.
    pub fn find(&self, text: &str) -> Vec<Match> {
        thread_local!(static STEMMER: RefCell<Stemmer> = RefCell::new(Stemmer::new()));
        let mut matches = Vec::new();
        STEMMER.with_borrow_mut(|stemmer| {
            tokenize(text, |token| {
                if self.openings[opening(token.text)]
                    && let Some(&Sense {
                        concept,
                        weight,
                        origin,
                    }) = self.senses.get(stemmer.stem(token.text))
                {
                    let (position, span) = (token.position, token.span);
                    matches.push(Match {
                        concept,
                        weight,
                        origin,
                        position,
                        span,
                    });
                }
            })
        });
        matches
    }

    pub fn find_in(&self, text: &Document) -> Matches {
        Matches {
            name: self.find(&text.name),
            description: self.find(text.description.as_deref().unwrap_or_default()),
            body: self.find(&text.body[..text.body.floor_char_boundary(EXAMINED_BYTES)]),
        }
    }
}

/// For each concept, the weight of its best form among `matches`.
pub fn presence<'a>(
    matches: impl IntoIterator<Item = &'a Match>,
    concepts: &[Concept],
) -> Vec<f32> {
    let mut best = vec![0.0_f32; concepts.len()];
    for found in matches {
        best[found.concept] = best[found.concept].max(found.weight);
    }
    best
}

/// The weighted IDF of the concepts among `matches`, each counted once.
pub fn matched_idf<'a>(matches: impl IntoIterator<Item = &'a Match>, concepts: &[Concept]) -> f32 {
    let present = presence(matches, concepts).into_iter().zip(concepts);
    present
        .map(|(weight, concept)| weight * concept.weighted_idf())
        .sum()
}

/// The run of matches within `width` words that holds the most of the query, and its matched IDF.
pub fn densest<'a>(matches: &'a [Match], width: u32, concepts: &[Concept]) -> (&'a [Match], f32) {
    let mut best: (&[Match], f32) = (&[], 0.0);
    let mut present = vec![0.0_f32; concepts.len()];
    for (start, first) in matches.iter().enumerate() {
        let rest = &matches[start..];
        let length = rest
            .iter()
            .take_while(|found| found.position < first.position + width)
            .count();
        let (mut needed, mut idf) = (0, 0.0);
        for (at, found) in rest[..length].iter().enumerate() {
            let gain = found.weight - present[found.concept];
            if gain > 0.0 {
                present[found.concept] = found.weight;
                idf += gain * concepts[found.concept].weighted_idf();
                needed = at + 1;
            }
        }
        for found in &rest[..length] {
            present[found.concept] = 0.0;
        }
        if idf > best.1 + 1e-4 {
            best = (&rest[..needed], idf);
        }
    }
    best
}
