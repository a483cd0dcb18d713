//! Whether a cue such as `pass` or `key` is part of the name of a secret, and what that admits.

use std::ops::Range;

use super::shape::{self, has_both_cases, has_digit, is_password, is_random, is_token};
use super::value::{Value, line_from, line_to, run};
use crate::text::fold::is_unspaced;

/// After a label, these make it the name of something else: `PASSWORD_FILE`, "token count".
const OTHER_THINGS: &[&str] = &[
    "file",
    "path",
    "dir",
    "name",
    "id",
    "ids",
    "url",
    "uri",
    "endpoint",
    "length",
    "len",
    "count",
    "limit",
    "size",
    "type",
    "policy",
    "hash",
    "hashing",
    "field",
    "prompt",
    "manager",
    "min",
    "max",
    "ttl",
    "expiry",
    "expires",
    "header",
    "prefix",
    "format",
    "ref",
    "arn",
    "address",
    "fingerprint",
    "commit",
    "commits",
    "branch",
    "version",
    "stdin",
    "authentication",
    "encoder",
];

/// Before `key` or `token`, these say that it is no secret.
const NOT_SECRET: &[&str] = &[
    "public",
    "pub",
    "publishable",
    "site",
    "host",
    "cache",
    "primary",
    "foreign",
    "partition",
    "sort",
    "idempotency",
    "object",
    "storage",
    "design",
    "page",
    "cursor",
    "continuation",
    "project",
    "issue",
    "gpg",
    "pgp",
    "ssh",
    "s3",
];

/// Before `key`, these say that it is one.
const SECRET_KEYS: &[&str] = &[
    "api",
    "access",
    "secret",
    "private",
    "license",
    "licence",
    "signing",
    "encryption",
    "master",
    "auth",
    "app",
    "account",
    "service",
    "client",
    "admin",
    "shared",
    "subscription",
    "recovery",
];

/// What a label names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// Anything that a person may have chosen.
    Password,
    /// A word such as `pass`, which names a password only if what follows looks like one.
    Ambiguous,
    /// A user's name and then a password.
    Login,
    /// A few digits.
    Pin,
    /// Something that a machine issued.
    Token,
    /// The word "key", which names many other things too.
    Key,
}

/// How surely the text gives a value to a label.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tie {
    /// Somewhere in the same sentence.
    Near,
    /// Right beside it, or after a word such as "is".
    Stated,
    /// After a colon or an equals sign, with nothing else to be said.
    Assigned,
}

pub(super) struct Label {
    /// The whole word or identifier that holds the cue.
    pub span: Range<usize>,
    pub class: Class,
    /// Whether it is written as `DB_PASS` is.
    is_variable: bool,
}

impl Label {
    pub fn around(text: &str, cue: Range<usize>, class: Class) -> Option<Self> {
        let written = &text[cue.clone()];
        let (before, after) = (line_to(text, cue.start), line_from(text, cue.end));
        if !written.is_ascii() {
            // An ending may follow: "пароля".
            let ending = run(after, 0, |c| {
                c.is_alphabetic() && !c.is_ascii() && !is_unspaced(c)
            });
            return Some(Self {
                span: cue.start..cue.end + ending.len(),
                class,
                is_variable: false,
            });
        }
        let is_upper = !written.contains(char::is_lowercase);
        let continues = |c: char| c.is_ascii_lowercase() || is_upper && c.is_ascii_uppercase();
        let after = after
            .strip_prefix(['s', 'S'])
            .filter(|rest| !rest.starts_with(continues))
            .unwrap_or(after);
        let is_plural = after.len() < line_from(text, cue.end).len();
        let is_vague = matches!(class, Class::Key | Class::Ambiguous | Class::Pin);
        if after.starts_with(continues)
            || is_plural && is_vague && !is_upper && last_word(before) != "api"
        {
            return None;
        }
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        let head = &before[before.trim_end_matches(is_name).len()..];
        let tail = run(after, 0, is_name);
        let previous = last_word(before);
        // A short cue is also the end of other words: "bypass", "monkey", "spin".
        let is_inside_word = match before.chars().next_back() {
            Some(_) if written.starts_with('&') => false,
            Some(c) if written.starts_with(char::is_uppercase) => c.is_ascii_uppercase(),
            Some(c) => c.is_ascii_alphanumeric(),
            None => false,
        };
        let is_secret_key = SECRET_KEYS.contains(&&*previous);
        let is_compound = is_secret_key || ["db", "ssh", "root", "user"].contains(&&*previous);
        if is_inside_word && written.len() <= 4 && !is_compound {
            return None;
        }
        let is_issued = matches!(class, Class::Token | Class::Key);
        if words(tail).any(|word| names_another_thing(&word))
            || is_issued && NOT_SECRET.contains(&&*previous)
            || before.ends_with(['$', '/']) && written.eq_ignore_ascii_case("pwd")
        {
            return None;
        }
        let is_variable = is_upper && (head.len() > 1 || tail.starts_with('_'));
        // "Pass-1" is a step, and "PASS:" the result of a test.
        let is_other_pass = !tail.is_empty() || is_upper && after.starts_with(':');
        let class = match class {
            Class::Ambiguous if is_other_pass && !is_variable => return None,
            Class::Key if is_secret_key || is_variable => Class::Token,
            Class::Ambiguous if is_variable || is_compound && !before.ends_with(' ') => {
                Class::Password
            }
            class => class,
        };
        let end = cue.end + usize::from(is_plural) + tail.len();
        Some(Self {
            span: cue.start - head.len()..end,
            class,
            is_variable,
        })
    }

    /// Whether `value`, so tied to this label, is a secret. A looser tie needs a stranger value.
    pub fn admits(&self, value: &Value<'_>, tie: Tie) -> bool {
        let (text, length) = (value.text, value.text.chars().count());
        // Most words that follow a label are plain ones, and this is the quick way out for them.
        let is_plain_word = !value.is_quoted() && text.bytes().all(|b| b.is_ascii_lowercase());
        if length < 4 || is_plain_word && tie != Tie::Assigned {
            return false;
        }
        let is_one_word = !text.contains(' ');
        let is_strange = has_digit(text) && has_both_cases(text) && is_random(text) && is_one_word;
        let is_number = text.bytes().all(|byte| byte.is_ascii_digit());
        let has_sign = text.contains(['!', '#', '$', '%', '&', '@', '^']);
        let is_chosen = is_password(text) && is_one_word;
        let is_strong = is_chosen && has_digit(text) && (has_sign || has_both_cases(text));
        let fits = match (self.class, tie) {
            (Class::Pin, Tie::Near) => false,
            (Class::Pin, _) => is_number && length <= 8 && (self.is_variable || !is_year(text)),
            (Class::Password, Tie::Assigned) => is_one_word || value.quote != "`",
            (Class::Password, Tie::Stated) => {
                let is_plain = text
                    .chars()
                    .all(|c| c.is_lowercase() || c == '-' || c == ' ');
                let is_phrase = is_plain && length >= 6 && (is_one_word || length >= 20);
                let is_joined_words =
                    value.quote != "`" && length >= 16 && shape::joined_words(text) >= 3;
                is_chosen
                    || is_joined_words
                    || is_number && length >= 6
                    || value.is_quoted() && is_phrase
            }
            (Class::Password, Tie::Near) => is_strange || is_strong && has_sign,
            (Class::Ambiguous | Class::Login, Tie::Near) => false,
            (Class::Ambiguous | Class::Login, Tie::Stated) => is_strange || is_strong && has_sign,
            (Class::Ambiguous | Class::Login, Tie::Assigned) => {
                let is_name = text.contains(['_', '(', '[']) && !is_strong;
                is_chosen && !is_name && !shape::is_commit(text)
            }
            (Class::Token, Tie::Assigned) => {
                let is_unbroken =
                    (8..=32).contains(&length) && shape::longest_piece(text) == length;
                let is_literal = value.is_quoted()
                    && value.quote != "`"
                    && length >= 20
                    && text.bytes().all(|byte| byte.is_ascii_lowercase());
                is_token(text) || is_strong && length >= 8 || is_unbroken && is_chosen || is_literal
            }
            (Class::Token, Tie::Stated) => {
                is_token(text) && length >= 12 || is_strange || is_strong && has_sign
            }
            (Class::Key, Tie::Assigned | Tie::Stated) => {
                is_token(text)
                    && length >= 32
                    && !shape::is_commit(text)
                    && !text.contains(['-', '/', ':'])
                    || is_strange && length >= 16
                    || is_strange
                        && shape::longest_piece(text) >= 12
                        && shape::has_scattered_digits(text)
            }
            (Class::Token | Class::Key, Tie::Near) => {
                is_strange && length >= 20 && !text.contains('/')
            }
        };
        fits && !shape::is_stand_in(text)
    }
}

fn is_year(number: &str) -> bool {
    number.len() == 4 && number.starts_with("20")
}

pub(super) fn names_another_thing(word: &str) -> bool {
    let word = word.rsplit('_').next().unwrap_or(word);
    OTHER_THINGS
        .iter()
        .any(|thing| thing.eq_ignore_ascii_case(word))
}

/// The words of an identifier in any case style, in lower case.
fn words(identifier: &str) -> impl Iterator<Item = String> {
    let is_same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    identifier
        .as_bytes()
        .chunk_by(is_same_word)
        .map(|word| String::from_utf8_lossy(word).to_ascii_lowercase())
}

fn last_word(before: &str) -> String {
    let before = before.strip_suffix([' ', '_', '-', '.']).unwrap_or(before);
    let start = before
        .trim_end_matches(|c: char| c.is_ascii_alphanumeric())
        .len();
    words(&before[start..]).last().unwrap_or_default()
}
