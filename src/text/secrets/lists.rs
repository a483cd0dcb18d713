//! The items of a list whose heading, lead-in or parent item is the label of a secret.

use std::ops::Range;

use super::labelled::{is_preposition, second_of_pair};
use super::names::{Class, Label, Tie, names_another_thing};
use super::shape;
use super::value::{REACH, Value, line_from, line_to};

/// How much of a list is read. It keeps the work for each cue constant.
const MAX_LINES: usize = 200;
/// How much may follow a label on its line.
const MAX_QUALIFIER: usize = 48;
const SEPARATORS: [&str; 7] = [": ", ":** ", "：", " = ", " - ", " — ", " → "];
/// An item so named gives what goes with a secret.
const COMPANIONS: [&str; 12] = [
    "user",
    "username",
    "login",
    "email",
    "host",
    "server",
    "port",
    "region",
    "account",
    "tenant",
    "bucket",
    "algorithm",
];

/// The secrets in the list below `label`.
pub(super) fn items(text: &str, label: &Label) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let (before, after) = (
        line_to(text, label.span.start),
        line_from(text, label.span.end),
    );
    let rest = after.trim_matches([' ', '*', '_', '\r']);
    let qualifier = rest.trim_end_matches([':', '：', '*']).trim_start();
    let is_subject =
        qualifier.starts_with('(') || qualifier.split(' ').next().is_some_and(is_preposition);
    if after.len() > MAX_QUALIFIER || !(qualifier.is_empty() || is_subject) {
        return found;
    }
    let parent = item(before).map(|(indent, _)| indent);
    let is_lead = parent.is_some()
        || before.len() < REACH / 2 && (before.starts_with('#') || ends_as_lead(after));
    let mut start = label.span.end + after.len();
    if !is_lead {
        return found;
    }
    for whole in text[start..].split_inclusive('\n').take(MAX_LINES) {
        let (at, line) = (start, line_from(text, start));
        start += whole.len();
        if line.trim().is_empty() {
            continue;
        }
        let listed = item(line);
        let (indent, content) = listed.unwrap_or((0, line));
        // A list ends where another may begin, so that no line is read for many labels.
        let is_next_lead = line.starts_with('#') || listed.is_none() && ends_as_lead(line);
        if parent.is_some_and(|parent| indent <= parent) || is_next_lead {
            break;
        }
        let content_at = at + line.len() - content.len();
        match secret_in(text, content_at, label) {
            Some(secret) => found.push(secret),
            // Lines without bullets are a list only as long as each gives a secret.
            None if listed.is_none() => break,
            None => {}
        }
    }
    found
}

fn ends_as_lead(line: &str) -> bool {
    line.trim_end().ends_with([':', '：', '*'])
}

/// The indent of a list's item, and what follows its bullet or number.
fn item(line: &str) -> Option<(usize, &str)> {
    let marked = line.trim_start_matches([' ', '\t', '>']);
    let unnumbered = marked.trim_start_matches(|c: char| c.is_ascii_digit());
    let content = if unnumbered.len() < marked.len() {
        unnumbered.strip_prefix(['.', ')'])
    } else {
        marked.strip_prefix(['-', '*', '+', '•'])
    };
    Some((line.len() - marked.len(), content?.strip_prefix(' ')?))
}

/// The secret in `X`, `name: X`, `user / X` or `name: user / X`.
fn secret_in(text: &str, at: usize, label: &Label) -> Option<Range<usize>> {
    let line = line_from(text, at);
    let value_at = |offset: usize| {
        let content = line[offset..].trim_start_matches([' ', '*']);
        Value::at(text, at + line.len() - content.len())
    };
    let separators = SEPARATORS
        .iter()
        .filter_map(|sign| Some((line.find(sign)?, sign.len())));
    let named = separators
        .min()
        .map(|(end, length)| (&line[..end], value_at(end + length)));
    let written = text[label.span.clone()].to_ascii_lowercase();
    // What is listed under "users" or "accounts" is more often a name or an id.
    let takes_lone_values = label.class != Class::Login || written.contains("cred");
    std::iter::once(("", value_at(0)))
        .chain(named)
        .find_map(|(name, value)| {
            let last_word = name.trim_matches(['*', '`', ' ']).rsplit(' ').next()?;
            if names_another_thing(last_word) {
                return None;
            }
            let rest = line_from(text, value.next).trim_start_matches(['*', ' ', '\r']);
            // Without spaces, a slash in a list is that of a path or of two alternatives.
            if rest.starts_with('/') || value.text.contains('@') {
                let password = second_of_pair(text, label, &value);
                if password.is_some() {
                    return password;
                }
            }
            let is_all = rest.is_empty()
                || rest == "."
                || rest.starts_with(['(', '#', '—', ','])
                || rest.starts_with("- ");
            let is_odd = shape::is_password(value.text) || shape::is_token(value.text);
            let is_secret = takes_lone_values
                && is_all
                && is_odd
                && !shape::is_commit(value.text)
                && !COMPANIONS
                    .iter()
                    .any(|it| it.eq_ignore_ascii_case(last_word))
                && label.admits(&value, Tie::Stated);
            is_secret.then(|| value.span(text))
        })
}
