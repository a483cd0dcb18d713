//! A document's body as passages: its paragraphs, list items and table rows, and pieces of long ones.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::document::Document;
use super::note::{BlockKind, Part, typed_blocks};
use super::sentences::sentences;

const MAX_LABEL_BYTES: usize = 20;
/// A longer block is cut between sentences or lines, and a sentence of twice this between words.
const PASSAGE_BYTES: usize = 350;

#[derive(Clone, Debug)]
pub struct Passage {
    /// In the body. Neither a heading nor a label such as `**Why:**` is part of any passage.
    pub span: Range<usize>,
    pub role: PassageRole,
    pub kind: BlockKind,
    /// The heading that it stands under.
    pub heading: Option<Range<usize>>,
    /// The labelled part that it is in.
    pub label: Option<(Part, Range<usize>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PassageRole {
    /// It stands in a file, under a label such as "Why".
    Reason,
    /// Any other text of a file.
    Text,
    /// A person said it.
    Prompt,
    /// An agent said it.
    Answer,
    /// An agent or its subagent said it in the middle of the work.
    Narration,
}

impl Passage {
    pub fn part(&self) -> Option<Part> {
        self.label.as_ref().map(|label| label.0)
    }
}

impl Document {
    /// They are cut when they are asked for, since only the few best documents of a query need them.
    pub fn passages(&self) -> Vec<Passage> {
        let (body, labels) = (&*self.body, self.labelled_parts());
        let mut edges = Vec::from_iter(labels.iter().flat_map(|(_, it)| [it.start, it.end]));
        edges.extend(self.messages.iter().map(|it| it.span.start));
        edges.sort_unstable();
        let (mut passages, mut heading) = (Vec::new(), None);
        for block in typed_blocks(body) {
            if self
                .messages
                .iter()
                .any(|it| it.span.start == block.span.start)
            {
                heading = None;
            }
            let pieces = match block.kind {
                BlockKind::Comment => continue,
                BlockKind::Heading(_) => {
                    heading = Some(block.span);
                    continue;
                }
                _ => cut_at(block.span, &edges),
            };
            for mut span in pieces {
                let above = labels.partition_point(|(_, it)| it.start <= span.start);
                let label = labels[..above]
                    .last()
                    .filter(|it| it.1.contains(&span.start));
                let next = labels.get(labels.partition_point(|(_, it)| it.start < span.end));
                if let (None, Some((_, next))) = (label, next)
                    && ends_in_label(body, &span, next.start)
                {
                    span = without_label(body, span);
                }
                let role = match (self.role_of_message_at(span.start), label) {
                    (PassageRole::Text, Some((Part::Why, _))) => PassageRole::Reason,
                    (role, _) => role,
                };
                passages.extend(shortened(body, span, block.kind).map(|span| Passage {
                    span,
                    role,
                    kind: block.kind,
                    heading: heading.clone(),
                    label: label.cloned(),
                }));
            }
        }
        passages
    }

    fn role_of_message_at(&self, offset: usize) -> PassageRole {
        let message = self.messages.iter().rfind(|it| it.span.start <= offset);
        message.map_or(PassageRole::Text, |it| it.role)
    }
}

/// The piece in lengths that are quick to read, without the space around them.
fn shortened(
    body: &str,
    piece: Range<usize>,
    kind: BlockKind,
) -> impl Iterator<Item = Range<usize>> {
    let text = &body[piece.clone()];
    let units = match kind {
        _ if text.len() <= PASSAGE_BYTES => vec![text],
        BlockKind::Code => text.split_inclusive('\n').collect(),
        _ => sentences(text),
    };
    let (mut cuts, mut end) = (vec![piece.start], piece.start);
    for unit in units {
        let mut start = cuts[cuts.len() - 1];
        if end - start > MAX_LABEL_BYTES && end + unit.len() - start > PASSAGE_BYTES {
            cuts.push(end);
            start = end;
        }
        end += unit.len();
        while end - start > 2 * PASSAGE_BYTES {
            let room = &body[start..body.floor_char_boundary(start + PASSAGE_BYTES)];
            start += room
                .rfind(' ')
                .filter(|&at| at > PASSAGE_BYTES / 2)
                .unwrap_or(room.len());
            cuts.push(start);
        }
    }
    cuts.push(piece.end);
    (1..cuts.len()).filter_map(move |at| {
        let text = &body[cuts[at - 1]..cuts[at]];
        let span = cuts[at] - text.trim_start().len()..cuts[at - 1] + text.trim_end().len();
        text.contains(char::is_alphanumeric).then_some(span)
    })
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
        let expected = [(Text, "Use Postgres."), (Reason, "nobody knows Kafka.")];
        assert_eq!(passages(&note), expected);
        let turn = Document::of_messages([(Prompt, "Why?\n```\nlog"), (Answer, "It is full.")], 1);
        let expected = [
            (Prompt, "Why?"),
            (Prompt, "```\nlog\n```"),
            (Answer, "It is full."),
        ];
        assert_eq!(passages(&turn), expected);
    }

    #[test]
    fn a_long_block_is_cut_between_sentences_and_loses_no_word() {
        for unit in ["The broker fell over at night. ", "word ", "没有人维护"] {
            let note = Document::parse(&unit.repeat(300), "");
            let texts = Vec::from_iter(passages(&note).into_iter().map(|it| it.1));
            assert!(texts.iter().all(|it| it.len() <= 2 * PASSAGE_BYTES));
            assert!(
                texts
                    .iter()
                    .all(|it| it.ends_with('.') == unit.contains('.'))
            );
            assert_eq!(
                texts.concat().replace(' ', ""),
                note.body.trim().replace(' ', "")
            );
        }
    }
}
