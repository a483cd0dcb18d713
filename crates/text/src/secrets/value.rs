//! Where a value begins and ends: between quotes, or at the first thing that cannot be part of it.

use std::ops::Range;

use crate::fold::is_unspaced;

/// How much text around a cue is read. It keeps the work for each cue constant.
pub(super) const REACH: usize = 256;

/// What is skipped between two words, besides white space and signs.
const MARKUP: [&str; 5] = ["</b>", "</strong>", "<code>", "<b>", "<br>"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub span: Range<usize>,
    /// What it is, with its article: "a password".
    pub kind: &'static str,
}

#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    /// The value, or its first `REACH` bytes.
    pub text: &'a str,
    pub start: usize,
    /// Where the text goes on, after any closing quote.
    pub end: usize,
}

impl<'a> Value<'a> {
    /// `text`, which stands at `start` without quotes.
    pub fn bare(text: &'a str, start: usize) -> Self {
        let end = start + text.len();
        Self { text, start, end }
    }

    /// The first value from `from` on, past any spaces, signs and markup.
    pub fn next(text: &'a str, from: usize) -> Option<Self> {
        let mut at = from;
        while at < from + REACH {
            let rest = &text[at..];
            let c = rest.chars().next()?;
            let after = &rest[c.len_utf8()..];
            if c == ' ' {
                at += 1;
            } else if c.is_ascii_alphanumeric() {
                return Some(Self::bare(word(line_from(rest, 0)), at));
            } else if rest.starts_with("```") {
                at += line_from(rest, 0).len();
            } else if let Some(markup) = MARKUP.iter().find(|it| rest.starts_with(**it)) {
                at += markup.len();
            } else if let Some(quoted) = Self::quoted(text, at) {
                return Some(quoted);
            } else if starts_value(c, after) && !(c == '-' && text[..at].ends_with(':')) {
                return Some(Self::bare(word(line_from(rest, 0)), at));
            } else {
                at += c.len_utf8();
            }
        }
        None
    }

    /// The value in the quotes that open at `at`, if any open there.
    fn quoted(text: &'a str, at: usize) -> Option<Self> {
        let open = text[at..].chars().next()?;
        let close = match open {
            '"' if text[..at].ends_with('\\') => "\\\"",
            '"' | '\'' | '`' => &text[at..=at],
            '“' => "”",
            '„' => "“",
            '‘' => "’",
            '«' => "»",
            '「' => "」",
            '『' => "』",
            _ => return None,
        };
        let line = line_from(text, at + open.len_utf8());
        // A quote that follows a word or comes before punctuation closes an earlier one.
        let is_closing = text[..at].ends_with(|c: char| c.is_ascii_alphanumeric())
            || open.is_ascii() && line.starts_with([' ', ':', '：', ',', ')', ']', '`']);
        let (inside, _) = line.split_once(close)?;
        let unpadded = inside.trim_start().trim_start_matches(['"', '\'']);
        let end = at + open.len_utf8() + inside.len();
        (!is_closing).then(|| Self {
            text: unpadded.trim_end().trim_end_matches(['"', '\'']),
            start: end - unpadded.len(),
            end: end + close.len(),
        })
    }

    pub fn is_quoted(&self) -> bool {
        self.end > self.start + self.text.len()
    }
}

fn starts_value(c: char, after: &str) -> bool {
    let is_spaced = after.is_empty() || after.starts_with(char::is_whitespace);
    match c {
        ';' if ends_value(c, after) => false,
        '.' | ';' | '!' | '?' | '/' | '-' | '_' => !is_spaced && !after.starts_with(['>', '_']),
        '=' | ':' | '|' | '>' | ',' | '(' | '[' | ')' | ']' | '*' | '\\' => false,
        _ => is_unspaced(c) || !ends_value(c, ""),
    }
}

/// The word with which `line` begins, without the punctuation of the sentence around it.
fn word(line: &str) -> &str {
    let plain = line.bytes().take_while(u8::is_ascii_alphanumeric).count();
    if plain > 0 && line[plain..].starts_with(' ') {
        return &line[..plain];
    }
    if line.starts_with(is_unspaced) {
        return run(line, is_unspaced);
    }
    let is_end = |&(at, c): &(usize, char)| ends_value(c, &line[at + c.len_utf8()..]);
    let end = line.char_indices().skip(1).find(is_end);
    let word = &line[..end.map_or(line.len(), |(at, _)| at)];
    word.trim_end_matches(|c| match c {
        '.' => !word.contains("..."),
        ')' => !word.contains('('),
        ']' => !word.contains('['),
        '}' => !word.contains('{'),
        _ => matches!(c, ',' | ';' | ':' | '*' | '?' | '\\'),
    })
}

fn ends_value(c: char, after: &str) -> bool {
    match c {
        '"' | '\'' | '`' => true,
        '|' => after.is_empty() || after.starts_with(' ') || after.contains('|'),
        '<' => after.starts_with('/') || after.starts_with("br"),
        // A line end that was escaped, as for `printf`.
        '\\' => after.starts_with("n\\") || after.starts_with("n'") || after.starts_with("n\""),
        // In a connection string or a query, the next setting follows without a space.
        ';' | '&' | ',' => {
            let name = run(after, |it| {
                it.is_ascii_alphabetic() || it == '_' || it == ' ' && c == ';'
            });
            !name.is_empty() && after[name.len()..].starts_with('=')
        }
        '…' | '•' | '€' | '£' | '§' => false,
        _ => !c.is_ascii_graphic() && (!c.is_alphanumeric() || is_unspaced(c)),
    }
}

/// All of the secret at `span`, which may be longer than what was read to judge it.
pub(super) fn whole(text: &str, span: Range<usize>) -> Range<usize> {
    if span.len() < REACH - 8 {
        return span;
    }
    let is_of_secret = |c: char| c.is_ascii_graphic() && !"\"'`\\".contains(c);
    span.start..span.end + run(&text[span.end..], is_of_secret).len()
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

/// The first characters of `text` that all pass `test`.
pub(super) fn run(text: &str, test: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !test(c)).unwrap_or(text.len())]
}
