//! A note's body as sentences, each with its place in the note's structure.

use std::ops::Range;

use whydex_text::Document;
use whydex_text::PassageRole;
use whydex_text::note::{BlockKind, Part};
use whydex_text::sentences::sentences;

/// A shorter piece, such as a title in bold, is joined to the sentence after it.
const MIN_SENTENCE_CHARS: usize = 12;
const MAX_SENTENCE_BYTES: usize = 360;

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
    pub fn of(note: &Document) -> Self {
        let (mut sentences, mut heading) = (Vec::new(), None);
        for passage in note.passages() {
            if passage.role == PassageRole::Heading {
                heading = Some(passage.span);
                continue;
            }
            let spans = split(&note.body, passage.span, passage.kind);
            sentences.extend(spans.into_iter().map(|span| Sentence {
                span,
                block: passage.block,
                is_code: passage.kind == BlockKind::Code,
                heading: heading.clone(),
                label: passage.label,
            }));
        }
        let labels = note.labelled_parts();
        Self { sentences, labels }
    }

    pub fn part_of(&self, sentence: &Sentence) -> Option<Part> {
        sentence.label.map(|label| self.labels[label].0)
    }
}

fn split(body: &str, piece: Range<usize>, kind: BlockKind) -> Vec<Range<usize>> {
    let whole = &body[piece.clone()];
    let sentences = match kind {
        BlockKind::Code | BlockKind::TableRow => vec![whole],
        _ => sentences(whole),
    };
    let mut spans = Vec::new();
    let (mut start, mut end) = (piece.start, piece.start);
    for sentence in sentences {
        end += sentence.len();
        if end < piece.end && body[start..end].trim().chars().count() < MIN_SENTENCE_CHARS {
            continue;
        }
        while start < end {
            let text = within_limit(&body[start..end]);
            let indent = text.len() - text.trim_start().len();
            if text.contains(char::is_alphanumeric) {
                spans.push(start + indent..start + text.trim_end().len());
            }
            start += text.len();
        }
    }
    spans
}

/// A run-on sentence is cut at its strongest break that is not near its start.
fn within_limit(text: &str) -> &str {
    let near = &text[..text.floor_char_boundary(MAX_SENTENCE_BYTES)];
    if near.len() == text.len() {
        return text;
    }
    let after = |mark: &str| near.rfind(mark).map(|at| at + mark.len());
    let marks = [". ", "; ", "；", " — ", "\n", "，", ", ", " "];
    let mut breaks = marks.into_iter().filter_map(after);
    let end = breaks.find(|&end| end > MAX_SENTENCE_BYTES / 3);
    &near[..end.unwrap_or(near.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_sentences_at_labels_and_not_in_code_or_abbreviations() {
        let text = "## Queue\nWe left Kafka, e.g. For jobs. Run `a. B` first. **Why:** no one could run it.\n\n\
                    - 我们放弃了消息队列这个方案。因为没有人会维护它。";
        let note = Document::parse(text, "");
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
