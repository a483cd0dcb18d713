//! Exact matching, for phrases and identifiers: no stemming, and punctuation counts.

use super::fold::{fold_into, is_unspaced};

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

    /// Whether the folded `phrase` stands in it without starting or ending in the middle of a word.
    pub(super) fn has(&self, phrase: &str) -> bool {
        let text = &self.0;
        let in_word = |c: char| c.is_alphanumeric() && !is_unspaced(c);
        let (open_start, open_end) = (phrase.starts_with(in_word), phrase.ends_with(in_word));
        memchr::memmem::find_iter(text.as_bytes(), phrase).any(|at| {
            !(open_start && text[..at].ends_with(in_word)
                || open_end && text[at + phrase.len()..].starts_with(in_word))
        })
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

    pub fn is_in(&self, text: &Folded) -> bool {
        text.has(&self.0)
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
