//! A query as a server's index is asked it: the terms of our own analyser, and their weights.

use super::concept::Concept;
use super::spelling::{MIN_LETTERS_TO_COMPLETE, slips};
use super::understand::{MAX_GUESSED_WORDS, terms_of, unmeasured_concepts};
use crate::weights::Weights;
use whydex_text::{Rarity, is_unspaced, rarity, stem};

pub struct Sought {
    pub is_for_turns: bool,
    pub words: Vec<SoughtWord>,
    /// A document must hold all of these terms.
    pub required: Vec<String>,
    /// Those of the corpus, whose section `bm25f` says how to score.
    pub weights: &'static Weights,
}

pub struct SoughtWord {
    /// Each term that stands for it, with its weight. The typed one is first.
    pub forms: Vec<(String, f32)>,
    /// The word as it was typed, if it may be misspelt or unfinished. Guesses count only if no
    /// document holds the typed term.
    pub doubtful: Option<String>,
}

impl Sought {
    pub fn new(text: &str, phrases: &[String], is_for_turns: bool) -> Self {
        let weights = Weights::of_corpus(if is_for_turns { "turns" } else { "notes" });
        let mut guesses = 0..MAX_GUESSED_WORDS;
        let word = |concept: Concept| {
            let is_plain = (concept.typed.chars()).all(|c| c.is_alphanumeric() && !is_unspaced(c));
            let is_doubtful = concept.is_word
                && is_plain
                && concept.typed.chars().count() >= MIN_LETTERS_TO_COMPLETE
                && rarity(concept.term()) == Rarity::Unlisted
                && guesses.next().is_some();
            let forms = concept.forms.into_iter();
            SoughtWord {
                forms: forms
                    .map(|it| (it.term, concept.weight * it.weight))
                    .collect(),
                doubtful: is_doubtful.then_some(concept.typed),
            }
        };
        let concepts = unmeasured_concepts(text, weights.section("query"));
        Self {
            is_for_turns,
            words: concepts.into_iter().map(word).collect(),
            required: terms_of(&phrases.join(" "), false),
            weights,
        }
    }

    pub fn guess_weight(&self) -> f32 {
        self.weights.section("query").get("guess")
    }
}

impl SoughtWord {
    /// The terms of the words that it may be a slip for.
    pub fn corrections(&self) -> Vec<String> {
        let words = self.doubtful.iter().flat_map(|it| slips(it)).flatten();
        let mut terms = Vec::from_iter(words.map(|it| stem(&it).into_owned()));
        terms.sort_unstable();
        terms.dedup();
        terms
    }
}
