//! Tells a person's words from what a client puts around them, or sends in the person's name.
//! The archive and the hook both clean prompts here.

use std::sync::LazyLock;

use regex::Regex;

use super::AGENTS;

/// How a message begins when a program, and no person, has sent it.
const PROGRAM_OPENINGS: [&str; 12] = [
    "<task-notification",
    "<ci-monitor-event",
    "<teammate-message",
    "<agent-message",
    "<user-prompt-submit-hook",
    "Stop hook feedback:",
    "[Request interrupted by user",
    "[Your previous response had no visible output",
    "Output token limit hit. Resume",
    "Your tool call was malformed and could not be parsed",
    "<subagent_notification",
    "<turn_aborted",
];
/// How a message begins that starts an exchange of its own, in which the person has no part.
const OUTSIDER_OPENINGS: [&str; 5] = [
    "<cross-session-message",
    "Another Claude session sent a message",
    "<channel source=",
    "<codex_delegation",
    "<heartbeat>",
];
const LOCAL_COMMAND_OPENINGS: [&str; 4] = [
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
];
/// Elements that the client puts before or after a prompt.
const CLIENT_ELEMENTS: [&str; 5] = [
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "environment_context",
];
/// The element in which claude-mem hands a whole other session to a model.
const SESSION_WRAPPER: &str = "observed_from_primary_session";

static PASTE_TAGS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"</?pasted_content[^<>\n]{0,80}>").expect("the pattern is valid"));

/// What a person typed, in a prompt that any agent may have sent. `None` if no person sent it.
pub fn typed_words(prompt: &str) -> Option<String> {
    let agents = AGENTS.iter();
    let request = agents.fold(prompt, |text, agent| agent.without_context(text));
    let words = own_words([request].into_iter());
    if is_from_a_program(prompt.trim_start())
        || is_from_a_program(&words)
        || is_local_command(&words)
    {
        return None;
    }
    Some(slash_command(&words).unwrap_or(words))
}

pub(super) fn is_from_a_program(message: &str) -> bool {
    let mut openings = PROGRAM_OPENINGS.iter();
    openings.any(|opening| message.starts_with(opening)) || is_from_an_outsider(message)
}

pub(super) fn is_from_an_outsider(message: &str) -> bool {
    let mut openings = OUTSIDER_OPENINGS.iter();
    openings.any(|opening| message.starts_with(opening))
}

/// Whether a tool has wrapped another session in the prompt. That session may be any project's.
pub(crate) fn repeats_a_session(prompt: &str) -> bool {
    let wrapped = prompt.split_once(&format!("<{SESSION_WRAPPER}>"));
    wrapped.is_some_and(|(before, rest)| {
        !before.ends_with('`') && rest.contains(&format!("</{SESSION_WRAPPER}>"))
    })
}

/// Whether it is where claude-mem runs the sessions that observe the user's own.
pub(crate) fn is_observers_folder(folder: &str) -> bool {
    let mut names = folder.split(['/', '\\']);
    names.any(|name| name == ".claude-mem") && names.any(|name| name == "observer-sessions")
}

pub(super) fn is_local_command(message: &str) -> bool {
    let mut openings = LOCAL_COMMAND_OPENINGS.iter();
    openings.any(|opening| message.starts_with(opening))
}

/// The blocks of a message as one text, without the client's elements and the tags of a paste.
pub(super) fn own_words<'a>(blocks: impl Iterator<Item = &'a str>) -> String {
    let texts: Vec<&str> = blocks.map(peeled).filter(|it| !it.is_empty()).collect();
    let text = texts.join("\n");
    if text.contains("<pasted_content") {
        PASTE_TAGS.replace_all(&text, "").trim().to_owned()
    } else {
        text
    }
}

fn peeled(text: &str) -> &str {
    let mut text = text.trim();
    while let Some(rest) = CLIENT_ELEMENTS
        .iter()
        .find_map(|it| without_element(text, it))
    {
        text = rest.trim();
    }
    text
}

/// The rest of a text that begins or ends with the element.
fn without_element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    if !text.starts_with('<') && !text.ends_with('>') {
        return None;
    }
    let (opening, closing) = (format!("<{name}>"), format!("</{name}>"));
    match text.strip_prefix(&opening) {
        Some(inside) => Some(inside.split_once(&closing)?.1),
        None => Some(text.strip_suffix(&closing)?.rsplit_once(&opening)?.0),
    }
}

/// A slash command as the person typed it.
pub(super) fn slash_command(message: &str) -> Option<String> {
    if !message.starts_with("<command-name>") && !message.starts_with("<command-message>") {
        return None;
    }
    let inside = |name| element(message, name);
    let name = inside("command-name").or_else(|| inside("command-message"));
    let arguments = inside("command-args").unwrap_or_default();
    let name = name.unwrap_or_default().trim_start_matches('/');
    Some(format!("/{name} {arguments}"))
}

/// What stands between the tags of that name.
pub(super) fn element<'a>(message: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = message.split_once(&format!("<{name}>"))?;
    Some(rest.rsplit_once(&format!("</{name}>"))?.0.trim())
}
