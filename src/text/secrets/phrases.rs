//! A password of several words without quotes, which only its words tell from a remark.

use std::ops::Range;

use super::names::{Class, Label, names_another_thing};
use super::shape::{has_digit, is_stand_in, is_technical};
use super::value::line_from;

/// The words of a wallet's seed, which may be any at all.
const SEED_WORDS: usize = 12;

/// A sentence about a password can hardly do without one of these.
#[rustfmt::skip]
const PROSE: &[&str] = &[
    "a", "an", "the", "and", "or", "but", "not", "no", "in", "on", "at", "of", "to", "for", "from",
    "with", "without", "by", "via", "as", "per", "if", "when", "after", "before", "during", "is",
    "are", "was", "be", "has", "have", "must", "should", "can", "it", "its", "this", "that", "we",
    "you", "they", "see", "ask", "use", "uses", "set", "check", "run", "needs", "never", "always",
    "only", "every", "each", "any", "all", "least", "minimum", "maximum", "characters", "chars",
    "digits", "letters", "words", "days", "der", "die", "das", "im", "ist", "und", "siehe", "le",
    "la", "les", "de", "dans", "voir", "el", "en", "ver", "em",
];

/// The phrase that a colon or an equals sign gives to `label`, up to the end of its line.
pub(super) fn assigned(text: &str, label: &Label) -> Option<Range<usize>> {
    if label.class != Class::Password {
        return None;
    }
    let line = line_from(text, label.span.end);
    let given = line
        .trim_start_matches(['*', ' '])
        .strip_prefix([':', '='])?;
    let given = given.trim_start_matches(['*', ' ']);
    let ends = [" (", " #", " |", " — ", " - ", ", ", ". ", "; ", "`"];
    let end = ends.iter().filter_map(|end| given.find(end)).min();
    let phrase = given[..end.unwrap_or(given.len())].trim_end_matches([' ', '*', '.', '\r']);
    let words: Vec<&str> = phrase.split(' ').collect();
    let is_plain = |word: &&str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_alphabetic());
    let is_decorated = |word: &&str| {
        word.starts_with(|c: char| c.is_uppercase() || c.is_ascii_digit())
            && word
                .chars()
                .all(|c| c.is_alphanumeric() || "!?#$%&@".contains(c))
    };
    let is_called_phrase = text[label.span.clone()]
        .to_ascii_lowercase()
        .contains("phrase");
    let least = if is_called_phrase { 3 } else { 4 };
    let is_of_words = words.len() >= least && words.iter().all(is_plain);
    let is_made_up = words.len() >= 2
        && phrase.starts_with(char::is_uppercase)
        && (has_digit(phrase) || phrase.ends_with('!') && phrase.contains(char::is_lowercase))
        && words.iter().all(is_decorated);
    if !is_of_words && !is_made_up {
        return None;
    }
    let is_of_prose = |word: &&str| {
        PROSE.iter().any(|prose| prose.eq_ignore_ascii_case(word))
            || names_another_thing(word)
            || is_technical(word)
    };
    // A remark often opens with what is said of the password: "rotated", "same".
    let is_remark = words[0].ends_with("ed")
        || words[0].ends_with("ly")
        || is_stand_in(words[0]) && !words[0].eq_ignore_ascii_case("correct")
        || words.iter().any(is_of_prose);
    let is_seed =
        is_called_phrase && is_of_words && words.len() >= SEED_WORDS && !words.contains(&"the");
    let start = label.span.end + line.len() - given.len();
    (is_seed || !is_remark).then(|| start..start + phrase.len())
}
