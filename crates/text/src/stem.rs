//! Turns a token into the term that the index holds.

use std::borrow::Cow;

use frostem::Algorithm;

use super::short_token::ShortToken;

/// Snowball stemming of English and Russian.
pub fn stem(token: &str) -> Cow<'_, str> {
    algorithm_for(token).map_or(token.into(), |algorithm| {
        frostem::Stemmer::new(algorithm).stem(token)
    })
}

/// Whether [`stem`] may change the token. It is quick to say.
#[inline]
pub fn may_be_inflected(token: &str) -> bool {
    algorithm_for(token).is_some()
}

#[inline]
fn algorithm_for(token: &str) -> Option<Algorithm> {
    match token.as_bytes() {
        [_] | [_, _] => None,
        // No English ending closes with another letter.
        [
            b'a'..=b'z',
            ..,
            b'c'..=b'e' | b'g' | b'i' | b'l'..=b'n' | b'r'..=b't' | b'y',
        ] => Some(Algorithm::English),
        [0xd0 | 0xd1, ..] => Some(Algorithm::Russian),
        _ => None,
    }
}

/// [`stem`], behind a direct-mapped cache.
#[derive(Clone)]
pub struct Stemmer {
    cache: Vec<[ShortToken; 2]>,
    spill: String,
}

impl Default for Stemmer {
    fn default() -> Self {
        Self::new()
    }
}

impl Stemmer {
    /// For a query or a few notes.
    pub fn new() -> Self {
        Self::with_slots(1 << 9)
    }

    /// A megabyte holds most of a language and still fits a processor's cache.
    pub fn for_many_notes() -> Self {
        Self::with_slots(1 << 15)
    }

    fn with_slots(slots: usize) -> Self {
        Self {
            cache: vec![Default::default(); slots],
            spill: String::new(),
        }
    }

    #[inline]
    pub fn stem<'a>(&'a mut self, token: &'a str) -> &'a str {
        if algorithm_for(token).is_none() {
            return token;
        }
        let Some(key) = ShortToken::new(token) else {
            self.spill = stem(token).into_owned();
            return &self.spill;
        };
        let slots = self.cache.len();
        let [held, value] =
            &mut self.cache[xxhash_rust::xxh3::xxh3_64(token.as_bytes()) as usize & (slots - 1)];
        if *held != key {
            (*held, *value) = (key, ShortToken::new(&stem(token)).unwrap_or(key));
        }
        value.as_str()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_english_word_with_an_ending_is_passed_over() {
        let snowball = frostem::Stemmer::new(frostem::Algorithm::English);
        let words = include_str!("dictionary.txt").split([' ', '*', '\n']);
        for word in words.filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase())) {
            assert_eq!(super::stem(word), snowball.stem(word));
        }
    }

    #[test]
    fn stems_the_same_from_the_cache() {
        let mut stemmer = super::Stemmer::with_slots(2);
        for _ in 0..2 {
            for (word, stem) in [
                ("dropped", "drop"),
                ("dying", "die"),
                ("libraries", "librari"),
                ("internationalizations", "internation"),
                ("тестами", "тест"),
                ("sha256", "sha256"),
            ] {
                assert_eq!(stemmer.stem(word), stem);
                assert_eq!(stemmer.stem(word), stem);
            }
        }
    }
}
