//! The candidates in the reply to a request for a secret, in the same text or in the next message.

use super::cues;
use super::label::{Class, SecretLabel, names_another_thing};
use super::rules::RuleForm;
use super::score::{Tie, ValueCandidate};
use super::sentence::pair;
use super::shape::{self, is_odd};
use super::value::{Value, line_from, run};
use super::words::{ASKING, GRAMMAR, LEAD_INS, PREPOSITIONS, WORK};
use crate::fold::is_unspaced;

/// How much of a message's end may hold the request that the next message answers.
const QUESTION_BYTES: usize = 400;
/// How many words of a reply are read.
const MAX_WORDS: usize = 24;
/// As in "> **Assistant:**".
const MAX_SPEAKER_BYTES: usize = 20;
const SENTENCE_ENDS: [&str; 7] = [". ", "! ", "?", "。", "！", "？", "؟"];

/// What the end of `message` asks for: its class, the tie of a reply that gives it, and its kind.
pub(super) fn requests(message: &str) -> Vec<(Class, Tie, &'static str)> {
    let message = message.trim_end();
    let end = &message[message.ceil_char_boundary(message.len().saturating_sub(QUESTION_BYTES))..];
    let requests = cues::find(end).into_iter().filter_map(|(span, cue)| {
        let RuleForm::Label(class) = cue.rule().form else {
            return None;
        };
        let label = SecretLabel::around(end, span, class)?;
        // As in "[sudo] password for bob:".
        let rest = end[label.end..].trim_matches('*');
        let is_prompt = rest == ":" || rest.starts_with(" for ") && rest.ends_with(':');
        let tie = is_prompt
            .then_some(Tie::Assigned)
            .or_else(|| asks(&label))?;
        let is_asked = tie > Tie::Near
            || end.ends_with('?')
            || label.class == Class::Password && label.before.ends_with(' ');
        is_asked.then_some((label.class, tie, cue.rule().kind))
    });
    requests.collect()
}

/// The candidates after a question's mark, and on the line that follows it.
pub(super) fn candidates<'a>(text: &'a str, label: &SecretLabel<'_>) -> Vec<ValueCandidate<'a>> {
    let line_end = label.end + label.after.len();
    // These are the first bytes of the two question marks.
    let mut starts = memchr::memchr2_iter(b'?', 0xef, label.after.as_bytes());
    let mark = starts.find(|&at| label.after[at..].starts_with(['?', '？']));
    let below = text.get(line_end..).unwrap_or_default().trim_start();
    if mark.is_none()
        && !below
            .bytes()
            .take(MAX_SPEAKER_BYTES)
            .any(|byte| byte == b':')
    {
        return Vec::new();
    }
    let next = Value::next(text, line_end);
    let is_answered =
        next.is_some_and(|it| text[it.end..].starts_with(':') && LEAD_INS.has(it.text));
    // Without a question mark or a speaker, "Enter the password" is a step of a manual.
    if (is_answered || mark.is_some())
        && let Some(tie) = asks(label)
    {
        let end = next.map_or(line_end, |it| it.start + line_from(text, it.start).len());
        let mut found = answer(&text[..end], line_end, label.class, tie);
        let after_mark = mark.map_or(line_end, |at| label.end + at);
        found.extend(answer(&text[..line_end], after_mark, label.class, tie));
        return found;
    }
    Vec::new()
}

/// Whether the label's sentence asks for the secret outright, asks about it, or only mentions it.
fn asks(label: &SecretLabel<'_>) -> Option<Tie> {
    let starts = SENTENCE_ENDS
        .iter()
        .filter_map(|end| label.before.rfind(end));
    let before = &label.before[starts.max().unwrap_or(0)..];
    let ends = SENTENCE_ENDS.iter().filter_map(|end| label.after.find(end));
    let (after, ending) = label
        .after
        .split_at(ends.min().unwrap_or(label.after.len()));
    // In "a password reset page", the password is not what is spoken of.
    let next = run(after.trim_start(), |c| {
        c.is_alphanumeric() && !is_unspaced(c)
    });
    let is_subject = next.is_empty()
        || !label.name.is_ascii()
        || [&GRAMMAR, &PREPOSITIONS, &LEAD_INS, &ASKING]
            .iter()
            .any(|list| list.has(next));
    if !is_subject || names_another_thing(next) {
        return None;
    }
    let is_question = ending.starts_with(['?', '？', '؟']);
    let words = before
        .rsplit(|c: char| !c.is_alphanumeric())
        .filter(|it| !it.is_empty());
    let mut nearest = words
        .clone()
        .take(6)
        .take_while(|it| !matches!(*it, "about" | "to" | "if"));
    let is_there = |word: &&str| {
        word.starts_with(is_unspaced) && (before.contains(word) || after.contains(word))
    };
    let is_request = |word: &str| ASKING.has(word) && (is_question || word != "have");
    let is_outright = nearest.any(is_request)
        || is_question && words.count() <= 1
        || !label.name.is_ascii() && ASKING.words().iter().any(is_there);
    Some(match (is_outright, is_question) {
        (true, _) => Tie::Assigned,
        (false, true) => Tie::Beside,
        (false, false) => Tie::Near,
    })
}

/// The first words of the reply at `at`. The one after "sure, it's" has the request's own tie.
pub(super) fn answer(
    text: &str,
    mut at: usize,
    class: Class,
    asked: Tie,
) -> Vec<ValueCandidate<'_>> {
    let mut found = Vec::from_iter(passphrase(text, at, asked));
    let (mut previous, mut is_opening) = ("", true);
    for _ in 0..MAX_WORDS {
        let Some(value) = Value::next(text, at) else {
            break;
        };
        let is_alone = !line_from(text, value.end).contains(char::is_alphanumeric);
        let is_announced = text[at..value.start].contains([':', '='])
            || matches!(previous, "is" | "s" | "use" | "try");
        let tie = if is_opening && (is_alone || value.is_quoted() || is_odd(value.text)) {
            asked
        } else if is_announced || is_alone && asked == Tie::Assigned {
            asked.min(Tie::Beside)
        } else {
            Tie::Near
        };
        let is_lead_in = LEAD_INS.has(value.text) || value.text.starts_with(is_unspaced);
        if is_opening && let Some(password) = pair(text, class, value) {
            found.push(password);
        } else if !is_lead_in && class != Class::Login && !is_about_work(value.text) {
            found.push(ValueCandidate { tie, value });
        }
        (previous, is_opening) = (value.text, is_opening && is_lead_in);
        at = value.end.max(text.ceil_char_boundary(value.start + 1));
    }
    found
}

/// A reply that is four plain words or more, and nothing else.
fn passphrase(text: &str, at: usize, tie: Tie) -> Option<ValueCandidate<'_>> {
    let reply = text[at..].trim_end();
    let is_plain = reply.bytes().all(|b| b.is_ascii_lowercase() || b == b' ');
    let is_phrase = is_plain && reply.split(' ').count() >= 4 && !is_about_work(reply);
    is_phrase.then(|| ValueCandidate::new(tie, Value::bare(reply, at)))
}

/// Whether it is an order such as "skip", a branch, or a word that no list could judge.
fn is_about_work(value: &str) -> bool {
    let value = value.trim_end_matches('!');
    let is_made_up = shape::has_sign(value) || is_odd(value) && shape::has_both_cases(value);
    let is_order = !is_made_up && shape::pieces(value).any(|piece| WORK.has(piece));
    is_order || !is_odd(value) && !value.is_ascii()
}
