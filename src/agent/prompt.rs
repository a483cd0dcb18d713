//! Decides whether a prompt is worth a search, and with which of its words.

use whydex_sources::agents::typed_words;
use whydex_text::{TokenRole, is_stop_word, tokenize};

/// What is asked comes before or after what is pasted, so both ends of a long prompt are read.
const END_BYTES: usize = 2048;
/// How the marks of an attachment begin and end, as in `[Image #1]`.
const ATTACHMENT_MARKS: [(&str, char); 4] = [
    ("[Image #", ']'),
    ("[Pasted text #", ']'),
    ("<image ", '>'),
    ("</image", '>'),
];

/// What a person asked for, if a person asked for anything.
pub(super) fn request_in(prompt: &str) -> Option<String> {
    let own_words = without_attachment_marks(typed_words(prompt)?);
    let own_words = own_words.trim();
    if is_one_element(own_words) {
        return None;
    }
    let request = both_ends(without_slash_command(own_words));
    (content_words(&request) >= 2).then_some(request)
}

fn without_attachment_marks(mut prompt: String) -> String {
    for (opening, closing) in ATTACHMENT_MARKS {
        let mut pieces = prompt.split(opening);
        let mut kept = Vec::from_iter(pieces.next());
        kept.extend(pieces.map(|piece| piece.split_once(closing).map_or(piece, |(_, rest)| rest)));
        prompt = kept.join(" ");
    }
    prompt
}

/// Clients name their elements with hyphens, and add new ones from release to release.
fn is_one_element(prompt: &str) -> bool {
    let inside = prompt.strip_prefix('<').unwrap_or_default();
    let name = inside.split(['>', ' ', '\n', '/']).next();
    name.is_some_and(|name| name.contains('-') && prompt.ends_with(&format!("</{name}>")))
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
        if token.role != TokenRole::Character && !is_stop_word(token.text) {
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
