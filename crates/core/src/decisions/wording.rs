//! Finds the words in which a note itself states a choice or a standing rule.
//!
//! Claude gives a "Why" to every project note, also to a fact, a report or an idea. Only its words
//! tell a decision from those.

use super::decision::quotation;
use whydex_text::sentences::sentences;
use whydex_text::{Document, Folded, lexicon, words};

const CLAUSE_ENDS: [char; 8] = [',', ';', ':', '—', '–', '，', '；', '：'];
/// A description with one of these, or with a digit, is a heading or a log more often than a sentence.
const SIGNS_OF_SHORTHAND: [char; 9] = [':', '：', '—', '–', '(', '（', '/', '+', '='];
/// In a longer run of text, such as a list, a telling word is seldom about the whole.
const MAX_SENTENCE_CHARS: usize = 200;

/// A quotation that has such words, and names their subject.
pub(super) fn stated_decision(note: &Document) -> Option<String> {
    let description = quotation(note.description.as_deref().unwrap_or_default());
    if sentences(&description).into_iter().any(settles) {
        return Some(description);
    }
    let opening = quotation(note.statement().unwrap_or_default());
    match sentences(&opening)[..] {
        [first, ..] if is_short(first) && settles(first) => return Some(first.trim().to_owned()),
        // "We decided against it" needs the sentence before it.
        [first, second, ..] if is_short(second) && has("decided", second) && settles(second) => {
            return Some(format!("{first}{}", second.trim()));
        }
        _ => {}
    }
    // Nearly every note ends in advice, which counts only as the rule behind a plain sentence.
    let advice = quotation(note.how_to_apply().filter(|_| is_plain(&description))?);
    let stands_alone = |it: &&str| is_short(it) && !has("pointing", it);
    let rule = (sentences(&advice).into_iter().filter(stands_alone)).find(|it| gives_a_rule(it))?;
    Some(format!("{description} … {}", rule.trim()))
}

/// Whether it is a title such as "How jobs run".
pub(super) fn only_names_a_subject(description: &str) -> bool {
    opens_with("asking-what", description) || opens_with("asking-why", description)
}

fn is_plain(description: &str) -> bool {
    !description.is_empty()
        && !only_names_a_subject(description)
        && !description.contains(|c: char| c.is_numeric() || SIGNS_OF_SHORTHAND.contains(&c))
}

fn is_short(sentence: &str) -> bool {
    sentence.chars().count() <= MAX_SENTENCE_CHARS
}

fn settles(sentence: &str) -> bool {
    tells_of_a_choice(sentence) || gives_a_rule(sentence)
}

fn tells_of_a_choice(sentence: &str) -> bool {
    let says = |list| has(list, sentence);
    is_whole(sentence)
        && !says("tentative")
        && (says("decided") || says("deliberate") || says("using") && says("alternative"))
}

/// "It never runs" may be a rule, but "it was never run" and "it would never run" are none.
fn gives_a_rule(sentence: &str) -> bool {
    let is_a_rule = |clause: &str| {
        (opens_with("standing-order", clause) || has("standing-rule", clause))
            && !has("past-verb", clause)
            && !has("tentative", clause)
    };
    is_whole(sentence) && sentence.split(CLAUSE_ENDS).any(is_a_rule)
}

/// A question settles nothing, and what a colon leads up to is not in the quotation.
fn is_whole(sentence: &str) -> bool {
    let text = sentence.trim_end_matches(['*', ' ']);
    !text.ends_with([':', '：', '?', '？'])
}

fn has(list: &str, text: &str) -> bool {
    lexicon::list(list).any_is_in(&Folded::new(text))
}

fn opens_with(list: &str, text: &str) -> bool {
    lexicon::list(list).strip_from(&words(text)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_settles_something_only_in_words_of_choosing_or_ordering() {
        for sentence in [
            "We ruled out Kafka.",
            "The cache is deliberately small.",
            "Tests use SQLite instead of Postgres.",
            "The bot reads every diff; keep them small.",
            "When you add a table, don't index it.",
            "Addresses never leave the schema.",
            "金额必须用整数。",
        ] {
            assert!(settles(sentence), "{sentence}");
        }
        for sentence in [
            "The parser rejects tabs.",
            "It returns null instead of an error.",
            "Add a cap on retries.",
            "The job was never run.",
            "A small order would never reach the limit.",
            "We have not decided on a queue.",
            "Have we decided on a queue?",
            "**We agreed on these:**",
        ] {
            assert!(!settles(sentence), "{sentence}");
        }
    }
}
