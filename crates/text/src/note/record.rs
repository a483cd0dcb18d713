//! A decision record, in Nygard's form or in MADR's.

use std::ops::Range;

use super::fields::MAX_NAME_CHARS;
use super::markdown::{BlockKind, prose_lines, typed_blocks, without_marker};
use crate::{Document, fold, one_line, parse_date, shorten, words};

const MAX_STATUS_WORDS: usize = 3;
const MAX_DECISION_CHARS: usize = 300;
const DECISION_HEADINGS: [&str; 3] = ["decision", "decisions", "decision outcome"];
/// What may stand around a field's name and its value, in a heading, a list or a table.
const DECORATION: [char; 9] = [' ', '\t', '\r', '#', '*', '_', '|', '"', '\''];

impl Document {
    /// The same file, with a record's title, date and status. Its decision becomes its description.
    pub fn into_record(mut self) -> Self {
        if let Some(title) = field(&self.extra, "title").next() {
            self.name = shorten(title, MAX_NAME_CHARS).into_owned();
        }
        let values = |name| field(&self.extra, name).chain(field(&self.body, name));
        let date = |value: &str| parse_date(value).or_else(|| parse_date(value.get(..10)?));
        self.modified = values("date").find_map(date).or(self.modified);
        // People leave "Accepted" standing above the line that ends it.
        let statuses = values("status").filter_map(status_in);
        self.status = statuses.min_by_key(|status| status != "superseded");
        if let (None, Some(decision)) = (&self.description, decision_in(&self.body)) {
            let (chosen, _) = decision.split_once("because").unwrap_or((decision, ""));
            let chosen = one_line(chosen.trim_end_matches([',', ' ', '\r', '\n']));
            self.description_line = self.line_of(decision);
            self.description = Some(shorten(&chosen, MAX_DECISION_CHARS).into_owned());
        }
        (self.is_record, self.kind) = (true, None);
        self
    }

    /// Where a decision record says what was decided.
    pub fn recorded_decision(&self) -> Option<Range<usize>> {
        let decision = self.is_record.then(|| decision_in(&self.body))??;
        let start = self
            .body
            .as_bytes()
            .element_offset(decision.as_bytes().first()?)?;
        Some(start..start + decision.len())
    }

    /// What may be a note's status: its field of that name, and the words that open its name, its
    /// description and its body, as "Superseded:" does.
    pub fn status_labels(&self) -> Vec<String> {
        let openings = [
            Some(&*self.name),
            self.description.as_deref(),
            self.body.lines().next(),
            self.statement(),
        ];
        let fields = field(&self.extra, "status").chain(field(&self.body, "status").take(1));
        fields
            .chain(openings.into_iter().flatten())
            .filter_map(status_in)
            .collect()
    }
}

/// The first paragraph of the section that says what was decided.
pub(super) fn decision_in(body: &str) -> Option<&str> {
    let is_decision = |title: &str| DECISION_HEADINGS.contains(&&*plain_title(title));
    let mut blocks = typed_blocks(body).into_iter();
    blocks.find(|block| block.title(body).is_some_and(is_decision))?;
    let first = blocks.find(|block| block.kind != BlockKind::Comment)?;
    first.kind.is_prose().then(|| &body[first.span])
}

/// Folded, and without a number or an emoji.
pub(super) fn plain_title(title: &str) -> String {
    fold(title.trim_matches(|c: char| !c.is_alphabetic()))
}

/// The value of the first line such as `* **Status:** accepted`, or the lines below such a heading.
fn field<'a>(text: &'a str, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let after_name = |line: &'a str| {
        let line = without_marker(line).trim_start_matches(DECORATION);
        let (start, rest) = line.split_at_checked(name.len())?;
        let rest = rest.trim_start_matches([' ', '\r', '*', '_']);
        let is_field = rest.is_empty() || rest.starts_with([':', '|']);
        (is_field && start.eq_ignore_ascii_case(name)).then(|| rest.trim_start_matches(':'))
    };
    let mut lines = prose_lines(text).map(|(_, line)| line);
    let values = match lines.find_map(after_name) {
        None => Vec::new(),
        Some(value) if value.contains(char::is_alphanumeric) => vec![value],
        Some(_) => lines.take_while(|line| !line.starts_with('#')).collect(),
    };
    let values = values.into_iter();
    values.map(|value| without_marker(value).trim_matches(DECORATION))
}

/// "Superseded by ADR-7" is `superseded`, and "~~Proposed~~ Accepted (2026-03-01)" is `accepted`.
fn status_in(value: &str) -> Option<String> {
    let current = value.split("<!--").next()?.rsplit("~~").next()?;
    let current = current.trim_start_matches(|c: char| !c.is_alphabetic());
    let phrase = current.split(|c: char| !c.is_alphabetic() && c != ' ');
    let said = words(phrase.into_iter().next()?);
    let said = said.iter().map(|word| &*word.text);
    let said = said.take_while(|word| !["by", "on"].contains(word));
    let status = Vec::from_iter(said.take(MAX_STATUS_WORDS)).join(" ");
    (!status.is_empty()).then(|| status.replace("superceded", "superseded"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(text: &str) -> Document {
        Document::parse(text, "0001-queue").into_record()
    }

    #[test]
    fn the_status_and_the_date_are_read_however_they_are_written() {
        for header in [
            "# Queue\n\nDate: 2026-03-01\n\n## Status\n\nAccepted\n\nSupersedes [1. A](a.md)",
            "# Queue\r\n\r\nDate: 1 March 2026\r\n\r\n## Status\r\n\r\n**ACCEPTED**\r\n",
            "---\n# Optional.\nstatus: \"accepted\"\ndate: 2026-03-01\n---\n# Queue",
            "---\ntitle: 'Queue'\ndate: 2026-03-01\nstatus: Accepted\n---",
            "# Queue\n* Status: accepted <!-- optional -->\n* Date: 2026-03-01 <!-- optional -->",
            "# Queue\n- **Status**: ✅ Accepted on Monday\n- **Date:** 2026-03-01",
            "# Queue\n\n| | |\n|-|-|\n| Status | Accepted |\n| **Date** | 2026-03-01 |",
            "Queue\n=====\n\n## Date\n\n2026-03-01\n\n## Status: ~~Proposed~~ Accepted (again)",
            "# Queue\nDate: 2026-03-01\n\nStatus\n------\n\n<!-- Pick one -->\nAccepted.",
        ] {
            let record = record(&format!("{header}\n\n## Context\n\nStatus: 500 errors."));
            assert_eq!(record.name, "Queue", "{header}");
            assert_eq!(record.status.as_deref(), Some("accepted"), "{header}");
            assert_eq!(record.modified, parse_date("2026-03-01"), "{header}");
        }
        let status = |text| record(text).status;
        let ended = status("## Status\n\nAccepted\n\nSuperceded by [2. B](b.md)");
        assert_eq!(ended.as_deref(), Some("superseded"));
        assert_eq!(status("# Status codes\n\nStatus pages lie."), None);
    }

    #[test]
    fn the_reason_is_the_because_or_the_rationale_or_else_the_context() {
        let context = "# Q\n\n## Context and Problem Statement\n\nJobs get lost.\n\n";
        let chosen = "Chosen option: \"Postgres\", because we run it.";
        for (rest, decision, reason) in [
            ("## Decision\n\nUse it.", "Use it.", "Jobs get lost."),
            (
                "## 2. Decision\n\nUse it.\n\n## Rationale\n\nIt runs.",
                "Use it.",
                "It runs.",
            ),
            (
                &format!("## Decision Outcome\n\n{chosen}\n\n### Consequences\n\n* Good"),
                "Chosen option: \"Postgres\"",
                chosen,
            ),
        ] {
            let record = record(&format!("{context}{rest}"));
            assert_eq!(record.description.as_deref(), Some(decision));
            assert_eq!(record.reason(), Some(reason));
        }
        assert_eq!(Document::parse(context, "note").reason(), None);
    }
}
