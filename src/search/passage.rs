//! The passage of a note that shows best why it was found.

use std::ops::Range;

use super::concepts::Concept;
use super::matches::{Match, Matcher, densest};
use crate::note::Note;
use crate::text::{Folded, Literal, count_newlines, lines_with_offsets, mask_secrets, one_line};

const WIDTH_IN_WORDS: u32 = 28;
const LENGTH_IN_BYTES: usize = 240;
const LEAD_IN_BYTES: usize = 70;

pub(super) struct Passage {
    /// On one line, with secrets masked.
    pub text: String,
    /// That of its weightiest match.
    pub line: u32,
}

pub(super) fn best(
    note: &Note,
    in_body: &[Match],
    concepts: &[Concept],
    required: &[Literal],
    matcher: &mut Matcher,
) -> Passage {
    let description = note.description.as_deref().unwrap_or_default();
    let fields = [
        (&*note.body, Some(note.body_line)),
        (description, None),
        (&*note.extra, None),
    ];
    let place =
        |text: &str, first_line: Option<u32>, focus: Range<usize>, strongest: usize| Passage {
            line: first_line.map_or(note.description_line, |first| {
                first + count_newlines(&text[..strongest])
            }),
            text: excerpt(text, focus),
        };
    let mut best: Option<(f32, usize, Range<usize>, usize)> = None;
    for (field, (text, first_line)) in fields.into_iter().enumerate() {
        let line_with = |literal: &Literal| {
            lines_with_offsets(text).find(|(_, line)| literal.is_in(&Folded::new(line)))
        };
        if let Some((offset, line)) = required.first().and_then(line_with) {
            let start = offset
                + line
                    .to_ascii_lowercase()
                    .find(required[0].as_str())
                    .unwrap_or(0);
            return place(text, first_line, start..start, start);
        }
        // Closeness reads only the start of a very long body.
        let found = (field > 0 || in_body.is_empty()).then(|| matcher.find(text));
        let matches = found.as_deref().unwrap_or(in_body);
        let (run, mass) = densest(matches, WIDTH_IN_WORDS, concepts);
        // The body has the line to go to, so another field must be clearly better.
        if !run.is_empty() && best.as_ref().is_none_or(|(most, ..)| mass > most * 1.5) {
            let worth = |found: &Match| {
                found.weight * concepts[found.concept].weight * concepts[found.concept].rarity
            };
            let strongest = matches[run.clone()]
                .iter()
                .rev()
                .max_by(|a, b| worth(a).total_cmp(&worth(b)));
            let focus = matches[run.start].span.start..matches[run.end - 1].span.end;
            best = Some((
                mass,
                field,
                focus,
                strongest.map_or(0, |found| found.span.start),
            ));
        }
    }
    match (best, note.statement()) {
        (Some((_, field, focus, strongest)), _) => {
            place(fields[field].0, fields[field].1, focus, strongest)
        }
        (None, Some(statement)) => Passage {
            text: excerpt(statement, 0..0),
            line: note.line_of(statement),
        },
        (None, None) => Passage {
            text: excerpt(
                if description.is_empty() {
                    &note.body
                } else {
                    description
                },
                0..0,
            ),
            line: note.line,
        },
    }
}

/// From the start of the sentence in which `focus` begins, if that is near, to the end of a word.
fn excerpt(text: &str, focus: Range<usize>) -> String {
    // Masked first, since a secret that was cut in two would no longer be recognised.
    let text = mask_secrets(text);
    let focus = text.floor_char_boundary(focus.start)..text.ceil_char_boundary(focus.end);
    let earliest = text.floor_char_boundary(focus.start.saturating_sub(LEAD_IN_BYTES));
    let lead = &text[earliest..focus.start];
    let sentence = ["\n", ". ", "。"]
        .iter()
        .filter_map(|end| lead.rfind(end).map(|at| at + end.len()))
        .max()
        .or((earliest == 0).then_some(0));
    let start = earliest + sentence.or_else(|| lead.find(' ')).unwrap_or(0);

    let latest = text.floor_char_boundary(
        (start + LENGTH_IN_BYTES)
            .max(focus.end)
            .min(start + 2 * LENGTH_IN_BYTES),
    );
    let tail_from = focus.end.min(latest);
    let tail = &text[tail_from..latest];
    let paragraph = tail
        .match_indices("\n\n")
        .map(|(at, _)| at)
        .find(|at| tail_from + at - start > LEAD_IN_BYTES);
    let paragraph = paragraph.or((latest == text.len()).then_some(tail.len()));
    let end = tail_from
        + paragraph
            .or_else(|| tail.rfind(' ').filter(|at| tail.len() - at < 24))
            .unwrap_or(tail.len());

    let (before, after) = (
        if sentence.is_some() { "" } else { "…" },
        if paragraph.is_some() { "" } else { "…" },
    );
    format!("{before}{}{after}", one_line(&text[start..end]))
}

/// The byte ranges of `text` to highlight: in order, and neither touching nor overlapping.
pub(super) fn marks(text: &str, required: &[Literal], matcher: &mut Matcher) -> Vec<[usize; 2]> {
    let mut spans: Vec<[usize; 2]> = matcher
        .find(text)
        .into_iter()
        .map(|found| [found.span.start, found.span.end])
        .collect();
    let lower = text.to_ascii_lowercase();
    spans.extend(
        required
            .iter()
            .flat_map(|literal| lower.match_indices(literal.as_str()))
            .map(|(at, found)| [at, at + found.len()]),
    );
    spans.sort_unstable();
    spans.dedup_by(|next, kept| {
        let touches = next[0] <= kept[1];
        kept[1] = if touches {
            kept[1].max(next[1])
        } else {
            kept[1]
        };
        touches
    });
    spans
}
