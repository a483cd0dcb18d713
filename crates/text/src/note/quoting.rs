//! How to quote frontmatter values so that a strict YAML reader gets what their writer meant.
//!
//! Nothing is taken on trust: a quoting is offered only if the problem is then gone, and the note
//! still reads as it did.

use std::ops::Range;

use super::frontmatter::Frontmatter;
use crate::Document;
use crate::lines_with_offsets;

/// A YAML reader stops at its first error, so each round finds one more value.
const MAX_ROUNDS: usize = 64;

/// The quoting of the value that starts on `line`.
pub struct Quoting {
    pub line: u32,
    pub edits: Vec<Edit>,
}

/// Only quotes and backslashes are written, so every other byte of the value stays as it is.
#[derive(Clone)]
pub struct Edit {
    pub span: Range<usize>,
    pub text: &'static str,
}

/// A quoting for every value of the file `text` that needs one and can have one.
pub fn quotings(text: &str) -> Vec<Quoting> {
    let head = &text[..Frontmatter::find(text).body_start];
    let mut found: Vec<Quoting> = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let so_far: Vec<Edit> = found.iter().flat_map(|done| done.edits.clone()).collect();
        let is_new = |line: &u32| found.iter().all(|done| done.line != *line);
        let lines = problem_lines(&edited(head, &so_far));
        let next = lines.into_iter().filter(is_new).find_map(|line| {
            let mends = |edits: &Vec<Edit>| {
                let quoted = edited(head, &[so_far.as_slice(), edits].concat());
                !problem_lines(&quoted).contains(&line) && reads_the_same(head, &quoted)
            };
            let edits = ways_to_quote(head, value_on(head, line)?)
                .into_iter()
                .find(mends)?;
            Some(Quoting { line, edits })
        });
        match next {
            Some(quoting) => found.push(quoting),
            None => break,
        }
    }
    found
}

fn problem_lines(head: &str) -> Vec<u32> {
    let problems = Frontmatter::find(head).problems();
    problems.iter().map(|problem| problem.line).collect()
}

fn reads_the_same(before: &str, after: &str) -> bool {
    let (before, after) = (Document::parse(before, ""), Document::parse(after, ""));
    before.identity() == after.identity()
        && before.kind == after.kind
        && before.modified == after.modified
        && before.session == after.session
}

/// The span of the value after the key on `line`, with the indented lines that carry it on.
fn value_on(head: &str, line: u32) -> Option<Range<usize>> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = lines_with_offsets(head).skip(line.checked_sub(1)? as usize);
    let (offset, first) = lines.next()?;
    let (_, value) = first.split_once(": ")?;
    let value = value.trim_start();
    let (last_offset, last) = lines
        .take_while(|(_, next)| indent(next) > indent(first) && !next.trim().is_empty())
        .last()
        .unwrap_or((offset, first));
    (!value.is_empty())
        .then(|| offset + first.len() - value.len()..last_offset + last.trim_end().len())
}

/// In `"fast" mode` the quotes are part of the value, and in `"say "done" late"` the outer are not.
fn ways_to_quote(head: &str, value: Range<usize>) -> Vec<Vec<Edit>> {
    let around = |inside: Range<usize>| {
        let edit = |span, text| Edit { span, text };
        let mut edits = vec![edit(value.start..inside.start, "\"")];
        for (at, _) in head[inside.clone()].match_indices(['"', '\\']) {
            edits.push(edit(inside.start + at..inside.start + at, "\\"));
        }
        edits.push(edit(inside.end..value.end, "\""));
        edits
    };
    let mut ways = vec![around(value.clone())];
    let text = &head[value.clone()];
    let is_in = |quote: char| text.len() > 1 && text.starts_with(quote) && text.ends_with(quote);
    if is_in('"') || is_in('\'') {
        ways.push(around(value.start + 1..value.end - 1));
    }
    ways
}

fn edited(text: &str, edits: &[Edit]) -> String {
    let mut edits: Vec<&Edit> = edits.iter().collect();
    edits.sort_by_key(|edit| edit.span.start);
    let (mut edited, mut copied_to) = (String::new(), 0);
    for edit in edits {
        edited += &text[copied_to..edit.span.start.max(copied_to)];
        edited += edit.text;
        copied_to = edit.span.end.max(copied_to);
    }
    edited + &text[copied_to..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quoted(keys: &str) -> String {
        let text = format!("---\n{keys}\n---\n");
        let edits: Vec<Edit> = quotings(&text)
            .into_iter()
            .flat_map(|one| one.edits)
            .collect();
        let text = edited(&text, &edits);
        text["---\n".len()..text.len() - "\n---\n".len()].to_owned()
    }

    #[test]
    fn a_value_is_quoted_as_its_writer_meant_it() {
        for (before, after) in [
            ("name: order: first  ", r#"name: "order: first"  "#),
            ("name: fix #4", r#"name: "fix #4""#),
            (r#"name: "fast" mode"#, r#"name: "\"fast\" mode""#),
            (r#"name: "say "done" late""#, r#"name: "say \"done\" late""#),
            ("name: 'it's fine'", r#"name: "it's fine""#),
            (r"name: in C:\dir: x", r#"name: "in C:\\dir: x""#),
            (
                "name: one: a\n  two\ntype: user",
                "name: \"one: a\n  two\"\ntype: user",
            ),
            (
                "name: a: b\ndescription: `c` d\nmetadata:\n  note: e: f",
                "name: \"a: b\"\ndescription: \"`c` d\"\nmetadata:\n  note: \"e: f\"",
            ),
        ] {
            assert_eq!(quoted(before), after);
        }
    }

    #[test]
    fn what_quotes_cannot_mend_is_left_alone() {
        for keys in [
            "name: fine",
            "name: n\nmetadata:\n\ttype: user",
            "name: n\n<<<<<<< HEAD\ntype: user\n=======\ntype: project\n>>>>>>> other",
        ] {
            assert_eq!(quoted(keys), keys);
        }
    }
}
