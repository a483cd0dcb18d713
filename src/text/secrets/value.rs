//! Where a value begins and ends: between quotes, or at the first thing that cannot be part of it.

use std::ops::Range;

use crate::text::fold::is_unspaced;

/// How much text around a cue is read. It keeps the work for each cue constant.
pub(super) const REACH: usize = 256;

const QUOTES: [(&str, &str); 10] = [
    ("\\\"", "\\\""),
    ("\"", "\""),
    ("'", "'"),
    ("`", "`"),
    ("“", "”"),
    ("„", "“"),
    ("‘", "’"),
    ("«", "»"),
    ("「", "」"),
    ("『", "』"),
];

pub(super) struct Value<'a> {
    /// The value, or its first `REACH` bytes.
    pub text: &'a str,
    pub start: usize,
    /// The opening quote, or nothing.
    pub quote: &'static str,
    /// Where the text goes on, after any closing quote.
    pub next: usize,
}

impl<'a> Value<'a> {
    /// The value in the quotes that open at `at`, if any open there.
    pub fn quoted(text: &'a str, at: usize) -> Option<Self> {
        if text[at..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == ' ') {
            return None;
        }
        let (open, close) = QUOTES
            .iter()
            .find(|(open, _)| text[at..].starts_with(open))?;
        let start = at + open.len();
        let line = line_from(text, start);
        // A quote that follows a word or comes before punctuation closes an earlier one.
        let is_closing = text[..at].ends_with(|c: char| c.is_ascii_alphanumeric())
            || line.starts_with([' ', ':', '：', ',', ')', ']', '`']) && open.is_ascii();
        let (inside, _) = line.split_once(close).filter(|_| !is_closing)?;
        let quotes = ['"', '\''];
        let value = inside.trim().trim_matches(quotes);
        let padding = inside.len() - inside.trim_start().trim_start_matches(quotes).len();
        Some(Self {
            text: value,
            start: start + padding,
            quote: open,
            next: start + inside.len() + close.len(),
        })
    }

    /// The value that starts at `at`, without the punctuation of the sentence around it.
    pub fn bare(text: &'a str, at: usize) -> Self {
        let line = line_from(text, at);
        let length = line
            .char_indices()
            .find(|&(at, c)| ends_value(c, &line[at + c.len_utf8()..]))
            .map_or(line.len(), |(at, _)| at);
        let mut value = &line[..length];
        while let Some(last) = value.chars().next_back() {
            let is_outside = match last {
                '.' if value.ends_with("...") => false,
                '.' | ',' | ';' | ':' | '*' | '?' | '\\' => true,
                ')' => !value.contains('('),
                ']' => !value.contains('['),
                '}' => !value.contains('{'),
                _ => false,
            };
            if !is_outside {
                break;
            }
            value = &value[..value.len() - 1];
        }
        Self {
            text: value,
            start: at,
            quote: "",
            next: at + value.len(),
        }
    }

    pub fn at(text: &'a str, at: usize) -> Self {
        Self::quoted(text, at).unwrap_or_else(|| Self::bare(text, at))
    }

    pub fn is_quoted(&self) -> bool {
        !self.quote.is_empty()
    }

    /// All of the value, which may be longer than what was read to judge it.
    pub fn span(&self, text: &str) -> Range<usize> {
        let end = self.start + self.text.len();
        if self.text.len() < REACH - 8 {
            return self.start..end;
        }
        let rest = run(text, end, |c| c.is_ascii_graphic() && !"\"'`".contains(c));
        self.start..end + rest.len()
    }
}

fn ends_value(c: char, after: &str) -> bool {
    match c {
        '"' | '\'' | '`' => true,
        '|' => after.is_empty() || after.starts_with(' ') || after.contains('|'),
        '<' => after.starts_with('/') || after.starts_with("br"),
        // In a connection string or a query, the next setting follows without a space.
        ';' | '&' | ',' => after.split_once('=').is_some_and(|(name, _)| {
            let is_word = |word: &str| {
                !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
            };
            name.split(' ').all(is_word) && (c == ';' || !name.contains(' '))
        }),
        '…' | '•' | '€' | '£' | '§' => false,
        _ => !c.is_ascii_graphic() && (!c.is_alphanumeric() || is_unspaced(c)),
    }
}

/// The rest of the line, as far as `REACH`.
pub(super) fn line_from(text: &str, at: usize) -> &str {
    let near = &text[at..text.floor_char_boundary(at + REACH)];
    memchr::memchr(b'\n', near.as_bytes()).map_or(near, |end| &near[..end])
}

/// The line up to `at`, as far back as `REACH`.
pub(super) fn line_to(text: &str, at: usize) -> &str {
    let near = &text[text.ceil_char_boundary(at.saturating_sub(REACH))..at];
    memchr::memrchr(b'\n', near.as_bytes()).map_or(near, |end| &near[end + 1..])
}

/// The characters from `at` on that all pass `test`.
pub(super) fn run(text: &str, at: usize, test: impl Fn(char) -> bool) -> &str {
    let rest = &text[at..];
    &rest[..rest.find(|c| !test(c)).unwrap_or(rest.len())]
}

pub(super) fn starts_word(text: &str, at: usize) -> bool {
    let before = &text[..at];
    before.ends_with("\\n") || !before.ends_with(|c: char| c.is_ascii_alphanumeric())
}
