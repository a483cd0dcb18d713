//! The document that a turn is searched and quoted as.

use std::borrow::Cow;

use whydex_sources::agents::{PartKind, Turn, TurnPart, agent_named};
use whydex_sources::archive::{ArchiveError, StoredTurn};
use whydex_text::{Document, PassageRole, tokenize};

/// Raise it when the same turn would give another document, so that the index of turns is built anew.
pub(super) const VERSION: u32 = 6;

/// The kind of a rewound turn's document, by which the index knows it. No other turn has a kind.
pub const REWOUND: &str = "rewound";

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

/// The parts that are searched and quoted, in the order of the document. What was said along the way
/// comes last, since the models and the rescoring read only a document's start.
fn searched_parts(turn: &Turn) -> impl Iterator<Item = &TurnPart> {
    let main = turn.parts.iter().filter(|it| !is_along_the_way(it));
    main.chain(turn.parts.iter().filter(|it| is_along_the_way(it)))
}

fn is_along_the_way(part: &TurnPart) -> bool {
    matches!(part.kind, PartKind::Narration | PartKind::Report)
}

/// What came of the prompt. What was said along the way stands in only if there is nothing else.
pub fn outcome<'a>(document: &'a Document, turn: &Turn) -> Option<&'a str> {
    let main = searched_parts(turn).take_while(|it| !is_along_the_way(it));
    let last = match main.count() {
        0 | 1 => document.messages.last(),
        count => document.messages.get(count - 1),
    };
    Some(&document.body[document.messages.get(1)?.span.start..last?.span.end])
}

/// The text of the turn's answers, without what only its client reads.
pub fn answer(turn: &Turn) -> String {
    let answers = turn.parts.iter().filter(|it| it.kind == PartKind::Answer);
    Vec::from_iter(answers.map(|it| message_of(it, turn).1)).join("\n\n")
}

/// `line` is that of the prompt in its transcript.
pub fn document_of<'a>(
    turn: &Turn,
    workplace: u64,
    line: u32,
    turn_with_key: impl FnOnce(&str) -> Result<Option<Cow<'a, StoredTurn>>, ArchiveError>,
) -> Result<Document, ArchiveError> {
    let mut document = Document::of_messages(
        searched_parts(turn).map(|part| message_of(part, turn)),
        line,
    );
    document.modified = Some(turn.time);
    document.kind = turn.is_rewound.then(|| REWOUND.into());
    // Another workplace may be more private, and so lends the turn nothing.
    if let Some(key) = &turn.previous
        && is_a_reply(&document)
        && let Some(previous) = turn_with_key(key)?
        && previous.workplace == workplace
        && (turn.is_rewound || !previous.turn.is_rewound)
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
        _ if is_along_the_way(part) => (PassageRole::Narration, &part.text),
        _ => (PassageRole::Answer, &part.text),
    }
}
