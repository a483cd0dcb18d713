//! A turn in the shape of a note, so that one ranking and one `why` serve both.

use whydex_sources::archive::{Archive, ArchiveError, StoredTurn};
use whydex_sources::transcript::{Part, PartKind, Turn};
use whydex_text::note::Note;
use whydex_text::{one_line, shorten, tokenize};

/// Raise it when the same turn would give another note, so that the index of turns is built anew.
pub(super) const VERSION: u32 = 1;

const MAX_NAME_CHARS: usize = 80;
/// A prompt of so few words, such as "yes, do 2", leans on the answer before it.
const MAX_WORDS_IN_A_REPLY: u32 = 8;
/// An answer ends with what it proposes. With more of it, a reply would outrank the turn that said it.
const CONTEXT_BYTES: usize = 400;

/// Whether the turn's prompt means little without the turn before it.
pub(super) fn is_a_reply(turn: &Turn) -> bool {
    let prompt = turn.prompt();
    let opening = &prompt[..prompt.floor_char_boundary(400)];
    tokenize(opening, |_| {}) <= MAX_WORDS_IN_A_REPLY
}

/// The end of the answer that the turn replies to. Another workplace may be more private, and so
/// lends it nothing.
pub(super) fn context_of(
    archive: &Archive,
    turn: &Turn,
    workplace: u64,
) -> Result<String, ArchiveError> {
    let Some(key) = turn.previous.as_ref().filter(|_| is_a_reply(turn)) else {
        return Ok(String::new());
    };
    let is_alongside = |previous: &StoredTurn| previous.workplace == workplace;
    let previous = archive.turn(key)?.filter(is_alongside);
    let answer = previous.map_or(String::new(), |it| it.turn.text_of(PartKind::Answer));
    let start = answer.ceil_char_boundary(answer.len().saturating_sub(CONTEXT_BYTES));
    let mut end = &answer[start..];
    if start > 0 {
        end = end
            .split_once(char::is_whitespace)
            .map_or(end, |(_, whole_words)| whole_words);
    }
    Ok(end.to_owned())
}

/// `line` is that of the prompt in its transcript.
pub(super) fn note_of(turn: &Turn, context: String, line: u32) -> Note {
    let prompt = turn.prompt();
    let opening = one_line(&prompt[..prompt.floor_char_boundary(16 * MAX_NAME_CHARS)]);
    let parts: Vec<String> = turn.parts.iter().map(prose_of).collect();
    Note {
        name: shorten(&opening, MAX_NAME_CHARS).into_owned(),
        modified: Some(turn.time),
        extra: context,
        body: parts.join("\n\n"),
        line: line.max(1),
        description_line: line,
        body_line: line,
        ..Note::default()
    }
}

/// Codex's app ends an answer with lines such as `::git-push{…}`, which are orders to itself.
fn prose_of(part: &Part) -> String {
    let mut text = &*part.text;
    while let Some((rest, last)) = text.rsplit_once("\n::")
        && part.kind == PartKind::Answer
        && last.ends_with('}')
        && !last.contains('\n')
    {
        text = rest.trim_end();
    }
    with_fence_closed(text)
}

/// An open fence in a prompt would make code of the answer.
fn with_fence_closed(text: &str) -> String {
    let fences = text
        .lines()
        .filter(|line| line.trim_start().starts_with("```"));
    if text.contains("```") && fences.count() % 2 == 1 {
        format!("{text}\n```")
    } else {
        text.to_owned()
    }
}
