//! A question that an agent put to the person, with what was chosen and what was not.

use serde_json::Value;

use super::json::{list_at, text_at};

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
            chosen.push(format!("- Chosen: {}. {description}", label(option)));
        } else {
            turned_down.push(format!("- Turned down: {}. {description}", label(option)));
        }
    }
    for answer in answers.iter().filter(|answer| !answer.is_empty()) {
        let is_label = |piece: &str| options.iter().any(|option| label(option) == piece);
        if !is_label(answer) && !answer.split(", ").all(is_label) {
            chosen.push(format!("- Answered: {answer}"));
        }
    }
    let lines: Vec<&str> = (chosen.iter().chain(&turned_down))
        .map(|line| line.trim_end())
        .collect();
    format!("{}\n\n{}", text_at(&question["question"]), lines.join("\n"))
}
