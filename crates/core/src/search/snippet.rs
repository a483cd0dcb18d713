//! The passage of a note that shows best why it was found.

use std::ops::Range;

use super::matches::{Match, densest};
use super::understand::Understood;
use whydex_text::Document;
use whydex_text::{Folded, count_newlines, lines_with_offsets, one_line};

const WIDTH_IN_WORDS: u32 = 28;
const LENGTH_IN_BYTES: usize = 240;
const LEAD_IN_BYTES: usize = 70;
/// The body has a line to go to, so another field must hold this much more of the query.
const BODY_ADVANTAGE: f32 = 1.5;

pub struct Snippet {
    /// On one line.
    pub text: String,
    /// The line of its rarest match.
    pub line: u32,
}

struct Field<'a> {
    text: &'a str,
    is_body: bool,
}

pub fn snippet(note: &Document, in_body: &[Match], query: &Understood) -> Snippet {
    if note.prompt().is_empty() {
        return best_of_fields(note, in_body, query);
    }
    // A short prompt is the turn's name, so it is not shown again. Nor is the turn before.
    let start = match note.messages.get(1) {
        Some(next) if one_line(note.prompt()) == note.name => next.span.start,
        _ => 0,
    };
    let rest = Document {
        body: note.body[start..].to_owned(),
        ..Document::default()
    };
    let shifted = |found: &Match| {
        let span = found.span.start.checked_sub(start)?..found.span.end - start;
        Some(Match {
            span,
            ..found.clone()
        })
    };
    let in_rest = Vec::from_iter(in_body.iter().filter_map(shifted));
    best_of_fields(&rest, &in_rest, query)
}

fn best_of_fields(note: &Document, in_body: &[Match], query: &Understood) -> Snippet {
    let description = note.description.as_deref().unwrap_or_default();
    let fields = [
        (&*note.body, true),
        (description, false),
        (&*note.extra, false),
    ];
    let mut best: Option<(f32, Snippet)> = None;
    for field in fields.map(|(text, is_body)| Field { text, is_body }) {
        if let Some(start) = first_phrase(field.text, query) {
            return field.snippet(note, start..start, start);
        }
        // Rescoring reads only the start of a very long body.
        let matches = if field.is_body && !in_body.is_empty() {
            in_body
        } else {
            &query.matcher.find(field.text)
        };
        let (run, idf) = densest(matches, WIDTH_IN_WORDS, &query.concepts);
        let idf_of = |found: &Match| query.matched_idf([found]);
        let Some(rarest) = run
            .iter()
            .rev()
            .max_by(|a, b| idf_of(a).total_cmp(&idf_of(b)))
        else {
            continue;
        };
        if best
            .as_ref()
            .is_none_or(|(most, _)| idf > most * BODY_ADVANTAGE)
        {
            let focus = run[0].span.start..run[run.len() - 1].span.end;
            best = Some((idf, field.snippet(note, focus, rarest.span.start)));
        }
    }
    if let Some((_, snippet)) = best {
        return snippet;
    }
    let (text, line) = match note.statement() {
        Some(statement) => (statement, note.line_of(statement)),
        None if description.is_empty() => (&*note.body, note.line),
        None => (description, note.line),
    };
    let text = excerpt(text, 0..0);
    Snippet { text, line }
}

/// A text from the line in which the most of the query stands, for a reader with room for `bytes`.
/// It begins earlier if the text would end before that room is used up.
pub fn passage<'a>(text: &'a str, query: &Understood, bytes: usize) -> &'a str {
    let matches = query.matcher.find(text);
    let (run, _) = densest(&matches, WIDTH_IN_WORDS, &query.concepts);
    let focus = run.first().map_or(0, |first| first.span.start);
    let latest = text.floor_char_boundary(focus.min(text.len().saturating_sub(bytes)));
    let earliest = text.floor_char_boundary(latest.saturating_sub(bytes / 3));
    let lead = &text[earliest..latest];
    let after = |end: &str| lead.rfind(end).map(|at| earliest + at + end.len());
    let opening = (earliest == 0).then_some(0);
    let start = after("\n")
        .or(opening)
        .or_else(|| after(". "))
        .or_else(|| after(" "));
    &text[start.unwrap_or(latest)..]
}

impl Field<'_> {
    fn snippet(&self, note: &Document, focus: Range<usize>, anchor: usize) -> Snippet {
        let line = if self.is_body {
            note.body_line + count_newlines(&self.text[..anchor])
        } else {
            note.description_line
        };
        Snippet {
            text: excerpt(self.text, focus),
            line,
        }
    }
}

fn first_phrase(text: &str, query: &Understood) -> Option<usize> {
    let phrase = query.required.first()?;
    let (offset, line) =
        lines_with_offsets(text).find(|(_, line)| phrase.is_in(&Folded::new(line)))?;
    Some(offset + line.to_ascii_lowercase().find(phrase.as_str()).unwrap_or(0))
}

/// From the start of the sentence in which `focus` begins, if that is near, to the end of a word.
fn excerpt(text: &str, focus: Range<usize>) -> String {
    let earliest = text.floor_char_boundary(focus.start.saturating_sub(LEAD_IN_BYTES));
    let lead = &text[earliest..focus.start];
    let after = |end: &str| lead.rfind(end).map(|at| at + end.len());
    let (start, opening) = match ["\n", ". ", "。"].into_iter().filter_map(after).max() {
        Some(sentence) => (earliest + sentence, ""),
        None if earliest == 0 => (0, ""),
        None => (earliest + lead.find(' ').unwrap_or(0), "…"),
    };

    let latest = focus
        .end
        .clamp(start + LENGTH_IN_BYTES, start + 2 * LENGTH_IN_BYTES);
    let latest = text.floor_char_boundary(latest);
    let tail_start = focus.end.clamp(start, latest);
    let tail = &text[tail_start..latest];
    let mut paragraph_ends = tail.match_indices("\n\n").map(|(at, _)| tail_start + at);
    let (end, closing) = match paragraph_ends.find(|end| end - start > LEAD_IN_BYTES) {
        Some(end) => (end, ""),
        None if latest == text.len() => (latest, ""),
        None => {
            let last_space = tail.rfind(' ').filter(|at| tail.len() - at < 24);
            (tail_start + last_space.unwrap_or(tail.len()), "…")
        }
    };
    format!("{opening}{}{closing}", one_line(&text[start..end]))
}
