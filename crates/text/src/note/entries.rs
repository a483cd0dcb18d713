//! Which links in a MEMORY.md are entries, and which are mentions within something else it says.

use super::links::{Link, LinkKind};
use super::markdown::without_marker;

/// Room for a title, or for "See", in front of the link.
const MAX_WORDS_BEFORE: usize = 6;
/// Keeps a huge line of links from being read again for each.
const MAX_BYTES_BEFORE: usize = 1000;

impl Link {
    /// Whether nothing but a bullet, a number or emphasis comes before it on its line of `text`.
    pub fn leads_its_line(&self, text: &str) -> bool {
        !self.line_before(text).contains(char::is_alphabetic)
    }

    /// Whether its line of `text` is there to point at it.
    pub fn is_entry(&self, text: &str) -> bool {
        let before = self.line_before(text).trim_start();
        if before.starts_with('|') {
            return true;
        }
        let words_before = without_marker(before);
        let is_in_list = words_before.len() < before.len();
        if is_in_list {
            let is_titled = before
                .trim_end_matches([' ', '`', '*'])
                .ends_with([':', '→', '—', '–']);
            return is_titled || words_before.split_whitespace().count() <= MAX_WORDS_BEFORE;
        }
        // "a.md is out of date" is a sentence.
        let after = text[self.span.end..].trim_start_matches([' ', '`', '*']);
        let opens_sentence = self.kind == LinkKind::Bare && after.starts_with(char::is_alphabetic);
        self.leads_its_line(text) && !opens_sentence
    }

    fn line_before<'a>(&self, text: &'a str) -> &'a str {
        let earliest = text.ceil_char_boundary(self.span.start.saturating_sub(MAX_BYTES_BEFORE));
        let before = &text[earliest..self.span.start];
        before.rsplit('\n').next().unwrap_or_default()
    }
}
