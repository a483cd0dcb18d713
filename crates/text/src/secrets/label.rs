//! Whether a cue such as `pass` or `key` is part of the name of a secret, and of what class.

use std::ops::Range;

use super::value::{line_from, line_to, run};
use super::words::{NOT_SECRET, ORDINALS, OTHER_THINGS, OWNERS, SECRET_KEYS};
use crate::fold::is_unspaced;

/// What a label names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// Anything that a person may have chosen.
    Password,
    /// A few digits.
    Pin,
    /// Something that a machine issued.
    Token,
    /// A word such as `pass`, which names a password only if what follows looks like one.
    Vague,
    /// The word "key", which names many other things too.
    Key,
    /// A user's name, which a password may follow.
    Login,
}

pub(super) struct SecretLabel<'a> {
    /// The whole word or identifier that holds the cue.
    pub name: &'a str,
    /// Where the name ends in the text.
    pub end: usize,
    pub class: Class,
    /// The line up to the name.
    pub before: &'a str,
    /// The rest of the line.
    pub after: &'a str,
}

impl<'a> SecretLabel<'a> {
    pub fn around(text: &'a str, cue: Range<usize>, class: Class) -> Option<Self> {
        let written = &text[cue.clone()];
        // Most cues are only the start of a word, as in "path" and "keyboard".
        if written.is_ascii()
            && text[cue.end..].starts_with(|c: char| c.is_ascii_lowercase() && c != 's')
        {
            return None;
        }
        let (before, after) = (line_to(text, cue.start), line_from(text, cue.end));
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        let (head, tail, class) = if written.is_ascii() {
            let head = &before[before.trim_end_matches(is_name).len()..];
            let tail = run(after, is_name);
            let previous = last_word(before);
            if !is_word(before, written, tail, previous, class) {
                return None;
            }
            (head, tail, refine(class, [head, written, tail], previous)?)
        } else {
            // An ending may follow: "паролем".
            let is_ending = |c: char| c.is_alphabetic() && !c.is_ascii() && !is_unspaced(c);
            ("", run(after, is_ending), class)
        };
        let (start, end) = (cue.start - head.len(), cue.end + tail.len());
        let label = Self {
            name: &text[start..end],
            end,
            class,
            before: &before[..before.len() - head.len()],
            after: &after[tail.len()..],
        };
        let is_test_result = label.name == "PASS" && label.after.starts_with(':');
        let is_folder = written.eq_ignore_ascii_case("pwd") && before.ends_with(['$', '/']);
        (!is_test_result && !is_folder).then_some(label)
    }
}

/// Whether the cue is a word of its own, and not a part of "bypass", "monkey" or "keyboard".
fn is_word(before: &str, cue: &str, tail: &str, previous: &str, class: Class) -> bool {
    let is_upper = !cue.contains(char::is_lowercase);
    let continues = |c: char| c.is_ascii_lowercase() || is_upper && c.is_ascii_uppercase();
    let is_short = cue.len() <= 4 && !cue.starts_with('&');
    // "Keys" and "pins" are seldom secrets.
    let may_be_plural = !is_short
        || is_upper
        || matches!(class, Class::Password | Class::Token | Class::Login)
        || previous.eq_ignore_ascii_case("api");
    let rest = match tail.strip_prefix(['s', 'S']) {
        Some(rest) if may_be_plural => rest,
        _ => tail,
    };
    let is_inside_word = if cue.starts_with(char::is_uppercase) {
        before.ends_with(|c: char| c.is_ascii_uppercase())
    } else {
        before.ends_with(|c: char| c.is_ascii_alphanumeric())
    };
    let ends_other_word = is_short && is_inside_word && !is_owner(previous);
    !rest.starts_with(continues) && !ends_other_word
}

/// The class that the words around a cue give it, or `None` if they make it name no secret.
fn refine(class: Class, [head, cue, tail]: [&str; 3], previous: &str) -> Option<Class> {
    if words(tail).any(|word| OTHER_THINGS.has(word)) {
        return None;
    }
    let is_variable =
        !cue.contains(char::is_lowercase) && (head.len() > 1 || tail.starts_with('_'));
    let is_pass = cue.eq_ignore_ascii_case("pass");
    match class {
        Class::Token | Class::Key if NOT_SECRET.has(previous) => None,
        Class::Key if is_variable || SECRET_KEYS.has(previous) => Some(Class::Token),
        Class::Vague if is_pass && is_variable => Some(Class::Password),
        // "Pass-1" and "first pass" are steps.
        Class::Vague if is_pass && (!tail.is_empty() || ORDINALS.has(previous)) => None,
        Class::Vague if is_pass && !head.is_empty() && is_owner(previous) => Some(Class::Password),
        class => Some(class),
    }
}

fn is_owner(word: &str) -> bool {
    SECRET_KEYS.has(word) || OWNERS.has(word)
}

pub(super) fn names_another_thing(word: &str) -> bool {
    let last = word.bytes().rposition(|byte| byte == b'_');
    OTHER_THINGS.has(&word[last.map_or(0, |at| at + 1)..])
}

/// The words of an ASCII identifier in any case style.
fn words(identifier: &str) -> impl DoubleEndedIterator<Item = &str> {
    let is_same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    let words = identifier.as_bytes().chunk_by(is_same_word);
    words.map(|word| str::from_utf8(word).unwrap_or_default())
}

fn last_word(before: &str) -> &str {
    let before = before.strip_suffix([' ', '_', '-', '.']).unwrap_or(before);
    words(before).next_back().unwrap_or_default()
}
