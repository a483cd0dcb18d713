//! The parts of a message in Gemini's API, which Gemini CLI and Qwen Code both record.

use serde_json::Value;

use super::json::{list_at, text_at};
use super::prompt::{is_from_a_program, own_words};

/// The files that a prompt names with `@` follow it, after this line.
const ATTACHED_FILES: &str = "--- Content from referenced files ---";
/// How a part begins that the program has put in the person's name.
const CONTEXT_OPENINGS: [&str; 8] = [
    "<session_context>",
    "<hook_context>",
    "<state_snapshot>",
    "<qwen:",
    "System: Potential loop detected",
    "System: Please continue",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
];

/// Without the model's thoughts. A plain string stands for one part.
pub(super) fn texts(parts: &Value) -> impl Iterator<Item = &str> {
    let spoken = list_at(parts).iter().filter(|part| part["thought"] != true);
    let texts = spoken.map(|part| text_at(part.get("text").unwrap_or(part)));
    texts.chain(parts.as_str())
}

pub(super) fn without_attached_files(prompt: &str) -> &str {
    prompt.split(ATTACHED_FILES).next().unwrap_or(prompt)
}

/// `None` if no person has sent these parts.
pub(super) fn prompt_in(parts: &Value) -> Option<String> {
    let has = |key: &str| list_at(parts).iter().any(|part| part.get(key).is_some());
    if has("functionResponse") {
        return None;
    }
    let is_context = |text: &str| CONTEXT_OPENINGS.iter().any(|it| text.starts_with(it));
    let words = own_words(texts(parts).filter(|text| !is_context(text.trim_start())));
    match without_attached_files(&words).trim() {
        "" => has("inlineData").then(|| "[image]".to_owned()),
        words => (!is_from_a_program(words)).then(|| words.to_owned()),
    }
}

/// What an edit changed. A long one is recorded as a notice in the form of a diff.
pub(super) fn diff_in(display: &Value) -> &str {
    if display["fileDiffTruncated"] == true {
        ""
    } else {
        text_at(&display["fileDiff"])
    }
}
