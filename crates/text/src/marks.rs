//! The one highlighter: where given words stand in a text, in any of their forms.

use foldhash::HashSet;

use super::literal::Literal;
use super::stem::Stemmer;
use super::stop_words::StopWords;
use super::tokens::{TokenRole, tokenize};

/// The byte ranges of the wanted terms and of the phrases: in order, and neither touching nor
/// overlapping.
pub fn highlight(
    text: &str,
    is_wanted: impl Fn(&str) -> bool,
    phrases: &[Literal],
) -> Vec<[usize; 2]> {
    let mut stemmer = Stemmer::new();
    let mut spans = Vec::new();
    tokenize(text, |token| {
        if is_wanted(stemmer.stem(token.text)) {
            spans.push([token.span.start, token.span.end]);
        }
    });
    let lower_case = text.to_ascii_lowercase();
    for phrase in phrases {
        let found = lower_case.match_indices(phrase.as_str());
        spans.extend(found.map(|(start, phrase)| [start, start + phrase.len()]));
    }
    spans.sort_unstable();
    let mut merged: Vec<[usize; 2]> = Vec::new();
    for [start, end] in spans {
        match merged.last_mut() {
            Some([_, last_end]) if start <= *last_end => *last_end = end.max(*last_end),
            _ => merged.push([start, end]),
        }
    }
    merged
}

/// Highlights `words` as they were typed, for a caller that has no ranked query at hand.
pub fn spans_of(words: &str, text: &str) -> Vec<[usize; 2]> {
    let (mut stemmer, stop_words) = (Stemmer::new(), StopWords::of(words));
    let mut terms = HashSet::default();
    tokenize(words, |token| {
        let is_whole = matches!(
            token.role,
            TokenRole::Word | TokenRole::Joined | TokenRole::Bigram
        ) || token.span.len() == words.len();
        if is_whole && !stop_words.contains(token.text) {
            terms.insert(stemmer.stem(token.text).to_owned());
        }
    });
    highlight(text, |term| terms.contains(term), &[])
}
