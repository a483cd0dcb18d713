//! Fits recalled notes into the text that the hook adds to a prompt.

use jiff::Timestamp;

use super::quote;
use whydex_core::recall::Recalled;
use whydex_text::shorten;

/// All lengths here are in UTF-16 units, as clients count them.
const MAX_CONTEXT: usize = 2000;
const MAX_SUMMARY: usize = 400;
const MAX_REASON: usize = 500;
const MAX_OUTCOME: usize = 700;
const MAX_REPLY: usize = 200;
/// With less room than this for its own words, a note is left out.
const MIN_QUOTED: usize = 60;

pub(super) struct HookText {
    pub text: String,
    /// The keys of the notes that are in it.
    pub keys: Vec<String>,
}

impl HookText {
    /// `None` if no note fits.
    pub fn of(notes: &[Recalled], now: Timestamp) -> Option<Self> {
        let mut text = format!("whydex: {}", quote::PREAMBLE);
        let mut keys = Vec::new();
        for (nth, note) in notes.iter().enumerate() {
            let share = (MAX_CONTEXT - units(&text)) / (notes.len() - nth);
            if let Some(entry) = entry(note, share, now) {
                text += &entry;
                keys.extend_from_slice(&note.keys);
            }
        }
        (!keys.is_empty()).then_some(Self { text, keys })
    }
}

fn entry(recalled: &Recalled, limit: usize, now: Timestamp) -> Option<String> {
    let mut footer = String::new();
    if let Some(reply) = &recalled.reply {
        footer += &format!("\n  The user then said: \"{}\"", fitted(reply, MAX_REPLY));
    }
    if let Some(newer) = &recalled.replaced_by {
        footer += &format!(
            "\n  Replaced by the later note \"{}\".",
            quote::inline(newer, 90)
        );
    }
    if let Some(phrase) = &recalled.expired {
        footer += &format!("\n  Expired: \"{}\" has passed.", quote::inline(phrase, 90));
    }
    let origin = quote::origin(&recalled.note, now);
    // A turn's transcript is huge, or gone. A colleague's path is their own words, and opens nothing here.
    let (source, label, most) = match recalled.note.turn {
        Some(_) => (format!("id {}", recalled.note.id), "Answered", MAX_OUTCOME),
        None if recalled.note.colleague().is_some() => {
            (format!("id {}", recalled.note.id), "Why", MAX_REASON)
        }
        None => (quote::path(&recalled.note.path), "Why", MAX_REASON),
    };
    footer += &format!("\n  From {origin}: {source}");

    let punctuation = "\n- \"\"\n  : \"\"".len() + label.len();
    let room = limit.saturating_sub(units(&footer) + punctuation);
    if room < MIN_QUOTED {
        return None;
    }
    let Some(reason) = &recalled.reason else {
        let summary = fitted(&recalled.summary, room.min(MAX_SUMMARY));
        return Some(format!("\n- \"{summary}\"{footer}"));
    };
    let summary = fitted(&recalled.summary, (room / 2).min(MAX_SUMMARY));
    let reason = fitted(reason, (room - units(&summary)).min(most));
    Some(format!(
        "\n- \"{summary}\"\n  {label}: \"{reason}\"{footer}"
    ))
}

fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

fn fitted(text: &str, limit: usize) -> String {
    let line = quote::inline(text, limit);
    let excess = units(&line).saturating_sub(limit);
    shorten(&line, line.chars().count() - excess).into_owned()
}
