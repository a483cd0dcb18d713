//! Which links in a MEMORY.md are entries, and which are mentions within something else that it says.

use super::links::{Link, LinkKind};
use super::sections::without_marker;

/// Room for a title, or for "See", in front of the link.
const MAX_WORDS_BEFORE: usize = 6;
/// Keeps a huge line of links from being read again for each.
const MAX_BYTES_BEFORE: usize = 1000;

impl Link {
    /// Whether nothing but a bullet, a number or emphasis comes before it on its line of `text`.
    pub fn leads_its_line(&self, text: &str) -> bool {
        !self.before(text).contains(char::is_alphabetic)
    }

    /// Whether its line of `text` is there to point at it.
    pub fn is_entry(&self, text: &str) -> bool {
        let before = self.before(text).trim_start();
        let after = text[self.span.end..].trim_start_matches([' ', '`', '*']);
        if before.starts_with('|') {
            true
        } else if without_marker(before).len() < before.len() {
            let is_titled = before
                .trim_end_matches([' ', '`', '*'])
                .ends_with([':', '→', '—', '–']);
            is_titled || without_marker(before).split_whitespace().count() <= MAX_WORDS_BEFORE
        } else {
            // "a.md is out of date" is a sentence.
            self.leads_its_line(text)
                && (self.kind != LinkKind::Bare || !after.starts_with(char::is_alphabetic))
        }
    }

    fn before<'a>(&self, text: &'a str) -> &'a str {
        text[text.ceil_char_boundary(self.span.start.saturating_sub(MAX_BYTES_BEFORE))
            ..self.span.start]
            .rsplit('\n')
            .next()
            .unwrap_or_default()
    }
}
