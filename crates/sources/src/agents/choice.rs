//! A question that an agent put to the person, with what was chosen and what was not.

use serde_json::Value;

use super::json::{list_at, text_at};

const CHOSEN: &str = "- Chosen: ";
const TURNED_DOWN: &str = "- Turned down: ";
const ANSWERED: &str = "- Answered: ";

/// The text of a choice, taken apart again. An option is its label and its description.
pub struct Choice<'a> {
    pub question: &'a str,
    pub chosen: Vec<(&'a str, &'a str)>,
    pub turned_down: Vec<(&'a str, &'a str)>,
    /// The first line of the person's own words.
    pub answered: Option<&'a str>,
}

impl<'a> Choice<'a> {
    pub fn parse(text: &'a str) -> Self {
        let starts = [CHOSEN, ANSWERED].map(|label| text.find(&format!("\n\n{label}")));
        let (question, lines) = text.split_at(starts.into_iter().flatten().min().unwrap_or(0));
        let after = |label| {
            lines
                .lines()
                .filter_map(move |line| line.strip_prefix(label))
        };
        let option = |text: &'a str| {
            let bare = (text.strip_suffix('.').unwrap_or(text), "");
            text.split_once(". ").unwrap_or(bare)
        };
        Self {
            question,
            chosen: after(CHOSEN).map(option).collect(),
            turned_down: after(TURNED_DOWN).map(option).collect(),
            answered: after(ANSWERED).next(),
        }
    }
}

/// `question` has its text under `question`, and its `options`. An answer that names no option is
/// the person's own words.
pub(super) fn choice_text(question: &Value, answers: &[&str]) -> String {
    let answers: Vec<&str> = answers.iter().map(|answer| answer.trim()).collect();
    if answers.iter().all(|answer| answer.is_empty()) {
        return String::new();
    }
    let options = list_at(&question["options"]);
    let label = |option: &Value| {
        text_at(option.get("label").unwrap_or(option))
            .trim()
            .to_owned()
    };
    // Several choices come as one answer, with commas between them.
    let names = |answer: &str, option: &Value| {
        format!(", {answer}, ").contains(&format!(", {}, ", label(option)))
    };
    let (mut chosen, mut turned_down) = (Vec::new(), Vec::new());
    for option in options {
        let description = text_at(&option["description"]);
        if answers.iter().any(|answer| names(answer, option)) {
            chosen.push(format!("{CHOSEN}{}. {description}", label(option)));
        } else {
            turned_down.push(format!("{TURNED_DOWN}{}. {description}", label(option)));
        }
    }
    for answer in answers.iter().filter(|answer| !answer.is_empty()) {
        let is_label = |piece: &str| options.iter().any(|option| label(option) == piece);
        if !is_label(answer) && !answer.split(", ").all(is_label) {
            chosen.push(format!("{ANSWERED}{answer}"));
        }
    }
    let lines: Vec<&str> = (chosen.iter().chain(&turned_down))
        .map(|line| line.trim_end())
        .collect();
    format!("{}\n\n{}", text_at(&question["question"]), lines.join("\n"))
}
