//! Tells an agent, in a few lines, what is wrong with the note that it has just written.

use jiff::Timestamp;

use super::context::HookText;
use super::quote;
use whydex_core::dupes::Relation;
use whydex_core::recall::Remarks;
use whydex_text::counted;

const NOTES_NAMED: usize = 3;
const LINES_NAMED: usize = 5;
const QUOTED_CHARS: usize = 160;

/// `None` if there is nothing to say. It states facts, and leaves what to do to the agent.
pub(super) fn context(remarks: &Remarks, now: Timestamp) -> Option<HookText> {
    let mut lines = Vec::new();
    if !remarks.secret_lines.is_empty() {
        let numbers = remarks.secret_lines.iter().take(LINES_NAMED);
        let numbers: Vec<String> = numbers.map(u32::to_string).collect();
        lines.push(format!(
            "The file just written seems to hold a secret (line {}). Memory is plain text, and is \
             sent to the model in later conversations.",
            numbers.join(", ")
        ));
    }
    for found in remarks.matches.iter().take(NOTES_NAMED) {
        let verb = match found.relation {
            Relation::Conflict => "contradicts",
            _ => "repeats",
        };
        let note = &found.member.note;
        lines.push(format!(
            "The note just written {verb} \"{}\" ({}): {}:{}",
            quote::inline(&found.member.quote, QUOTED_CHARS),
            quote::origin(note, now),
            quote::path(&note.path),
            note.line
        ));
    }
    if let Some(more @ 1..) = remarks.matches.len().checked_sub(NOTES_NAMED) {
        lines.push(format!(
            "`whydex dupes` shows {}.",
            counted(more, "more note")
        ));
    }
    if !remarks.matches.is_empty() {
        lines.push(quote::PREAMBLE.to_owned());
    }
    (!lines.is_empty()).then(|| HookText {
        text: format!("whydex: {}", lines.join("\n")),
        keys: Vec::new(),
    })
}
