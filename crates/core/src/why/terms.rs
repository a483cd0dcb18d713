//! The words of a question that count as evidence, and how much of them a text covers.

use crate::search::{Concept, Match, Origin, Understood, presence};
use whydex_text::{is_unspaced, lexicon, words};

/// An article and an adjective may stand between "drop" and what was dropped.
const MAX_WORDS_TO_OPTION: u32 = 2;
const MIN_TELLING_IDF: f32 = 0.4;

#[derive(Clone)]
pub struct Term {
    /// Its number among the query's concepts.
    pub concept: usize,
    pub written: String,
    /// Its IDF, as a share of that of a word that no note holds.
    pub idf: f32,
    pub document_frequency: u32,
    pub is_name: bool,
    /// Whether it is what was chosen or turned down, as "Unity" is in "pick Godot over Unity".
    pub is_option: bool,
    /// Whether its form shows it to be an ordinary word, which a note may well put differently.
    pub is_ordinary: bool,
}

impl Term {
    /// Whether a note that lacks it is likely to be about something else.
    pub fn is_telling(&self) -> bool {
        self.is_name || (self.idf >= MIN_TELLING_IDF && !self.is_ordinary)
    }
}

#[derive(Clone)]
pub struct Terms<'a> {
    concepts: &'a [Concept],
    pub all: Vec<Term>,
}

impl<'a> Terms<'a> {
    pub fn new(question: &str, query: &'a Understood) -> Self {
        let (markers, endings) = (lexicon::list("before-option"), lexicon::list("inflection"));
        let mut marked: Vec<u32> = Vec::new();
        for (word, position) in words(question).iter().zip(0..) {
            if markers.contains(&word.text) {
                marked.push(position);
            }
        }
        let mut all: Vec<Term> = Vec::new();
        let mut previous = None;
        for (at, concept) in query.concepts.iter().enumerate() {
            let is_pair = concept.typed.starts_with(is_unspaced);
            // Without spaces, a pair of characters that no note holds most likely straddles two
            // words.
            if !concept.is_word
                || concept.is_deciding
                || (is_pair && concept.document_frequency == 0)
            {
                continue;
            }
            let follows = |marker: &u32| {
                (marker + 1..=marker + MAX_WORDS_TO_OPTION).contains(&concept.position)
                    && previous.is_none_or(|previous| previous <= *marker)
            };
            let is_inflected = endings.iter().any(|ending| concept.typed.ends_with(ending));
            let has_synonyms = (concept.forms.iter()).any(|form| form.origin == Origin::Synonym);
            all.push(Term {
                concept: at,
                written: question[concept.span.clone()].to_owned(),
                idf: concept.weight * concept.idf / query.max_idf,
                document_frequency: concept.document_frequency,
                is_name: concept.is_name,
                is_option: marked.iter().any(follows),
                is_ordinary: !concept.is_name && (is_pair || is_inflected || has_synonyms),
            });
            previous = Some(concept.position);
        }
        Self {
            concepts: &query.concepts,
            all,
        }
    }

    /// A project's name says where to look, and is no evidence for or against a note in it.
    pub fn for_project(&self, name: &str) -> Self {
        let mut name_words = Vec::new();
        whydex_text::tokenize(name, |token| name_words.push(token.text.to_owned()));
        let mut rest = self.clone();
        rest.all
            .retain(|term| !name_words.contains(&self.concepts[term.concept].typed));
        if rest.all.is_empty() {
            self.clone()
        } else {
            rest
        }
    }

    /// For each term, the weight of its best form among `matches`.
    pub fn held_by<'m>(&self, matches: impl IntoIterator<Item = &'m Match>) -> Held {
        let present = presence(matches, self.concepts);
        Held(self.all.iter().map(|term| present[term.concept]).collect())
    }

    /// The share of the terms' IDF that is held.
    pub fn coverage(&self, held: &Held) -> f32 {
        held.share_of(&self.all.iter().map(|term| term.idf).collect::<Vec<_>>())
    }

    pub fn lacking(&self, held: &Held) -> impl Iterator<Item = &Term> {
        self.all
            .iter()
            .zip(&held.0)
            .filter(|(_, weight)| **weight == 0.0)
            .map(|(term, _)| term)
    }
}

/// How well a text holds each term, from zero to one.
#[derive(Clone, Default)]
pub struct Held(pub Vec<f32>);

impl Held {
    pub fn union(&self, other: &Self) -> Self {
        let weight = |held: &Self, at: usize| held.0.get(at).copied().unwrap_or(0.0);
        let length = self.0.len().max(other.0.len());
        Self(
            (0..length)
                .map(|at| weight(self, at).max(weight(other, at)))
                .collect(),
        )
    }

    pub fn share_of(&self, weights: &[f32]) -> f32 {
        let held: f32 = self
            .0
            .iter()
            .zip(weights)
            .map(|(held, weight)| held * weight)
            .sum();
        held / weights.iter().sum::<f32>().max(f32::MIN_POSITIVE)
    }
}
