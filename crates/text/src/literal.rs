//! Exact matching, for phrases and identifiers: no stemming, and punctuation counts.

use std::ops::Range;

use super::fold::{fold_into, is_unspaced};

/// Text with case and accents folded, runs of white space as one space, and no Markdown emphasis.
pub struct Folded(String);

impl Folded {
    pub fn new(text: &str) -> Self {
        let mut folded = String::with_capacity(text.len());
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            if first.is_whitespace() {
                // The sign that carries a quotation on to its next line is part of the line break.
                rest = rest
                    .strip_prefix("\n> ")
                    .unwrap_or(&rest[first.len_utf8()..]);
                continue;
            }
            // Most words are ASCII, and need only lower case. All get that at once, below.
            let is_plain = |byte: &u8| byte.is_ascii_graphic() && !matches!(byte, b'*' | b'`');
            let plain = rest.bytes().take_while(is_plain).count();
            let others = rest[plain..].find(char::is_whitespace);
            let word = &rest[..others.map_or(rest.len(), |others| plain + others)];
            let start = folded.len();
            if word.len() > plain {
                (word.split(['*', '`'])).for_each(|piece| fold_into(piece, &mut folded));
            }
            if folded.len() == start {
                folded.push_str(word);
            }
            folded.push(' ');
            rest = &rest[word.len()..];
        }
        folded.make_ascii_lowercase();
        folded.pop();
        Self(folded)
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the span neither starts nor ends in the middle of a word.
    pub(super) fn has_whole_words_at(&self, span: Range<usize>) -> bool {
        let in_word = |c: char| c.is_alphanumeric() && !is_unspaced(c);
        let splits_a_word =
            |at| self.0[..at].ends_with(in_word) && self.0[at..].starts_with(in_word);
        !splits_a_word(span.start) && !splits_a_word(span.end)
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
        let mut starts = memchr::memmem::find_iter(text.0.as_bytes(), &self.0);
        starts.any(|at| text.has_whole_words_at(at..at + self.0.len()))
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
