//! Finds a person's own words in a prompt, among what the client has put around them.

use whydex_sources::transcript::{is_from_a_program, without_codex_context};
use whydex_text::{Role, is_stop_word, tokenize};

/// What is asked comes before or after what is pasted, so both ends of a long prompt are read.
const END_BYTES: usize = 2048;
const MAX_TAG_BYTES: usize = 256;

/// How the names begin of elements whose content is the client's.
const CLIENT_ELEMENTS: [&str; 8] = [
    "ide_",
    "system-reminder",
    "local-command-",
    "bash-",
    "command-name",
    "command-message",
    "environment_context",
    "task-notification",
];
/// Elements whose content is the person's, and whose tags are not.
const WRAPPERS: [&str; 3] = ["pasted_content", "command-args", "image"];
/// How the marks begin that stand for an attachment, as in `[Image #1]`.
const ATTACHMENTS: [&str; 2] = ["[Image #", "[Pasted text #"];

/// What a person asked for, if a person asked for anything.
pub(super) fn request_in(prompt: &str) -> Option<String> {
    let prompt = prompt.trim();
    if is_from_a_program(prompt) {
        return None;
    }
    let own_words = without_client_markup(without_codex_context(prompt));
    let own_words = own_words.trim();
    if is_one_element(own_words) {
        return None;
    }
    let request = both_ends(without_slash_command(own_words));
    (content_words(&request) >= 2).then_some(request)
}

fn without_client_markup(prompt: &str) -> String {
    let mut kept = String::with_capacity(prompt.len());
    let mut rest = prompt;
    while let Some(at) = rest.find(['<', '[']) {
        kept.push_str(&rest[..at]);
        rest = &rest[at..];
        if let Some(after) = after_markup(rest) {
            kept.push(' ');
            rest = after;
        } else {
            kept.push_str(&rest[..1]);
            rest = &rest[1..];
        }
    }
    kept + rest
}

/// What follows the client's markup, if `text` begins with any.
fn after_markup(text: &str) -> Option<&str> {
    let near = &text[..text.floor_char_boundary(MAX_TAG_BYTES)];
    if ATTACHMENTS.iter().any(|mark| text.starts_with(mark)) {
        return Some(&text[near.find(']')? + 1..]);
    }
    let name = tag_name(near)?;
    let is_clients = CLIENT_ELEMENTS.iter().any(|start| name.starts_with(start));
    if !is_clients && !WRAPPERS.contains(&name) {
        return None;
    }
    let after_tag = &text[near.find('>')? + 1..];
    if !is_clients || text.starts_with("</") {
        return Some(after_tag);
    }
    // A tag that is never closed is one that the person is talking about.
    let content = after_tag.split_once(&format!("</{name}>"));
    Some(content.map_or(after_tag, |(_, after)| after))
}

/// The name in the opening or closing tag with which `text` begins.
fn tag_name(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('<')?.trim_start_matches('/');
    inside.split(['>', ' ', '\n', '/']).next()
}

/// Clients name their elements with hyphens, and add new ones from release to release.
fn is_one_element(prompt: &str) -> bool {
    tag_name(prompt)
        .is_some_and(|name| name.contains('-') && prompt.ends_with(&format!("</{name}>")))
}

fn without_slash_command(prompt: &str) -> &str {
    let (first, rest) = prompt
        .split_once(char::is_whitespace)
        .unwrap_or((prompt, ""));
    // A path has more slashes than its first.
    let is_command = first.rfind('/') == Some(0);
    if is_command { rest } else { prompt }
}

fn both_ends(prompt: &str) -> String {
    if prompt.len() <= 2 * END_BYTES {
        return prompt.to_owned();
    }
    let head = &prompt[..prompt.floor_char_boundary(END_BYTES)];
    let tail = &prompt[prompt.ceil_char_boundary(prompt.len() - END_BYTES)..];
    format!("{head}\n{tail}")
}

fn content_words(request: &str) -> usize {
    let mut count = 0;
    tokenize(request, |token| {
        if token.role != Role::Character && !is_stop_word(token.text) {
            count += 1;
        }
    });
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_persons_words_are_left() {
        for prompt in [
            "<ide_opened_file>The user opened /a/b.rs in the IDE.</ide_opened_file>\nmove jobs",
            "<ide_selection>let a = b < c;</ide_selection><ide_diagnostics>E1</ide_diagnostics>move jobs",
            "<system-reminder>a</system-reminder>move jobs<system-reminder>b</system-reminder>",
            "move <pasted_content id=\"a1\">\njobs\n</pasted_content id=\"a1\">",
            "<command-name>/plan</command-name><command-args>move jobs</command-args>",
            "<ide_opened_file>a.rs</ide_opened_file> /plan move jobs",
            "[Image #1] move jobs [Pasted text #2 +40 lines]",
            "# Context from my IDE setup:\n## Open tabs:\n- a.rs\n## My request for Codex:\nmove jobs",
        ] {
            let request = request_in(prompt).unwrap();
            let words: Vec<&str> = request.split_whitespace().collect();
            assert_eq!(words, ["move", "jobs"], "{prompt}");
        }
        let code = "return Vec<Job> from <job-list> [soon]";
        assert_eq!(request_in(code).as_deref(), Some(code));
    }

    #[test]
    fn what_no_person_asked_is_no_request() {
        for prompt in [
            "<ide_opened_file>The user opened kafka/jobs.rs</ide_opened_file> ok",
            "<task-notification>jobs moved</task-notification>\nRead the output file.",
            "<bash-input>move jobs</bash-input><bash-stdout>jobs moved</bash-stdout>",
            "<scheduled-task name=\"a\">move jobs</scheduled-task>",
            "Stop hook feedback: move jobs",
        ] {
            assert_eq!(request_in(prompt), None, "{prompt}");
        }
    }
}
