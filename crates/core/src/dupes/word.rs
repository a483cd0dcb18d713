//! A word as two rules' wordings are compared: the same in any of its forms, and as any synonym.

use std::sync::LazyLock;

use foldhash::HashMap;

use whydex_text::{Stemmer, stem, thesaurus};

/// Words that begin with this many letters in common, and end within two more, are forms of one
/// word. That stands in for a stemmer in the languages that have none.
const ROOT_LETTERS: usize = 5;

#[derive(Clone)]
pub(super) struct RuleWord {
    stem: String,
    /// The lines of the thesaurus that it is on.
    senses: &'static [usize],
    /// Whether it puts two things in order, as "before" does.
    pub is_sequence: bool,
}

static SENSES: LazyLock<HashMap<String, Vec<usize>>> = LazyLock::new(|| {
    let mut senses = HashMap::<String, Vec<usize>>::default();
    for (sense, words) in thesaurus::senses().enumerate() {
        for word in words.split_ascii_whitespace() {
            senses.entry(stem(word).into()).or_default().push(sense);
        }
    }
    senses
});

impl RuleWord {
    pub fn new(word: &str, stemmer: &mut Stemmer) -> Self {
        let stem = stemmer.stem(word).to_owned();
        Self {
            senses: SENSES.get(&stem).map_or(&[], Vec::as_slice),
            is_sequence: false,
            stem,
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        self.stem == other.stem
            || self.senses.iter().any(|sense| other.senses.contains(sense))
            || share_a_root(&self.stem, &other.stem)
    }

    pub fn is_in(&self, words: &[Self]) -> bool {
        words.iter().any(|word| self.is(word))
    }
}

pub(super) fn all_in(words: &[RuleWord], others: &[RuleWord]) -> bool {
    words.iter().all(|word| word.is_in(others))
}

fn share_a_root(a: &str, b: &str) -> bool {
    let root = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let is_form =
        |word: &str| word.chars().count() <= root + 2 && word.chars().all(char::is_alphabetic);
    root >= ROOT_LETTERS && is_form(a) && is_form(b)
}
