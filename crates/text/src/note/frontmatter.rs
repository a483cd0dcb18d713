//! Finds frontmatter and reads it a line at a time, as its writer meant it.
//!
//! One note in twenty is not the YAML that it looks like, so a plain value is taken as written and
//! only quoted, block and flow values go to the YAML parser. The work is linear in the input.

use std::borrow::Cow;
use std::ops::Range;

use super::yaml::{self, KNOWN_KEYS};
use crate::{count_newlines, lines_with_offsets};

/// Keys that Claude Code adds for itself. They say nothing of a note's subject.
const BOOKKEEPING_KEYS: [&str; 4] = ["node_type", "originSessionId", "modified", "pinned"];

pub struct Frontmatter<'a> {
    text: &'a str,
    preamble: &'a str,
    blocks: Vec<FencedBlock>,
    pub body_start: usize,
}

struct FencedBlock {
    inside: Range<usize>,
    end: usize,
    closed: bool,
}

/// A key at the top level or directly under `metadata`, with all the lines of its value.
pub(super) struct KeyValue<'a> {
    pub key: &'a str,
    pub value: &'a str,
    pub line: u32,
}

/// Something that a strict YAML reader gets wrong.
pub struct Problem {
    pub line: u32,
    pub message: String,
    pub fix: String,
}

impl<'a> Frontmatter<'a> {
    pub fn find(text: &'a str) -> Self {
        let mut start = after_comments(text);
        let mut blocks: Vec<FencedBlock> = block_at(text, start).into_iter().collect();
        if blocks.is_empty() {
            start = after_banner(text, start);
            blocks = Vec::from_iter(sure_block_at(text, start));
        }
        while let Some(last) = blocks.last()
            && last.closed
            && let Some(next) = sure_block_at(text, last.end)
        {
            blocks.push(next);
        }
        let body_start = blocks.last().map_or(0, |block| block.end);
        Self {
            text,
            preamble: &text[..start.min(body_start)],
            blocks,
            body_start,
        }
    }

    /// The comments or the banner above the first fence.
    pub fn preamble(&self) -> &'a str {
        self.preamble
    }

    /// Each key with its whole decoded value. Those under `metadata` count as top-level keys.
    pub fn fields(&self) -> Vec<(&'a str, String)> {
        let entries = self.entries().into_iter();
        let keyed = entries.filter(|entry| !entry.key.is_empty());
        keyed.map(|entry| (entry.key, entry.scalar())).collect()
    }

    /// The line of the first of Git's conflict markers, if a merge left any.
    pub fn conflict_line(&self) -> Option<u32> {
        let above_body = &self.text[..self.body_start];
        memchr::memchr3(b'<', b'|', b'>', above_body.as_bytes())?;
        let mut lines = above_body.lines().zip(1..);
        let first = lines.find(|(line, _)| is_conflict_marker(line) && !line.starts_with('='));
        first.map(|(_, number)| number)
    }

    pub(super) fn entries(&self) -> Vec<KeyValue<'a>> {
        let mut entries = Vec::new();
        let (mut counted_to, mut line) = (0, 1);
        for block in &self.blocks {
            line += count_newlines(&self.text[counted_to..block.inside.start]);
            counted_to = block.inside.start;
            for entry in split_entries(&self.text[block.inside.clone()], line) {
                match entry.value.split_once('\n') {
                    Some((first, nested))
                        if entry.key.eq_ignore_ascii_case("metadata")
                            && first.trim().is_empty() =>
                    {
                        entries.extend(split_entries(nested, entry.line + 1));
                    }
                    _ => entries.push(entry),
                }
            }
        }
        entries
    }

    pub fn problems(&self) -> Vec<Problem> {
        // Whatever else a YAML reader would object to follows from the markers.
        if let Some(line) = self.conflict_line() {
            let message = "the frontmatter has the markers of an unresolved Git merge conflict";
            let fix = "Keep one side of the conflict, and delete the marker lines.";
            return vec![Problem::new(line, message, fix)];
        }
        let entries = self.entries();
        let blocks = 0..self.blocks.len().min(2);
        let mut problems = Vec::from_iter(blocks.filter_map(|nth| self.problem_in(nth, &entries)));
        let is_prose =
            |entry: &&KeyValue<'_>| matches!(known(entry.key), Some("name" | "description"));
        for entry in entries.iter().filter(is_prose).take(4) {
            let is_plain = !entry.value.trim_start().starts_with(['"', '\'', '|', '>']);
            let is_reported = problems.iter().any(|problem| problem.line == entry.line);
            if is_plain && entry.value.contains(" #") && !is_reported {
                let key = entry.key;
                let message = format!("YAML cuts `{key}` at ` #` and takes the rest for a comment");
                problems.push(entry.needs_quotes(&message));
            }
        }
        problems
    }

    /// What keeps the nth block from being read at all.
    fn problem_in(&self, nth: usize, entries: &[KeyValue<'_>]) -> Option<Problem> {
        let block = &self.blocks[nth];
        let fence = count_newlines(&self.text[..block.inside.start]);
        if !block.closed {
            let message = "the frontmatter has no closing fence";
            let fix = "Add a line of `---` below the last key.";
            return Some(Problem::new(fence, message, fix));
        }
        if nth > 0 {
            let message = "this second frontmatter block is read as body text";
            return Some(Problem::new(fence, message, "Merge the two blocks."));
        }
        let (line, error) = yaml::first_error(&self.text[block.inside.clone()])?;
        let message = format!("the frontmatter is not valid YAML ({error})");
        let problem = match entries.iter().rfind(|entry| entry.line <= fence + line) {
            Some(entry) => entry.needs_quotes(&message),
            None => Problem::new(fence + line, &message, "Write each line as `key: value`."),
        };
        Some(problem)
    }
}

impl Problem {
    fn new(line: u32, message: &str, fix: &str) -> Self {
        Self {
            line,
            message: message.into(),
            fix: fix.into(),
        }
    }
}

impl KeyValue<'_> {
    /// The non-empty values that this entry gives to keys that whydex understands.
    pub fn known_values(&self) -> Vec<(&'static str, String)> {
        let mut values = match known(self.key) {
            Some(key) => vec![(key, self.scalar())],
            None if self.key.eq_ignore_ascii_case("metadata") => yaml::known_in_mapping(self.value),
            None => Vec::new(),
        };
        values.retain(|(_, value)| !matches!(value.as_str(), "" | "~" | "null"));
        values
    }

    /// The entry as it is searched: without bookkeeping, and without the keys that every note has.
    pub fn searchable(&self) -> String {
        let value = without_conflict_markers(self.value);
        let mapping = value
            .trim()
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'));
        match mapping {
            Some(pairs) if self.key.eq_ignore_ascii_case("metadata") => pairs
                .split(',')
                .map(|pair| split_key(pair).unwrap_or(("", pair)))
                .map(|(key, value)| searchable_pair(key, value))
                .collect(),
            _ => searchable_pair(self.key, &value),
        }
    }

    fn needs_quotes(&self, message: &str) -> Problem {
        let fix = format!(
            "Put the value of `{}` in double quotes, with `\\\"` for each quote inside it.",
            self.key
        );
        Problem::new(self.line, message, &fix)
    }

    fn scalar(&self) -> String {
        let value = without_conflict_markers(self.value);
        let value = value.trim();
        let unquoted = ['"', '\'']
            .iter()
            .find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
        // Most quoted values have nothing to decode, and the YAML parser is slow to start.
        let is_literal =
            unquoted.is_some_and(|inside| !inside.contains(&value[..1]) && !inside.contains('\\'));
        let needs_parser = !is_literal && value.starts_with(['"', '\'', '|', '>']);
        let decoded = needs_parser.then(|| yaml::scalar(value)).flatten();
        // In `"a" and "b"`, the first quote is closed before the end.
        let is_one_quotation = |inside: &&str| {
            inside
                .split_once(&value[..1])
                .is_none_or(|(before, after)| before.ends_with(' ') || !after.starts_with(' '))
        };
        let unquoted = unquoted.filter(is_one_quotation);
        let value = decoded.as_deref().or(unquoted).unwrap_or(value);
        value
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
    }
}

fn searchable_pair(key: &str, value: &str) -> String {
    let is_bookkeeping = BOOKKEEPING_KEYS
        .iter()
        .any(|own| own.eq_ignore_ascii_case(key));
    if is_bookkeeping || value.trim().is_empty() && key.eq_ignore_ascii_case("metadata") {
        String::new()
    } else if key.is_empty() || known(key).is_some() {
        format!("\n{}", value.trim_start())
    } else {
        format!("\n{key}:{value}")
    }
}

fn is_conflict_marker(line: &str) -> bool {
    ["<<<<<<<", "|||||||", "=======", ">>>>>>>"]
        .iter()
        .any(|marker| {
            line.strip_prefix(marker)
                .is_some_and(|label| label.is_empty() || label.starts_with(' '))
        })
}

pub(super) fn without_conflict_markers(text: &str) -> Cow<'_, str> {
    if !text.contains('\n') && !is_conflict_marker(text) {
        return text.into();
    }
    let lines = text.split('\n').filter(|line| !is_conflict_marker(line));
    lines.collect::<Vec<_>>().join("\n").into()
}

fn known(key: &str) -> Option<&'static str> {
    KNOWN_KEYS
        .into_iter()
        .find(|known| known.eq_ignore_ascii_case(key))
}

fn is_padding(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}' || c == '\u{fffd}'
}

fn after_comments(text: &str) -> usize {
    let mut rest = text.trim_start_matches(is_padding);
    while let Some((_, after)) = rest
        .strip_prefix("<!--")
        .and_then(|comment| comment.split_once("-->"))
    {
        rest = after.trim_start_matches(is_padding);
    }
    text.len() - rest.len()
}

/// Skips the quotations, titles and conflict markers that people and tools put on top of a file.
fn after_banner(text: &str, from: usize) -> usize {
    let mut is_in_quotation = false;
    for (offset, line) in lines_with_offsets(&text[from..]) {
        let line = line.trim_start_matches(is_padding);
        // A quotation goes on in a line without `>`, until a blank line or a fence.
        let goes_on = is_in_quotation && !line.is_empty() && !is_fence(line);
        is_in_quotation = goes_on || line.starts_with('>');
        let is_comment = line.starts_with("<!--") && line.trim_end().ends_with("-->");
        let is_title = line.starts_with("# ");
        if !(is_in_quotation
            || is_comment
            || is_title
            || line.is_empty()
            || is_conflict_marker(line))
        {
            return from + offset;
        }
    }
    text.len()
}

/// Below the top of a file, `---` is more often a rule than a fence, so more proof is asked for.
fn sure_block_at(text: &str, from: usize) -> Option<FencedBlock> {
    block_at(text, from).filter(|block| block.closed && has_known_key(&text[block.inside.clone()]))
}

fn has_known_key(block: &str) -> bool {
    let mut keys = block.lines().filter_map(split_key);
    keys.any(|(key, _)| known(key).is_some())
}

fn is_fence(line: &str) -> bool {
    let line = line.trim_end_matches(is_padding);
    line.len() >= 3 && line.bytes().all(|byte| byte == b'-')
}

fn block_at(text: &str, from: usize) -> Option<FencedBlock> {
    let rest = text[from..].trim_start_matches(is_padding);
    let (fence, rest) = rest.split_once('\n')?;
    if !is_fence(fence) {
        return None;
    }
    let start = text.len() - rest.len();
    // Where the block ends if no fence closes it: at the first line that is no key or value.
    let mut keys_end = None;
    let (mut has_key, mut after_blank) = (false, false);
    for (offset, line) in lines_with_offsets(rest) {
        if is_fence(line) || line == "..." {
            let end = text.len().min(start + offset + line.len() + 1);
            return (has_key || rest[..offset].trim().is_empty()).then_some(FencedBlock {
                inside: start..start + offset,
                end,
                closed: true,
            });
        }
        if is_conflict_marker(line) {
            continue;
        }
        let blank = line.trim().is_empty();
        let is_key = split_key(line).is_some();
        let is_prose = !blank && !is_key && !line.starts_with([' ', '\t']);
        has_key |= is_key;
        if has_key && (blank || is_prose) {
            keys_end.get_or_insert(start + offset);
        }
        if is_prose && (after_blank || !has_key) && !line.starts_with('#') {
            break;
        }
        after_blank = blank;
    }
    let end = keys_end.unwrap_or(text.len());
    has_known_key(&text[start..end]).then_some(FencedBlock {
        inside: start..end,
        end,
        closed: false,
    })
}

fn split_key(line: &str) -> Option<(&str, &str)> {
    let colon = line.bytes().position(|byte| byte == b':')?;
    let (key, value) = (&line[..colon], &line[colon + 1..]);
    let key = key.trim().trim_matches(['"', '\'', '\u{fffd}']);
    let is_name = key.starts_with(char::is_alphanumeric)
        && key
            .chars()
            .all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'));
    (is_name
        && (value.is_empty() || value.starts_with(char::is_whitespace) || known(key).is_some()))
    .then_some((key, value))
}

/// Splits at the keys that are indented no further than the first. Other lines go on a value.
fn split_entries(block: &str, first_line: u32) -> Vec<KeyValue<'_>> {
    let mut entries: Vec<KeyValue<'_>> = Vec::new();
    let (mut level, mut value_start) = (None, 0);
    for ((offset, text), line) in lines_with_offsets(block).zip(first_line..) {
        let indent = text.len() - text.trim_start().len();
        let end = offset + text.len();
        let key = split_key(text);
        if key.is_some() && level.is_none() {
            level = Some(indent);
        }
        let key = if Some(indent) <= level { key } else { None };
        let is_comment = text.trim_start().starts_with('#') && indent <= level.unwrap_or(0);
        match (key, entries.last_mut()) {
            (None, Some(entry)) if !is_comment => entry.value = &block[value_start..end],
            _ => {
                let (key, value) = key.unwrap_or(("", text));
                value_start = end - value.len();
                entries.push(KeyValue { key, value, line });
            }
        }
    }
    entries
}
