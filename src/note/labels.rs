//! The labelled parts of a body: **Why:** and **How to apply:**, in all their spellings.

use std::ops::Range;

use super::sections::{heading, prose_lines, without_marker};
use crate::text::fold;

/// Folded, and matched at the start of a label.
const WHY: [&str; 18] = [
    "why",
    "reason",
    "rationale",
    "pourquoi",
    "raison",
    "warum",
    "grund",
    "begrundung",
    "por que",
    "motivo",
    "почему",
    "причина",
    "为什么",
    "為什麼",
    "原因",
    "理由",
    "이유",
    "왜",
];
const HOW: [&str; 12] = [
    "how to apply",
    "comment appliquer",
    "comment l'appliquer",
    "anwendung",
    "wie anwenden",
    "como aplicar",
    "как применять",
    "如何应用",
    "如何應用",
    "怎么用",
    "適用方法",
    "적용",
];
const MAX_LABEL_BYTES: usize = 120;
const MAX_CODE_BYTES: usize = 8192;

struct Label<'a> {
    text: &'a str,
    /// With its stars or hashes and its colon.
    span: Range<usize>,
    is_heading: bool,
}

impl Label<'_> {
    /// What follows the first of `words` with which the label starts.
    fn after(&self, words: &[&str]) -> Option<String> {
        let folded = fold(self.text);
        let folded = folded.trim_start_matches(|c: char| !c.is_alphabetic());
        let rest = words.iter().find_map(|word| folded.strip_prefix(word))?;
        let rest = rest.strip_prefix('s').unwrap_or(rest);
        (!rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '-'))
            .then(|| rest.trim().to_owned())
    }
}

pub(super) fn reason(body: &str) -> Option<&str> {
    labelled(body, &WHY)
}

/// The value of a key such as `why`.
pub(super) fn reason_in_frontmatter(extra: &str) -> Option<&str> {
    let values = extra
        .lines()
        .filter_map(|line| line.split_once(':'))
        .filter(|(key, _)| WHY[..3].iter().any(|word| word.eq_ignore_ascii_case(key)));
    values
        .map(|(_, value)| value.trim_matches([' ', '"', '\'', '|', '>', '-']))
        .find(|value| !value.is_empty())
}

/// Where each plain "Why" label starts.
pub(super) fn reason_offsets(body: &str) -> Vec<usize> {
    labels(body)
        .iter()
        .filter(|label| label.after(&WHY).is_some_and(|rest| is_bare(&rest)))
        .map(|label| label.span.start)
        .collect()
}

/// Whether the first line of `text` opens with a Why or a How to apply.
pub(super) fn is_label_line(text: &str) -> bool {
    let line = text.lines().next().unwrap_or_default();
    let opens = |label: &Label<'_>| !line[..label.span.start].contains(char::is_alphabetic);
    labels(line).first().is_some_and(|label| {
        opens(label) && label.after(&WHY).or_else(|| label.after(&HOW)).is_some()
    })
}

/// "Why not a hook:" is part of what it says. "Why:" is not.
fn is_bare(rest_of_label: &str) -> bool {
    matches!(rest_of_label, "" | "it matters" | "this matters" | "방법")
}

pub(super) fn how_to_apply(body: &str) -> Option<&str> {
    labelled(body, &HOW)
}

pub(super) fn statement(body: &str) -> Option<&str> {
    let explains = |label: &Label<'_>| label.after(&WHY).or_else(|| label.after(&HOW)).is_some();
    let end = labels(body)
        .into_iter()
        .find(explains)
        .map_or(body.len(), |label| label.span.start);
    let is_text = |line: &str| {
        heading(line).is_none() && line.contains(char::is_alphanumeric) && !line.starts_with("<!--")
    };
    let (start, _) = prose_lines(&body[..end]).find(|(_, line)| is_text(line))?;
    // Without the bullet of the label that follows.
    Some(first_paragraph(
        body[start..end].trim_end_matches([' ', '-', '>']),
    ))
}

fn labelled<'a>(body: &'a str, words: &[&str]) -> Option<&'a str> {
    let labels = labels(body);
    let candidates = labels
        .iter()
        .enumerate()
        .filter_map(|(at, label)| Some((at, is_bare(&label.after(words)?))));
    let (at, bare) = candidates.min_by_key(|&(at, bare)| (!bare, at))?;
    let label = &labels[at];
    let is_known = |next: &Label<'_>| next.after(&HOW).is_some() || next.after(&WHY).is_some();
    let starts_paragraph = |next: &Label<'_>| {
        body[..next.span.start].ends_with("\n\n")
            && !body[label.span.end..next.span.start].trim().is_empty()
    };
    let depth = |label: &Label<'_>| {
        body[label.span.start..]
            .bytes()
            .take_while(|&byte| byte == b'#')
            .count()
    };
    let is_below = |next: &Label<'_>| label.is_heading && depth(next) > depth(label);
    let next = labels[at + 1..].iter().find(|next| {
        next.is_heading && !is_below(next)
            || is_known(next)
            || (!label.is_heading && starts_paragraph(next))
    });
    let section = body[label.span.end..next.map_or(body.len(), |next| next.span.start)].trim();
    let section = section.trim_end_matches(['-', '>']).trim_end();
    // With nothing to close it, a label covers its own paragraph and not the rest of the note.
    let section = if label.is_heading || next.is_some_and(is_known) {
        section
    } else {
        first_paragraph(section)
    };
    let end = section.as_ptr() as usize - body.as_ptr() as usize + section.len();
    (!section.is_empty()).then(|| {
        if bare || label.is_heading {
            section
        } else {
            &body[label.span.start..end]
        }
    })
}

/// Up to the first blank line, but with a list or code that the paragraph introduces.
fn first_paragraph(text: &str) -> &str {
    let goes_on = |at: usize| {
        let next = text[at..].trim_start_matches('\n');
        let is_in_code = || text[..at].matches("```").count() % 2 == 1;
        text[..at].ends_with([':', '：'])
            || without_marker(next).len() < next.len()
            || at < MAX_CODE_BYTES && is_in_code()
    };
    text[..text
        .match_indices("\n\n")
        .map(|(at, _)| at)
        .find(|&at| !goes_on(at))
        .unwrap_or(text.len())]
        .trim()
}

fn labels(body: &str) -> Vec<Label<'_>> {
    let mut found = Vec::new();
    for (offset, line) in prose_lines(body) {
        if let Some(text) = heading(line) {
            let text = text.trim_matches(['*', ':', '：', '?', ' ']);
            found.push(Label {
                text,
                span: offset..offset + line.len(),
                is_heading: true,
            });
            continue;
        }
        let first = line.len() - without_marker(line).len();
        let later = line
            .match_indices(" **")
            .map(|(at, _)| at + 1)
            .filter(|&at| at > first);
        for at in std::iter::once(first).chain(later) {
            let is_inside_another = found
                .last()
                .is_some_and(|last: &Label<'_>| last.span.end > offset + at);
            if !is_inside_another && let Some((text, length)) = label_at(&line[at..], at == first) {
                found.push(Label {
                    text,
                    span: offset + at..offset + at + length,
                    is_heading: false,
                });
            }
        }
    }
    found
}

/// The label at the start of `text`, and how many bytes it takes.
fn label_at(text: &str, starts_line: bool) -> Option<(&str, usize)> {
    const COLONS: [char; 2] = [':', '：'];
    let near = &text[..text.floor_char_boundary(MAX_LABEL_BYTES)];
    let Some(emphasis) = ["**", "__", "*", "_"]
        .into_iter()
        .find(|mark| near.starts_with(mark))
    else {
        let (label, rest) = near.split_once(COLONS)?;
        let folded = fold(label.trim());
        return (WHY.contains(&&*folded) || HOW.contains(&&*folded))
            .then_some((label, near.len() - rest.len()));
    };
    let (label, rest) = near[emphasis.len()..].split_once(emphasis)?;
    let after_colon = rest.trim_start().strip_prefix(COLONS);
    let has_colon = after_colon.is_some() || label.trim_end().ends_with(COLONS);
    let stands_alone =
        starts_line && (label.ends_with(['.', '?']) || rest.is_empty() || rest.starts_with(" —"));
    let length = near.len()
        - after_colon
            .or(rest.strip_prefix(" —"))
            .unwrap_or(rest)
            .len();
    (has_colon || stands_alone)
        .then(|| (label.trim_end_matches([':', '：', '.', '?', ' ']), length))
}
