//! Exact matching, for phrases and identifiers: no stemming, and punctuation counts.

use std::sync::LazyLock;

use super::fold::{fold_into, is_unspaced};
use super::lexicon;

/// Text with case and accents folded, runs of white space as one space, and no Markdown emphasis.
pub struct Folded(String);

impl Folded {
    pub fn new(text: &str) -> Self {
        let mut folded = String::with_capacity(text.len());
        // The sign that carries a quotation on to its next line is part of the line break.
        for word in text.split("\n> ").flat_map(str::split_whitespace) {
            let start = folded.len();
            word.split(['*', '`'])
                .for_each(|piece| fold_into(piece, &mut folded));
            if folded.len() == start {
                folded.push_str(word);
            }
            folded.push(' ');
        }
        folded.pop();
        Self(folded)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Literal(String);

impl Literal {
    pub fn new(text: &str) -> Self {
        Self(Folded::new(text).0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it stands in `text` without starting or ending in the middle of a word.
    pub fn is_in(&self, Folded(text): &Folded) -> bool {
        let in_word = |c: char| c.is_alphanumeric() && !is_unspaced(c);
        let (open_start, open_end) = (self.0.starts_with(in_word), self.0.ends_with(in_word));
        memchr::memmem::find_iter(text.as_bytes(), &self.0).any(|at| {
            !(open_start && text[..at].ends_with(in_word)
                || open_end && text[at + self.0.len()..].starts_with(in_word))
        })
    }
}

/// The entries of one of the lexicon's lists, in every language.
pub struct Phrases(Vec<Literal>);

/// Words such as "because", which always bring a reason.
pub static CAUSES: LazyLock<Phrases> = LazyLock::new(|| Phrases::listed_as("cause"));

impl Phrases {
    pub fn listed_as(list: &str) -> Self {
        Self(lexicon::list(list).into_iter().map(Literal::new).collect())
    }

    pub fn any_is_in(&self, text: &Folded) -> bool {
        self.0.iter().any(|phrase| phrase.is_in(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_whole_words_across_lines_and_emphasis() {
        let text = Folded::new("We **ruled\n  out**\n> `Kafka`, not 数据库.");
        for (literal, found) in [
            ("ruled out kafka", true),
            ("rule out", false),
            ("out kaf", false),
            ("据库", true),
            ("kafka not", false),
        ] {
            assert_eq!(Literal::new(literal).is_in(&text), found, "{literal}");
        }
    }
}
