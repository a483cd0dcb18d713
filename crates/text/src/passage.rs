//! A document's body as passages: its paragraphs, list items and table rows, each with its role.

use std::ops::Range;

use super::document::Document;
use super::note::{BlockKind, Part, typed_blocks};

const MAX_LABEL_BYTES: usize = 20;

#[derive(Clone, Debug)]
pub struct Passage {
    /// In the body. A label such as `**Why:**` is no part of any passage.
    pub span: Range<usize>,
    pub role: PassageRole,
    /// The number and the kind of its Markdown block, which a label may cut into several passages.
    pub block: usize,
    pub kind: BlockKind,
    /// Its place among [`Document::labelled_parts`], if it is in one.
    pub label: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassageRole {
    Heading,
    /// It stands under a label such as "Why".
    Reason,
    /// A person said it.
    Prompt,
    /// An agent said it.
    Answer,
    /// Any other text of a file.
    Text,
}

impl Document {
    /// They are cut when they are asked for, since only the few best documents of a query need them.
    pub fn passages(&self) -> Vec<Passage> {
        let (body, labels) = (&*self.body, self.labelled_parts());
        let mut edges = Vec::from_iter(labels.iter().flat_map(|(_, it)| [it.start, it.end]));
        edges.sort_unstable();
        let mut passages = Vec::new();
        for (nth, block) in typed_blocks(body).into_iter().enumerate() {
            let is_heading = matches!(block.kind, BlockKind::Heading(_));
            let pieces = match block.kind {
                BlockKind::Comment => continue,
                BlockKind::Heading(_) => vec![block.span],
                _ => cut_at(block.span, &edges),
            };
            for mut span in pieces {
                let label = labels.partition_point(|(_, it)| it.start <= span.start);
                let label = label
                    .checked_sub(1)
                    .filter(|&at| labels[at].1.contains(&span.start));
                let next = labels.get(labels.partition_point(|(_, it)| it.start < span.end));
                if let (None, false, Some((_, next))) = (label, is_heading, next)
                    && ends_in_label(body, &span, next.start)
                {
                    span = without_label(body, span);
                }
                let role = match label.map(|at| labels[at].0) {
                    _ if is_heading => PassageRole::Heading,
                    Some(Part::Why) => PassageRole::Reason,
                    _ => self.role_of_message_at(span.start),
                };
                passages.push(Passage {
                    span,
                    role,
                    block: nth,
                    kind: block.kind,
                    label,
                });
            }
        }
        passages
    }

    fn role_of_message_at(&self, offset: usize) -> PassageRole {
        let message = self.messages.iter().rfind(|it| it.span.start <= offset);
        message.map_or(PassageRole::Text, |it| it.role)
    }
}

/// Whether the piece ends in the label of the part that begins at `part_start`.
fn ends_in_label(body: &str, piece: &Range<usize>, part_start: usize) -> bool {
    let looks_like_one =
        piece.len() <= MAX_LABEL_BYTES && body[piece.clone()].trim_end().ends_with([':', '*']);
    part_start == piece.end || looks_like_one && body[piece.end..part_start].trim().is_empty()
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

#[cfg(test)]
mod tests {
    use super::PassageRole::*;
    use super::*;

    fn passages(document: &Document) -> Vec<(PassageRole, &str)> {
        let text = |it: Passage| (it.role, document.body[it.span].trim());
        document.passages().into_iter().map(text).collect()
    }

    #[test]
    fn a_note_and_a_turn_are_cut_alike() {
        let note = Document::parse("# Queue\nUse Postgres. **Why:** nobody knows Kafka.", "");
        let expected = [
            (Heading, "# Queue"),
            (Text, "Use Postgres."),
            (Reason, "nobody knows Kafka."),
        ];
        assert_eq!(passages(&note), expected);
        let turn = Document::of_messages([(Prompt, "Why?\n```\nlog"), (Answer, "It is full.")], 1);
        let expected = [
            (Prompt, "Why?"),
            (Prompt, "```\nlog\n```"),
            (Answer, "It is full."),
        ];
        assert_eq!(passages(&turn), expected);
    }
}
