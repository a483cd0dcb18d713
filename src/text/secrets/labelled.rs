//! The value that belongs to a label, in a setting, in code or in a sentence.

use std::ops::Range;

use super::names::{Class, Label, Tie, names_another_thing};
use super::shape;
use super::value::{REACH, Value, line_from, line_to, run};
use crate::text::fold::is_unspaced;

/// How many words may stand between a label and its value.
const MAX_WORDS: usize = 8;

/// Words after which a value is stated, in the languages of the labels.
const LINKS: &[&str] = &[
    "is",
    "was",
    "are",
    "be",
    "to",
    "now",
    "still",
    "currently",
    "always",
    "just",
    "remains",
    "becomes",
    "as",
    "equals",
    "ist",
    "lautet",
    "est",
    "es",
    "é",
    "è",
    "är",
    "er",
    "jest",
    "это",
];
const UNSPACED_LINKS: [char; 8] = ['是', '为', '為', 'は', 'が', '는', '은', '성'];

/// Words that begin a qualifier, after which the label is still what is spoken of.
const PREPOSITIONS: &[&str] = &[
    "for", "of", "on", "in", "at", "to", "from", "für", "pour", "de", "du", "del", "para", "do",
    "da", "per", "voor", "для", "от",
];

/// What was passed on the way from a label to a word.
#[derive(Default)]
struct Gap {
    /// A colon, an equals sign, an arrow or the border of a cell.
    has_sign: bool,
    /// An equals sign with no space after it, which prose never has.
    is_tight: bool,
    has_border: bool,
    has_dash: bool,
    has_comma: bool,
    has_bracket: bool,
    line_ends: usize,
}

pub(super) fn value(text: &str, label: &Label) -> Option<Range<usize>> {
    value_after(text, label).or_else(|| value_before(text, label))
}

fn value_after(text: &str, label: &Label) -> Option<Range<usize>> {
    let before = line_to(text, label.span.start);
    let is_flag = text[label.span.clone()].starts_with('-');
    let is_heading = before.starts_with('#') && line_from(text, label.span.end).len() < 32;
    let mut at = label.span.end;
    let mut previous = "";
    // Whether the words so far leave the label as the subject, as "for staging" does.
    let mut is_subject = true;
    let mut is_announced = false;
    for words in 0..=MAX_WORDS {
        let gap = skip_gap(text, &mut at)?;
        let unspaced = run(line_from(text, at), 0, is_unspaced);
        if !unspaced.is_empty() {
            (previous, at) = (unspaced, at + unspaced.len());
            continue;
        }
        if text[at..].starts_with("value=") {
            (previous, at) = ("value", at + "value".len());
            continue;
        }
        let value = Value::at(text, at);
        // What is joined to the label is part of it, as in `user:password@host`.
        if at == label.span.end && !value.is_quoted() && text[label.span.clone()].is_ascii() {
            return None;
        }
        // A setting further on has a name of its own.
        if words > 0 && !gap.has_sign && value.text.trim_end_matches('=').contains('=') {
            return None;
        }
        let rest = line_from(text, value.next);
        let is_last = rest
            .trim_start_matches([' ', '*', ',', ';', '`'])
            .is_empty()
            || rest.trim_start().starts_with(['|', '}', '#'])
            || rest.starts_with("</");
        let is_linked = is_one_of(previous, LINKS) || previous.ends_with(UNSPACED_LINKS);
        let is_setting =
            previous.eq_ignore_ascii_case("value") || previous == "str" || previous == "string";
        let is_direct = words == 0 || is_setting;
        if gap.line_ends > 0 && !gap.has_sign && !is_linked && !is_heading && value.text != "value"
        {
            return None;
        }
        if words == 0 {
            is_subject = gap.has_bracket
                || is_one_of(value.text, PREPOSITIONS)
                || is_one_of(value.text, LINKS);
        }
        is_announced |= gap.has_sign;
        let is_next_key = rest.starts_with(':') || rest.starts_with("**:");
        let tie = if gap.line_ends > 0 {
            if is_last || is_linked {
                Tie::Stated
            } else {
                Tie::Near
            }
        } else if gap.has_sign && (is_direct || is_subject) || is_flag && words == 0 {
            // The next cell of a wide table, or a capitalised word in it, is about something else.
            let is_pair = before.matches('|').count() == 1 && rest.trim() == "|";
            let is_own_cell = is_pair && value.text.starts_with(char::is_lowercase);
            let is_said = is_last
                && !is_participle(value.text)
                && value.text.len() >= 6
                && (is_own_cell || !gap.has_border);
            let is_alone = gap.is_tight || value.is_quoted() || is_said && gap.has_sign;
            if is_alone || shape::is_password(value.text) || shape::is_token(value.text) {
                Tie::Assigned
            } else {
                Tie::Stated
            }
        } else if gap.has_sign || gap.has_dash || is_linked || words == 0 {
            Tie::Stated
        } else {
            Tie::Near
        };
        // Only a sign or a verb can make a secret of a plain word or of a hash.
        let is_said_outright =
            (gap.has_sign || is_linked) && (is_direct || is_subject) && !gap.has_comma;
        let is_doubtful = !shape::is_password(value.text) && !shape::is_token(value.text)
            || shape::is_commit(value.text);
        let is_possible =
            (is_said_outright || is_flag || !is_doubtful) && !(is_next_key && gap.line_ends > 0);
        if let Some(password) =
            second_of_pair(text, label, &value).filter(|_| words == 0 || is_announced || is_linked)
        {
            return Some(password);
        }
        let names_a_user =
            label.class == Class::Login && !(is_direct && shape::is_random(value.text));
        if is_possible && !names_a_user && label.admits(&value, tie) {
            return Some(value.span(text));
        }
        let is_other_setting = gap.is_tight || gap.line_ends > 0 && value.text != "value";
        if is_other_setting || names_another_thing(value.text) && !is_setting {
            return None;
        }
        previous = value.text;
        at = value.next.max(text.ceil_char_boundary(at + 1));
    }
    None
}

/// Moves `at` over spaces, markup and signs to the next word. `None` at the end of the sentence.
fn skip_gap(text: &str, at: &mut usize) -> Option<Gap> {
    let mut gap = Gap::default();
    let limit = *at + REACH;
    while *at < limit {
        let rest = &text[*at..];
        let c = rest.chars().next()?;
        let after = &rest[c.len_utf8()..];
        let is_spaced = after.is_empty() || after.starts_with(char::is_whitespace);
        if rest.starts_with("```") {
            *at += line_from(text, *at).len();
            continue;
        }
        if Value::quoted(text, *at).is_some() {
            break;
        }
        match c {
            '。' | '；' => return None,
            '.' | ';' | '!' | '?' if is_spaced => return None,
            '\n' if gap.line_ends == 3 => return None,
            '\n' => gap.line_ends += 1,
            '=' => {
                gap.has_sign = true;
                gap.is_tight = !is_spaced && !after.starts_with(['>', '=', '`']);
            }
            // The border at the end of a row leads to no value.
            '|' if gap.line_ends > 0 && gap.has_sign => return None,
            ':' if after.starts_with(':') => return None,
            '|' if gap.line_ends == 0 => (gap.has_sign, gap.has_border) = (true, true),
            ':' | '：' | '＝' | '|' | '→' | '>' => gap.has_sign |= gap.line_ends == 0,
            '-' if is_spaced || after.starts_with('>') || text[..*at].ends_with(':') => {
                gap.has_dash = true;
            }
            '—' | '–' => gap.has_dash = true,
            ',' | '，' | '、' => gap.has_comma = true,
            '(' | '（' | '[' if !gap.has_sign => gap.has_bracket = true,
            '"' | '\'' | '`' | '*' | ')' | '）' | ']' | '\\' | '”' | '」' => {}
            '_' if is_spaced || after.starts_with('_') => {}
            _ if c.is_whitespace() => {}
            _ => break,
        }
        *at += c.len_utf8();
    }
    Some(gap)
}

/// The password in "login: admin / X" or "user/password: admin:X", where `first` is the user.
fn second_of_pair(text: &str, label: &Label, first: &Value<'_>) -> Option<Range<usize>> {
    if !matches!(
        label.class,
        Class::Login | Class::Password | Class::Ambiguous
    ) {
        return None;
    }
    let rest = line_from(text, first.next);
    let second = match rest.trim_start().strip_prefix('/') {
        Some(after) => Value::at(text, first.next + rest.len() - after.trim_start().len()),
        None if label.class == Class::Login => {
            let (user, password) = first.text.split_once([':', '/'])?;
            if user.is_empty() || password.contains('/') {
                return None;
            }
            Value {
                text: password,
                start: first.start + user.len() + 1,
                ..*first
            }
        }
        None => return None,
    };
    let is_password = label.class == Class::Login || !label.admits(first, Tie::Stated);
    let is_secret = shape::is_password(second.text)
        && !second.text.contains(' ')
        && !shape::is_commit(second.text)
        && !shape::is_stand_in(second.text);
    (is_password && is_secret).then(|| second.span(text))
}

/// The value in "X is the password" or "use X as the admin token".
fn value_before(text: &str, label: &Label) -> Option<Range<usize>> {
    let line = line_to(text, label.span.start);
    let link = [" is the ", " as the ", " is our ", " is my ", " as ", " ("]
        .iter()
        .find_map(|link| {
            line.rfind(link)
                .filter(|at| line[at + link.len()..].split(' ').count() <= 3)
        })?;
    let word = line[..link].rsplit(' ').next()?.trim_start_matches('*');
    let value = Value::at(text, label.span.start - line.len() + link - word.len());
    let is_telling = shape::is_password(value.text) && !shape::is_commit(value.text);
    let tie = if value.is_quoted() && !line[link..].starts_with(" (") {
        Tie::Stated
    } else {
        Tie::Near
    };
    (is_telling && label.admits(&value, tie)).then(|| value.span(text))
}

fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|other| other.eq_ignore_ascii_case(word))
}

/// "Password: required" and "password: missing" say something of it.
fn is_participle(word: &str) -> bool {
    word.ends_with("ed") || word.ends_with("ing")
}
