//! The line structure of a body: headings, paragraphs, list items and code.

use std::ops::Range;

use super::{Note, links};
use crate::text::{count_newlines, lines_with_offsets, shorten};

/// A longer section is searched as several, so that it competes with notes of about its own size.
const SECTION_BYTES: usize = 3000;

pub(super) fn heading(line: &str) -> Option<&str> {
    let text = line.trim_start_matches('#');
    ((1..=6).contains(&(line.len() - text.len())) && text.starts_with(' ')).then(|| text.trim())
}

pub(super) fn first_heading(body: &str) -> Option<&str> {
    let underlined = body
        .split_once('\n')
        .filter(|(_, rest)| rest.starts_with("==="))
        .map(|(title, _)| title.trim());
    underlined
        .into_iter()
        .chain(prose_lines(body).filter_map(|(_, line)| heading(line)))
        .find(|text| !text.is_empty())
}

/// A line without its indentation, quote marks, bullet or number.
pub fn without_marker(line: &str) -> &str {
    let line = line.trim_start_matches([' ', '\t', '>']);
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers: &[char] = if after_number.len() < line.len() {
        &['.', ')']
    } else {
        &['-', '*', '+']
    };
    after_number
        .strip_prefix(markers)
        .and_then(|rest| rest.strip_prefix(' '))
        .map_or(line, str::trim_start)
}

/// Each line with its offset, and whether it belongs to a fenced code block.
fn lines_in_code(text: &str) -> impl Iterator<Item = (usize, &str, bool)> {
    lines_with_offsets(text).scan(false, |in_code, (offset, line)| {
        let trimmed = line.trim_start();
        let is_fence = trimmed.starts_with("~~~")
            || trimmed
                .strip_prefix("```")
                .is_some_and(|rest| !rest.trim_start_matches('`').contains('`'));
        *in_code ^= is_fence;
        Some((offset, line, *in_code || is_fence))
    })
}

pub fn prose_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    lines_in_code(text).filter_map(|(offset, line, in_code)| (!in_code).then_some((offset, line)))
}

/// The headings, paragraphs, list items, table rows and code blocks of `text`, as spans.
pub fn blocks(text: &str) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    let (mut open, mut was_code) = (false, false);
    for (offset, line, in_code) in lines_in_code(text) {
        let end = offset + line.trim_end().len();
        let is_heading = !in_code && heading(line).is_some();
        let is_item = line.starts_with('|')
            || without_marker(line).len() < line.trim_start_matches([' ', '\t', '>']).len();
        let goes_on = if in_code {
            was_code
        } else {
            open && !was_code && !is_heading && !is_item
        };
        match blocks.last_mut() {
            _ if end == offset => {}
            Some(last) if goes_on => last.end = end,
            _ => blocks.push(offset..end),
        }
        (open, was_code) = (end > offset && !is_heading, in_code);
    }
    blocks
}

/// The lines that are left when block comments are taken out, each with its index among all lines.
pub(super) fn without_comments(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut in_comment = false;
    lines_in_code(text)
        .enumerate()
        .filter_map(move |(index, (_, line, in_code))| {
            if !in_comment && (in_code || !line.trim_start().starts_with("<!--")) {
                return Some((index, line));
            }
            let after = line.split_once("-->").map(|(_, after)| after);
            in_comment = after.is_none();
            after
                .filter(|after| !after.trim().is_empty())
                .map(|after| (index, after))
        })
}

/// Splits a file of many subjects at its headings.
pub(super) fn split(file: &Note, drop_pointers: bool) -> Vec<Note> {
    let body = if drop_pointers {
        without_pointers(&file.body)
    } else {
        file.body.clone()
    };
    let mut sections: Vec<(&str, Range<usize>)> = Vec::new();
    for block in blocks(&body) {
        match (heading(&body[block.clone()]), sections.last_mut()) {
            (None, Some((_, span))) if span.len() < SECTION_BYTES => span.end = block.end,
            (title, last) => {
                let title = title
                    .or(last.map(|(title, _)| *title))
                    .unwrap_or(&file.name);
                sections.push((title, block));
            }
        }
    }
    let says_something = |text: &str| {
        text.lines()
            .any(|line| heading(line).is_none() && line.contains(char::is_alphanumeric))
    };
    let (mut counted_to, mut line) = (0, file.body_line);
    let mut notes = Vec::new();
    for (title, span) in sections
        .into_iter()
        .filter(|(_, span)| !drop_pointers || says_something(&body[span.clone()]))
    {
        line += count_newlines(&body[counted_to..span.start]);
        counted_to = span.start;
        let name = shorten(title, super::MAX_NAME_CHARS).into_owned();
        let (kind, modified) = (file.kind.clone(), file.modified);
        notes.push(Note {
            name,
            kind,
            modified,
            body: body[span].to_owned(),
            line,
            description_line: line,
            body_line: line,
            ..Note::default()
        });
    }
    if let Some(first) = notes.first_mut() {
        (first.description, first.extra) = (file.description.clone(), file.extra.clone());
    }
    notes
}

/// Blanks the lines that only point at a note: the note itself is the better answer.
fn without_pointers(body: &str) -> String {
    let mut links = links(body).into_iter().peekable();
    let mut kept = String::new();
    for (offset, line) in lines_with_offsets(body) {
        let on_line: Vec<_> =
            std::iter::from_fn(|| links.next_if(|link| link.span.start <= offset + line.len()))
                .collect();
        let is_pointer = on_line.iter().any(|link| {
            let names_instructions = ["CLAUDE.md", "AGENTS.md", "README.md", "MEMORY.md"]
                .iter()
                .any(|name| link.target.ends_with(name));
            link.is_entry(body) && (link.leads_its_line(body) || !names_instructions)
        });
        kept.extend([if is_pointer { "" } else { line }, "\n"]);
    }
    kept
}
