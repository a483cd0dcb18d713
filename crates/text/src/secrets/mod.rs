//! Finds credentials in text, so that `audit` can report them and every excerpt can hide them.
//!
//! One pass looks for the literal cues of all the rows in `rules.rs`. Only around a cue is the text
//! read more closely, so a note without one costs that pass alone. The cue of a known format leads
//! to its regex. The cue of a label leads to the candidates that `sentence.rs`, `blocks.rs` and
//! `replies.rs` find around it, and `score.rs` decides which of them are secrets.

mod blocks;
mod cues;
mod formats;
mod label;
mod repeats;
mod replies;
mod rules;
mod score;
mod sentence;
mod shape;
mod value;
mod words;

use std::borrow::Cow;

use super::safe::{hidden_offsets, is_hidden};
use label::{Class, SecretLabel};
pub use repeats::is_distinctive;
use rules::RuleForm;
use score::ValueCandidate;
pub use value::Secret;

/// Raise this whenever the masker finds more, so that archives are masked again.
pub const MASKER_VERSION: u32 = 2;

/// A letter, because punctuation would be syntax: stars make emphasis, a rule or a YAML alias.
const MASK: char = 'x';
const MAX_ROUNDS: usize = 4;

/// The secrets in `text`, in order and not overlapping.
pub fn find_secrets(text: &str) -> Vec<Secret> {
    find_with(text, &scan)
}

/// Masks what is a secret in `reply` only because `question`, the message before it, asks for one.
pub fn mask_reply<'a>(question: &str, reply: &'a str) -> Cow<'a, str> {
    let requests = replies::requests(question);
    if requests.is_empty() {
        return reply.into();
    }
    let scan_reply = |reply: &str| {
        let answers = |&(class, tie, kind)| {
            secrets_among(reply, replies::answer(reply, 0, class, tie), class, kind)
        };
        requests.iter().flat_map(answers).collect()
    };
    mask(reply, &find_with(reply, &scan_reply))
}

/// The text with each secret overwritten. Every offset and line number stays as it was.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    mask(text, &find_secrets(text))
}

/// Overwrites `secrets`, which `find_secrets` found in `text`.
pub fn mask<'a>(text: &'a str, secrets: &[Secret]) -> Cow<'a, str> {
    if secrets.is_empty() {
        return text.into();
    }
    let mut masked = String::with_capacity(text.len());
    for Secret { span, .. } in secrets {
        masked.push_str(&text[masked.len()..span.start]);
        // A key of many lines keeps the indents, quotes and `>` marks that hold its lines in place.
        let has_lines = text[span.clone()].contains('\n');
        for c in text[span.clone()].chars() {
            if has_lines && c.is_ascii() && !c.is_ascii_alphanumeric() && !"+/=\\".contains(c) {
                masked.push(c);
            } else {
                masked.extend(std::iter::repeat_n(MASK, c.len_utf8()));
            }
        }
    }
    masked.push_str(&text[masked.len()..]);
    masked.into()
}

/// Gives the secrets in a text, in any order.
type Finder<'a> = &'a dyn Fn(&str) -> Vec<Secret>;

fn find_with(text: &str, scan: Finder<'_>) -> Vec<Secret> {
    let mut found = Vec::new();
    // A mask joins the words that it covers, which can bring another value within a label's reach.
    // That value is found now, so that masking the result again changes nothing.
    for _ in 0..MAX_ROUNDS {
        let masked = mask(text, &found);
        let mut more = scan(&masked);
        // A hidden character may split a secret or its label, or be all that sets a secret apart.
        if has_hidden_in_words(&masked) {
            more.extend(scan_visible(&masked, scan));
        }
        more.extend(repeats::repeats(text, &masked, &found));
        if more.is_empty() {
            break;
        }
        found.extend(more);
        found.sort_by_key(|secret| secret.span.start);
        found.dedup_by(|next, last| {
            let overlaps = next.span.start < last.span.end;
            if overlaps {
                last.span.end = last.span.end.max(next.span.end);
            }
            overlaps
        });
    }
    found
}

fn scan(text: &str) -> Vec<Secret> {
    let mut found: Vec<Secret> = Vec::new();
    for (span, cue) in cues::find(text) {
        let is_in_secret = |last: &Secret| last.span.contains(&span.start);
        if found.last().is_some_and(is_in_secret) {
            continue;
        }
        let RuleForm::Label(class) = cue.rule().form else {
            found.extend(formats::secrets(text, span, cue));
            continue;
        };
        if let Some(label) = SecretLabel::around(text, span, class) {
            let mut candidates = sentence::candidates(text, &label);
            candidates.extend(blocks::candidates(text, &label));
            candidates.extend(replies::candidates(text, &label));
            found.extend(secrets_among(
                text,
                candidates,
                label.class,
                cue.rule().kind,
            ));
        }
    }
    found
}

fn secrets_among(
    text: &str,
    candidates: Vec<ValueCandidate<'_>>,
    class: Class,
    kind: &'static str,
) -> Vec<Secret> {
    let secrets = candidates.iter().filter(|it| it.is_secret(class));
    let spans = secrets.map(|it| it.value.start..it.value.start + it.value.text.len());
    let spans = spans.map(|span| value::whole(text, span));
    spans.map(|span| Secret { span, kind }).collect()
}

/// The variation selector that ends an emoji does not count, or many notes would be scanned twice.
fn has_hidden_in_words(text: &str) -> bool {
    let is_of_words = |c: char| c.is_ascii() || c.is_alphanumeric();
    hidden_offsets(text).any(|at| text[..at].ends_with(is_of_words))
}

/// Scans the text as a reader sees it, and gives the spans in the text as it is.
fn scan_visible(text: &str, scan: Finder<'_>) -> Vec<Secret> {
    let mut found = scan(&text.replace(is_hidden, ""));
    if !found.is_empty() {
        let visible = text.char_indices().filter(|&(_, c)| !is_hidden(c));
        let offsets: Vec<usize> = visible.flat_map(|(at, c)| at..at + c.len_utf8()).collect();
        for Secret { span, .. } in &mut found {
            *span = offsets[span.start]..offsets[span.end - 1] + 1;
        }
    }
    found
}

#[cfg(test)]
mod tests;
