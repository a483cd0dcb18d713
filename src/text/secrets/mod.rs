//! Finds credentials in text, so that `audit` can report them and every excerpt can hide them.
//!
//! One pass looks for the literal cues of all the rows in `rules.rs`. Only around a cue is the text
//! read more closely, so a note without one costs that pass alone.

mod commands;
mod cues;
mod formats;
mod labelled;
mod lists;
mod names;
mod phrases;
mod rules;
mod shape;
mod tables;
mod value;

use std::borrow::Cow;
use std::ops::Range;

use super::safe::{has_hidden, is_hidden};
use rules::Form;

/// A letter, because punctuation would be syntax: stars make emphasis, a rule or a YAML alias.
const MASK: char = 'x';

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub span: Range<usize>,
    /// What it is, with its article: "a password".
    pub kind: &'static str,
}

/// The secrets in `text`, in order and not overlapping.
pub fn find_secrets(text: &str) -> Vec<Secret> {
    let mut found = scan(text);
    // A hidden character may split a secret or its label, or be all that sets a secret apart.
    if has_hidden(text) {
        found.extend(scan_visible(text));
    }
    found.sort_by_key(|secret| secret.span.start);
    let mut merged: Vec<Secret> = Vec::new();
    for secret in found {
        match merged.last_mut() {
            Some(last) if secret.span.start < last.span.end => {
                last.span.end = last.span.end.max(secret.span.end);
            }
            _ => merged.push(secret),
        }
    }
    merged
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
            if has_lines && c.is_ascii() && !formats::is_armoured(c) {
                masked.push(c);
            } else {
                masked.extend(std::iter::repeat_n(MASK, c.len_utf8()));
            }
        }
    }
    masked.push_str(&text[masked.len()..]);
    masked.into()
}

fn scan(text: &str) -> Vec<Secret> {
    let mut found: Vec<Secret> = Vec::new();
    for (cue, &cues::Cue { spelling, rule }) in cues::find(text) {
        if found
            .last()
            .is_some_and(|last| last.span.contains(&cue.start))
        {
            continue;
        }
        let spans = match rule.form {
            Form::Prefix { .. } if text[cue.clone()] != *spelling => continue,
            Form::Prefix { least } => Vec::from_iter(formats::issued_token(text, cue, least)),
            Form::Webhook => Vec::from_iter(formats::webhook(text, cue)),
            Form::Armour => Vec::from_iter(formats::private_key(text, cue)),
            Form::Url => Vec::from_iter(formats::url_credentials(text, cue)),
            Form::Scheme => Vec::from_iter(formats::authorization(text, cue)),
            Form::Command { flags, takes } => commands::arguments(text, cue, flags, takes),
            Form::Pipe => Vec::from_iter(commands::echoed(text, cue)),
            Form::Host => Vec::from_iter(formats::password_before_host(text, cue)),
            Form::Pair => formats::user_and_password(text, cue),
            Form::Connect => Vec::from_iter(commands::connect_string(text, cue)),
            Form::Label(class) => match names::Label::around(text, cue, class) {
                Some(label) => tables::column(text, &label).unwrap_or_else(|| {
                    let mut spans = labelled::values(text, &label);
                    spans.extend(phrases::assigned(text, &label));
                    spans.extend(lists::items(text, &label));
                    spans
                }),
                None => continue,
            },
        };
        let kind = rule.kind;
        found.extend(spans.into_iter().map(|span| Secret { span, kind }));
    }
    found
}

/// Scans the text as a reader sees it, and gives the spans in the text as it is.
fn scan_visible(text: &str) -> Vec<Secret> {
    struct Gap {
        /// Where a hidden character was, as an offset in the visible text.
        at: usize,
        /// The bytes that are left out up to and including it.
        removed: usize,
    }
    let mut visible = String::with_capacity(text.len());
    let mut gaps = Vec::new();
    let mut copied_to = 0;
    for (at, hidden) in text.match_indices(is_hidden) {
        visible.push_str(&text[copied_to..at]);
        copied_to = at + hidden.len();
        gaps.push(Gap {
            at: visible.len(),
            removed: copied_to - visible.len(),
        });
    }
    visible.push_str(&text[copied_to..]);
    let original = |offset: usize| {
        let before = &gaps[..gaps.partition_point(|gap| gap.at <= offset)];
        offset + before.last().map_or(0, |gap| gap.removed)
    };
    let mut found = scan(&visible);
    for Secret { span, .. } in &mut found {
        *span = original(span.start)..original(span.end - 1) + 1;
    }
    found
}

#[cfg(test)]
mod tests;
