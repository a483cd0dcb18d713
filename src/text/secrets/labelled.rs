//! The value that belongs to a label, in a setting, in code or in a sentence.

use std::ops::Range;

use super::names::{Class, Label, Tie, names_another_thing};
use super::shape;
use super::value::{REACH, Value, line_from, line_to, run};
use crate::text::fold::is_unspaced;

/// How many words may stand between a label and its value.
const MAX_WORDS: usize = 12;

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

const MARKUP: [&str; 5] = ["</b>", "</strong>", "<code>", "<b>", "<br>"];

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

/// The secrets that `label` names. A sentence may give several: "changed from X to Y".
pub(super) fn values(text: &str, label: &Label) -> Vec<Range<usize>> {
    let mut found = values_after(text, label);
    if found.is_empty() {
        found.extend(value_before(text, label));
    }
    found
}

/// What has been read of the sentence that follows a label.
#[derive(Default)]
struct Sentence<'a> {
    words: usize,
    previous: &'a str,
    /// Whether the words so far leave the label as the subject, as "for staging" does.
    is_about_label: bool,
    /// Whether a colon or its like has been passed.
    is_announced: bool,
}

impl Sentence<'_> {
    fn follows_link(&self) -> bool {
        is_one_of(self.previous, LINKS) || self.previous.ends_with(UNSPACED_LINKS)
    }

    /// Whether nothing of weight stands between the label and the next word.
    fn is_at_label(&self) -> bool {
        self.words == 0 || is_one_of(self.previous, &["value", "str", "string"])
    }
}

fn values_after(text: &str, label: &Label) -> Vec<Range<usize>> {
    let is_heading = line_to(text, label.span.start).starts_with('#')
        && line_from(text, label.span.end).len() < 32;
    let mut found = Vec::new();
    let mut sentence = Sentence::default();
    let mut at = label.span.end;
    while sentence.words <= MAX_WORDS
        && let Some(gap) = skip_gap(text, &mut at)
    {
        let word = word_at(text, at);
        let leads_to_value = word.text == "value";
        let may_cross_lines = found.is_empty()
            && (gap.has_sign || sentence.follows_link() || is_heading || leads_to_value);
        // What is joined to the label is part of it, as in `user:password@host`.
        let is_joined =
            at == label.span.end && !word.is_quoted() && text[label.span.clone()].is_ascii();
        let is_other_setting = if gap.has_sign {
            sentence.is_announced && !sentence.is_at_label()
        } else {
            sentence.words > 0 && word.text.trim_end_matches('=').contains('=')
        };
        if gap.line_ends > 0 && !may_cross_lines || is_joined || is_other_setting {
            break;
        }
        if sentence.words == 0 {
            sentence.is_about_label = gap.has_bracket
                || is_one_of(word.text, PREPOSITIONS)
                || is_one_of(word.text, LINKS);
        }
        sentence.is_announced |= gap.has_sign;

        let may_be_user = sentence.words == 0
            || sentence.is_announced
            || sentence.follows_link()
            || is_one_of(sentence.previous, &["with", "using"])
                && is_one_of(&text[label.span.clone()], &["login", "log in", "sign in"])
            || word.text.contains('@') && text[word.next..].starts_with(" / ");
        if may_be_user && let Some(password) = second_of_pair(text, label, &word) {
            found.push(password);
            break;
        }
        if tie(text, label, &sentence, &gap, &word).is_some_and(|tie| label.admits(&word, tie)) {
            found.push(word.span(text));
        }
        let is_finished = gap.is_tight || gap.line_ends > 0 && !leads_to_value;
        if is_finished || names_another_thing(word.text) || word.text.len() > REACH / 2 {
            break;
        }
        sentence.words += 1;
        sentence.previous = word.text;
        at = word.next.max(text.ceil_char_boundary(at + 1));
    }
    found
}

/// The next value, or the next run of a script without spaces, or the `value` of `value="X"`.
fn word_at(text: &str, at: usize) -> Value<'_> {
    let word = if text[at..].starts_with("value=") {
        "value"
    } else if text[at..].starts_with(is_unspaced) {
        run(line_from(text, at), 0, is_unspaced)
    } else {
        return Value::at(text, at);
    };
    Value {
        text: word,
        start: at,
        quote: "",
        next: at + word.len(),
    }
}

/// How surely `word` is the label's value, if it can be that at all.
fn tie(
    text: &str,
    label: &Label,
    sentence: &Sentence<'_>,
    gap: &Gap,
    word: &Value<'_>,
) -> Option<Tie> {
    let is_first = sentence.words == 0;
    let is_flag_value = is_first && text[label.span.clone()].starts_with('-');
    let is_subject = sentence.is_at_label() || sentence.is_about_label;
    let is_assigned = gap.has_sign && is_subject || is_flag_value;
    let is_beside = is_first && word.is_quoted() && !gap.has_bracket;
    let is_outright =
        (is_assigned || sentence.follows_link() && is_subject || is_beside) && !gap.has_comma;
    let is_odd = shape::is_password(word.text) || shape::is_token(word.text);
    // Only a sign, a verb or quotes can make a secret of a plain word or of a hash.
    if word.text.starts_with(is_unspaced)
        || !is_outright && (!is_odd || shape::is_commit(word.text))
    {
        return None;
    }
    // After "login", a word on its own is more often the user's name.
    if label.class == Class::Login && !(sentence.is_at_label() && shape::is_random(word.text)) {
        return None;
    }
    let rest = line_from(text, word.next);
    if !is_assigned && rest.trim_start_matches('*').starts_with(':') {
        return None;
    }
    let is_last = rest
        .trim_start_matches([' ', '*', ',', ';', '`'])
        .is_empty()
        || rest.trim_start().starts_with(['|', '}', '#'])
        || rest.starts_with("</");
    if gap.line_ends > 0 {
        let is_stated = is_last || sentence.follows_link();
        return Some(if is_stated { Tie::Stated } else { Tie::Near });
    }
    if is_assigned {
        // The next cell of a wide table, or a capitalised word in it, is about something else.
        let is_own_cell = line_to(text, label.span.start).matches('|').count() == 1
            && rest.trim() == "|"
            && word.text.starts_with(char::is_lowercase);
        let is_all_that_is_said = gap.has_sign
            && is_last
            && word.text.len() >= 6
            && !is_participle(word.text)
            && (is_own_cell || !gap.has_border);
        let is_sure = is_odd || gap.is_tight || word.is_quoted() || is_all_that_is_said;
        return Some(if is_sure { Tie::Assigned } else { Tie::Stated });
    }
    let is_stated = is_first || gap.has_sign || gap.has_dash || sentence.follows_link();
    Some(if is_stated { Tie::Stated } else { Tie::Near })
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
        if let Some(markup) = MARKUP.iter().find(|markup| rest.starts_with(**markup)) {
            *at += markup.len();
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
pub(super) fn second_of_pair(text: &str, label: &Label, first: &Value<'_>) -> Option<Range<usize>> {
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
            // A link begins with a space and has three at most, and two more may follow it.
            let mut spaces = memchr::memrchr_iter(b' ', line.as_bytes()).take(5);
            spaces
                .find(|&at| line[at..].starts_with(link))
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

pub(super) fn is_preposition(word: &str) -> bool {
    is_one_of(word, PREPOSITIONS)
}

fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|other| other.eq_ignore_ascii_case(word))
}

/// "Password: required" and "password: missing" say something of it.
fn is_participle(word: &str) -> bool {
    word.ends_with("ed") || word.ends_with("ing")
}
