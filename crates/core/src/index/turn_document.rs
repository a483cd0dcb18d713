//! The document that a turn is searched and quoted as.

use whydex_sources::agents::{PartKind, Turn, TurnPart, agent_named};
use whydex_sources::archive::{Archive, ArchiveError};
use whydex_text::{Document, PassageRole, tokenize};

/// Raise it when the same turn would give another document, so that the index of turns is built anew.
pub(super) const VERSION: u32 = 1;

/// A prompt of so few words, such as "yes, do 2", leans on the answer before it.
const MAX_WORDS_IN_A_REPLY: u32 = 8;
/// An answer ends with what it proposes. With more of it, a reply would outrank the turn that said it.
const CONTEXT_BYTES: usize = 400;

/// Whether it is a turn whose prompt means little without the turn before it.
pub fn is_a_reply(document: &Document) -> bool {
    let prompt = document.prompt();
    let opening = &prompt[..prompt.floor_char_boundary(400)];
    !prompt.is_empty() && tokenize(opening, |_| {}) <= MAX_WORDS_IN_A_REPLY
}

/// `line` is that of the prompt in its transcript.
pub fn document_of(
    archive: &Archive,
    turn: &Turn,
    workplace: u64,
    line: u32,
) -> Result<Document, ArchiveError> {
    let mut document =
        Document::of_messages(turn.parts.iter().map(|part| message_of(part, turn)), line);
    document.modified = Some(turn.time);
    // Another workplace may be more private, and so lends the turn nothing.
    if let Some(key) = &turn.previous
        && is_a_reply(&document)
        && let Some(previous) = archive.turn(key)?
        && previous.workplace == workplace
    {
        document.extra = last_words(&previous.turn.text_of(PartKind::Answer)).to_owned();
    }
    Ok(document)
}

fn last_words(answer: &str) -> &str {
    let start = answer.ceil_char_boundary(answer.len().saturating_sub(CONTEXT_BYTES));
    match answer[start..].split_once(char::is_whitespace) {
        Some((_, whole_words)) if start > 0 => whole_words,
        _ => &answer[start..],
    }
}

fn message_of<'a>(part: &'a TurnPart, turn: &Turn) -> (PassageRole, &'a str) {
    match agent_named(&turn.agent) {
        _ if part.kind == PartKind::Prompt || part.kind == PartKind::Aside => {
            (PassageRole::Prompt, &part.text)
        }
        Some(agent) if part.kind == PartKind::Answer => {
            (PassageRole::Answer, agent.without_directives(&part.text))
        }
        _ => (PassageRole::Answer, &part.text),
    }
}
