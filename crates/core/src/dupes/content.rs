//! The words of a text that say what it is about.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use whydex_text::negation::Clause;
use whydex_text::{TokenRole, is_stop_word, stem, tokenize};

/// Calls `visit` with each content word of `text`, folded, and its place.
pub(super) fn content_words(text: &str, mut visit: impl FnMut(&str, Range<usize>)) {
    tokenize(text, |token| {
        if matches!(token.role, TokenRole::Word | TokenRole::Bigram) && !is_stop_word(token.text) {
            visit(token.text, token.span);
        }
    });
}

/// The same for one clause of `text`, without cues such as "always" and "never". What is left is the
/// same for a rule and its opposite.
pub(super) fn subject_words(
    text: &str,
    clause: &Clause,
    mut visit: impl FnMut(&str, Range<usize>),
) {
    let offset = clause.span.start;
    content_words(&text[clause.span.clone()], |word, span| {
        let span = offset + span.start..offset + span.end;
        if !clause.is_cue(&span) {
            visit(word, span);
        }
    });
}

/// At most the first `bytes` of `text`.
pub(super) fn start_of(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Words that most of `quotes` have, as the first of them spells each.
pub(super) fn shared_words<'a>(quotes: impl Iterator<Item = &'a str>) -> Vec<String> {
    const QUOTES_READ: usize = 8;
    const WORDS_SHOWN: usize = 8;
    let quotes: Vec<&str> = quotes.take(QUOTES_READ).collect();
    let mut holders = HashMap::<String, HashSet<usize>>::default();
    let mut spellings = Vec::new();
    for (nth, quote) in quotes.iter().enumerate() {
        content_words(quote, |word, span| {
            let stem = stem(word).into_owned();
            if !holders.contains_key(&stem) {
                spellings.push((stem.clone(), &quote[span]));
            }
            holders.entry(stem).or_default().insert(nth);
        });
    }
    spellings
        .into_iter()
        .filter(|(stem, _)| holders[stem].len() * 2 > quotes.len())
        .take(WORDS_SHOWN)
        .map(|(_, spelling)| spelling.to_lowercase())
        .collect()
}
