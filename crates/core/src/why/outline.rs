//! A note's body as sentences, each with its place in the note's structure.

use std::ops::Range;

use whydex_text::note::{BlockKind, Note, Part, typed_blocks};

/// A shorter piece, such as a title in bold, is joined to the sentence after it.
const MIN_SENTENCE_CHARS: usize = 12;
const MAX_SENTENCE_BYTES: usize = 360;
const MAX_LABEL_BYTES: usize = 20;
const ABBREVIATIONS: [&str; 7] = ["e.g.", "i.e.", "vs.", "z.B.", "cf.", "Eq.", "approx."];

pub struct Sentence {
    pub span: Range<usize>,
    /// Paragraphs, list items and table rows are numbered in order.
    pub block: usize,
    pub is_code: bool,
    /// The heading that it stands under.
    pub heading: Option<Range<usize>>,
    /// The number of the labelled part that it is in.
    pub label: Option<usize>,
}

pub struct Outline {
    pub sentences: Vec<Sentence>,
    pub labels: Vec<(Part, Range<usize>)>,
}

impl Outline {
    pub fn of(note: &Note) -> Self {
        let (body, labels) = (&*note.body, note.labelled_parts());
        let mut edges: Vec<usize> = labels
            .iter()
            .flat_map(|(_, span)| [span.start, span.end])
            .collect();
        edges.sort_unstable();
        let (mut sentences, mut heading) = (Vec::new(), None);
        for (nth, block) in typed_blocks(body).into_iter().enumerate() {
            match block.kind {
                BlockKind::Heading(_) => {
                    heading = Some(block.span);
                    continue;
                }
                BlockKind::Comment => continue,
                _ => {}
            }
            for piece in cut_at(block.span, &edges) {
                let label = labels
                    .partition_point(|(_, span)| span.start <= piece.start)
                    .checked_sub(1);
                let label = label.filter(|&at| labels[at].1.contains(&piece.start));
                let next = labels.partition_point(|(_, span)| span.start < piece.end);
                let opens_a_label = label.is_none()
                    && labels.get(next).is_some_and(|(_, span)| {
                        let ends_as_one = body[piece.clone()].trim_end().ends_with([':', '*']);
                        let is_short = piece.len() <= MAX_LABEL_BYTES && ends_as_one;
                        let adjoins = || body[piece.end..span.start].trim().is_empty();
                        span.start == piece.end || (is_short && adjoins())
                    });
                let piece = if opens_a_label {
                    without_label(body, piece)
                } else {
                    piece
                };
                for span in split(body, piece, block.kind) {
                    let is_code = block.kind == BlockKind::Code;
                    sentences.push(Sentence {
                        span,
                        block: nth,
                        is_code,
                        heading: heading.clone(),
                        label,
                    });
                }
            }
        }
        Self { sentences, labels }
    }

    pub fn part_of(&self, sentence: &Sentence) -> Option<Part> {
        sentence.label.map(|label| self.labels[label].0)
    }
}

fn cut_at(span: Range<usize>, edges: &[usize]) -> Vec<Range<usize>> {
    let first = edges.partition_point(|&edge| edge <= span.start);
    let inside = edges[first..]
        .iter()
        .copied()
        .take_while(|&edge| edge < span.end);
    let cuts: Vec<usize> = [span.start]
        .into_iter()
        .chain(inside)
        .chain([span.end])
        .collect();
    cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// The text before a labelled part ends in the label itself, such as `**Why:**`.
fn without_label(body: &str, piece: Range<usize>) -> Range<usize> {
    let text = body[piece.clone()]
        .trim_end()
        .trim_end_matches(['*', '_', ':', '：', '?', '.']);
    let label_start = text.rfind(['\n', '*', '_']).unwrap_or(0);
    piece.start..piece.start + text[..label_start].trim_end_matches(['*', '_']).len()
}

fn split(body: &str, piece: Range<usize>, kind: BlockKind) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut start = piece.start;
    while start < piece.end {
        let rest = &body[start..piece.end];
        let is_prose = !matches!(kind, BlockKind::Code | BlockKind::TableRow);
        let length = first_sentence_length(rest, is_prose);
        let text = &rest[..length];
        if text.contains(char::is_alphanumeric) {
            spans.push(start + length - text.trim_start().len()..start + text.trim_end().len());
        }
        start += length;
    }
    spans
}

fn first_sentence_length(text: &str, is_prose: bool) -> usize {
    let near = &text[..text.floor_char_boundary(MAX_SENTENCE_BYTES)];
    let mut in_code = false;
    for (at, c) in near.char_indices().filter(|_| is_prose) {
        in_code ^= c == '`';
        if in_code || !".!?。！？；".contains(c) {
            continue;
        }
        let after = text[at + c.len_utf8()..].trim_start_matches(['*', '_', ')', '"', '”', '）']);
        let end = text.len() - after.len();
        let starts_anew = after.starts_with(char::is_whitespace)
            && !after.trim_start().starts_with(char::is_lowercase)
            && !ABBREVIATIONS
                .iter()
                .any(|short| text[..at + c.len_utf8()].ends_with(short));
        if (!c.is_ascii() || starts_anew) && text[..end].chars().count() >= MIN_SENTENCE_CHARS {
            return end;
        }
    }
    if near.len() == text.len() {
        return text.len();
    }
    // A run-on sentence is cut at its strongest break that is not near its start.
    let after = |mark: &str| near.rfind(mark).map(|at| at + mark.len());
    let breaks = [". ", "; ", " — ", "\n", "，", ", ", " "]
        .into_iter()
        .filter_map(after);
    breaks
        .into_iter()
        .find(|&end| end > MAX_SENTENCE_BYTES / 3)
        .unwrap_or(near.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_sentences_at_labels_and_not_in_code_or_abbreviations() {
        let text = "## Queue\nWe left Kafka, e.g. For jobs. Run `a. B` first. **Why:** no one could run it.\n\n\
                    - 我们放弃了消息队列这个方案。因为没有人会维护它。";
        let note = Note::parse(text, "");
        let outline = Outline::of(&note);
        let sentences: Vec<_> = outline
            .sentences
            .iter()
            .map(|sentence| &note.body[sentence.span.clone()])
            .collect();
        assert_eq!(
            sentences,
            [
                "We left Kafka, e.g. For jobs.",
                "Run `a. B` first.",
                "no one could run it.",
                "- 我们放弃了消息队列这个方案。",
                "因为没有人会维护它。"
            ]
        );
        assert_eq!(outline.part_of(&outline.sentences[2]), Some(Part::Why));
        assert_eq!(outline.part_of(&outline.sentences[1]), None);
    }
}
