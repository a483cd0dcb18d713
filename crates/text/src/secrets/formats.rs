//! Applies the regex of a known format at its cue.

use std::ops::Range;
use std::sync::OnceLock;

use regex::Regex;

use super::cues::SecretCue;
use super::rules::{FRAGMENTS, RULES, RuleForm};
use super::shape::{self, has_digit, is_random, is_stand_in, is_token};
use super::value::{REACH, Secret, line_to, whole};

/// A PGP key with several subkeys fits in this.
const MAX_KEY_BYTES: usize = 64 << 10;

/// Each row's regex, compiled when its cue is first met. Most processes need one or two.
static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];

/// The secrets that belong to `cue`, which stands at `span`.
pub(super) fn secrets(text: &str, span: Range<usize>, cue: &SecretCue) -> Vec<Secret> {
    let Some((pattern, window)) = window(text, span, cue) else {
        return Vec::new();
    };
    let regex = COMPILED[cue.row].get_or_init(|| compile(pattern, cue.rule().form));
    let Some(groups) = regex.captures(&text[window.clone()]) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    let mut user = "";
    for (name, group) in regex.capture_names().zip(groups.iter()) {
        let (Some(name), Some(group)) = (name, group) else {
            continue;
        };
        let quote = usize::from(group.as_str().starts_with(['"', '\'']));
        let span = window.start + group.start() + quote..window.start + group.end() - quote;
        let value = &text[span.clone()];
        // A password that repeats the user's name is a default, as in `guest:guest`.
        if value != user && is_secret(name, value) {
            let is_cut = span.end == window.end;
            let span = if is_cut { whole(text, span) } else { span };
            let kind = cue.rule().kind;
            found.push(Secret { span, kind });
        }
        user = value;
    }
    found
}

/// The row's regex and the text that it reads, unless the cue is only the end of another word.
fn window(text: &str, span: Range<usize>, cue: &SecretCue) -> Option<(&'static str, Range<usize>)> {
    let (before, written) = (&text[..span.start], &text[span.clone()]);
    let starts_word = before.ends_with("\\n")
        || !before.ends_with(|c: char| c.is_ascii_alphanumeric())
        || ends_with_a_colour(before);
    let start = span.start + written.trim_end().len();
    let after = |reach: usize| start..text.floor_char_boundary(start + reach);
    match cue.rule().form {
        RuleForm::Prefix(pattern) if starts_word && written == cue.spelling => {
            Some((pattern, after(2 * REACH)))
        }
        RuleForm::After(pattern) if starts_word || !written.starts_with(char::is_lowercase) => {
            Some((pattern, after(2 * REACH)))
        }
        RuleForm::Below(pattern) => Some((pattern, after(MAX_KEY_BYTES))),
        RuleForm::Before(pattern) => {
            let line = line_to(text, span.start);
            Some((pattern, span.start - line.len()..span.start))
        }
        _ => None,
    }
}

/// As a terminal's `ESC[1;31m` does, however the escape itself is spelled.
fn ends_with_a_colour(text: &str) -> bool {
    let is_of_a_code = |c: char| c.is_ascii_digit() || c == ';';
    (text.strip_suffix('m')).is_some_and(|it| it.trim_end_matches(is_of_a_code).ends_with('['))
}

fn compile(pattern: &str, form: RuleForm) -> Regex {
    let pattern = match form {
        RuleForm::Before(_) => format!("(?:{pattern})$"),
        _ => format!("^(?:{pattern})"),
    };
    Regex::new(&expand(&pattern, FRAGMENTS)).expect("the tests compile each row")
}

/// `pattern` with each fragment in the place of its name.
pub(super) fn expand(pattern: &str, fragments: &[(&str, &str)]) -> String {
    let replace =
        |pattern: String, (name, fragment): &(&str, &str)| pattern.replace(name, fragment);
    fragments.iter().fold(pattern.into(), replace)
}

/// Whether `value` looks as the name of its group demands. A digit only makes a name unique.
fn is_secret(group: &str, value: &str) -> bool {
    let fits = match group.trim_end_matches(char::is_numeric) {
        "key" => {
            let is_prose = !has_digit(value) && !is_random(value) && value.len() < 40;
            return !is_prose && !value.contains("xxxxxxxx");
        }
        "issued" => {
            let is_mixed = has_digit(value) || !value.contains(char::is_lowercase);
            is_random(value) || is_mixed && shape::pieces(value).any(|piece| piece.len() >= 12)
        }
        "token" => value.len() >= 12 && is_token(value),
        "user" => is_token(value) || shape::is_odd(value) && !is_user_name(value),
        "odd" => shape::is_odd(value),
        _ => value.len() >= 4 && !is_port(value),
    };
    fits && !is_stand_in(value)
}

/// A name has its digits, if any, at the end.
fn is_user_name(user: &str) -> bool {
    let is_of_name = |c: char| c.is_ascii_alphabetic() || "-_.@".contains(c);
    let name = user.trim_end_matches(char::is_numeric);
    name.chars().all(is_of_name) || name.contains("%40")
}

/// As in `-p 3306:3306`, and in `http://host:8080/@scope`.
fn is_port(value: &str) -> bool {
    let rest = value.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    rest.starts_with('/') && !value.starts_with('/')
        || rest.starts_with(':') && !rest.contains(char::is_alphabetic)
}
