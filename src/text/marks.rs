//! Where given words stand in a text, in any of their forms.

use super::{Role, Stemmer, is_stop_word, tokenize};

/// Byte ranges, in order and not overlapping.
pub fn spans_of(words: &str, text: &str) -> Vec<[usize; 2]> {
    let (mut stemmer, mut terms) = (Stemmer::new(), foldhash::HashSet::default());
    tokenize(words, |token| {
        let is_wanted = matches!(token.role, Role::Word | Role::Joined | Role::Bigram)
            || token.span.len() == words.len();
        terms.extend(
            (is_wanted && !is_stop_word(token.text)).then(|| stemmer.stem(token.text).to_owned()),
        );
    });
    let mut spans: Vec<[usize; 2]> = Vec::new();
    tokenize(text, |token| {
        let done = spans.last().map_or(0, |[_, end]| *end);
        if token.span.end > done && terms.contains(stemmer.stem(token.text)) {
            spans.push([token.span.start.max(done), token.span.end]);
        }
    });
    spans
}
