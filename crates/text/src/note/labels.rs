//! The labelled parts of a body: **Why:** and **How to apply:**, in all their spellings.

use std::ops::Range;

use super::markdown::{Block, BlockKind, typed_blocks, without_marker};
use super::record::{decision_in, plain_title};
use crate::lexicon::{self, PhraseList};
use crate::{Document, fold, lines_with_offsets};

const MAX_LABEL_BYTES: usize = 120;
const PARTS: [Part; 2] = [Part::Why, Part::HowToApply];
const COLONS: [char; 2] = [':', '：'];

/// What the text under a label is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Why,
    HowToApply,
}

impl Part {
    /// The words with which its label may open.
    fn openings(self) -> &'static PhraseList {
        match self {
            Self::Why => lexicon::list("why-label"),
            Self::HowToApply => lexicon::list("how-label"),
        }
    }
}

/// A heading, or emphasised words that introduce what follows them.
pub(super) struct Label {
    /// With its stars or hashes and its colon.
    pub span: Range<usize>,
    /// `None` for a label such as "Context:", which only ends the part above it.
    pub part: Option<Part>,
    /// "Why:" is bare. "Why not a hook:" is not, and belongs to what it says.
    pub is_bare: bool,
    heading_level: Option<u8>,
}

/// A body's blocks and labels, from one pass of the parser.
pub(super) struct LabelledBody<'a> {
    pub body: &'a str,
    pub blocks: Vec<Block>,
    pub labels: Vec<Label>,
}

/// The value of a key such as `why`.
pub(super) fn reason_in_frontmatter(extra: &str) -> Option<&str> {
    extra
        .lines()
        .filter_map(|line| line.split_once(':'))
        .filter(|(key, _)| Part::Why.openings().contains(&fold(key)))
        .map(|(_, value)| value.trim_matches([' ', '"', '\'', '|', '>', '-']))
        .find(|value| !value.is_empty())
}

impl Document {
    /// The body without each Why and its label.
    pub fn without_reasons(&self) -> String {
        let (labelled, mut rest, mut from) = (self.labelled(), String::new(), 0);
        for (nth, label) in labelled.labels.iter().enumerate() {
            if label.part == Some(Part::Why)
                && label.span.start >= from
                && let Some(reason) = labelled.text_under(nth)
            {
                rest += &self.body[from..label.span.start];
                // A later paragraph may go back to the instructions, with no label to say so.
                from = labelled.first_paragraph(reason).end;
            }
        }
        rest + &self.body[from..]
    }

    /// A record gives its reasons as its context, and in a decision that says "because".
    pub(super) fn labelled(&self) -> LabelledBody<'_> {
        let mut labelled = LabelledBody::of(&self.body);
        if !self.is_record {
            return labelled;
        }
        let labels = &mut labelled.labels;
        for label in labels.iter_mut().filter(|it| it.heading_level.is_some()) {
            let title = plain_title(&self.body[label.span.clone()]);
            if title.starts_with("context") || title == "decision drivers" {
                label.part = Some(Part::Why);
            }
        }
        if let Some(decision) = decision_in(&self.body).filter(|it| it.contains("because"))
            && let Some(start) = self.body.as_bytes().element_offset(&decision.as_bytes()[0])
        {
            let at = labels.partition_point(|label| label.span.start < start);
            labels.insert(at, Label::new("why", start..start));
        }
        labelled
    }
}

impl<'a> LabelledBody<'a> {
    pub fn of(body: &'a str) -> Self {
        let blocks = typed_blocks(body);
        let mut labels = Vec::new();
        for block in &blocks {
            match (block.kind, block.title(body)) {
                (BlockKind::Heading(level), Some(title)) => labels.push(Label {
                    heading_level: Some(level),
                    ..Label::new(title.trim_end_matches(['*', ' ']), block.span.clone())
                }),
                (BlockKind::Code | BlockKind::Comment, _) => {}
                _ => {
                    for (offset, line) in lines_with_offsets(&body[block.span.clone()]) {
                        add_labels_in(line, block.span.start + offset, &mut labels);
                    }
                }
            }
        }
        Self {
            body,
            blocks,
            labels,
        }
    }

    /// The span of the text under each Why and each How to apply, in order.
    pub fn parts(&self) -> Vec<(Part, Range<usize>)> {
        let part_at = |(nth, label): (usize, &Label)| Some((label.part?, self.text_under(nth)?));
        self.labels.iter().enumerate().filter_map(part_at).collect()
    }

    /// The text under the first bare label of this kind, or else under the first of any.
    pub fn first(&self, part: Part) -> Option<&'a str> {
        let (nth, _) = (self.labels.iter().enumerate())
            .filter(|(_, label)| label.part == Some(part))
            .min_by_key(|(_, label)| !label.is_bare)?;
        Some(&self.body[self.text_under(nth)?])
    }

    /// The first paragraph, if it comes before any Why and How to apply.
    pub fn statement(&self) -> Option<&'a str> {
        let explanation = self.labels.iter().find(|label| label.part.is_some());
        let end = explanation.map_or(self.body.len(), |label| label.span.start);
        let is_text = |block: &&Block| {
            (block.kind.is_prose() || block.kind == BlockKind::Indented)
                && self.body[block.span.start..block.span.end.min(end)]
                    .contains(char::is_alphanumeric)
        };
        let first = (self.blocks.iter())
            .take_while(|block| block.span.start < end)
            .find(is_text)?;
        Some(&self.body[self.first_paragraph(self.trimmed(first.span.start..end))])
    }

    fn text_under(&self, nth: usize) -> Option<Range<usize>> {
        let label = &self.labels[nth];
        let rest = self.body[label.span.end..].trim_start();
        let start = self.body.len() - rest.len();
        let ends_it = |next: &&Label| match (label.heading_level, next.heading_level) {
            _ if next.part.is_some() => true,
            (Some(level), Some(next_level)) => next_level <= level,
            (Some(_), None) => false,
            (None, Some(_)) => true,
            (None, None) => {
                next.span.start > start && self.body[..next.span.start].ends_with("\n\n")
            }
        };
        let next = self.labels[nth + 1..].iter().find(ends_it);
        let end = next.map_or(self.body.len(), |next| next.span.start);
        let mut span = self.trimmed(start.min(end)..end);
        let is_heading = label.heading_level.is_some();
        // With nothing to close it, a label covers its own paragraph and not the rest of the note.
        if !is_heading && next.is_none_or(|next| next.part.is_none()) {
            span = self.first_paragraph(span);
        }
        if span.is_empty() {
            None
        } else if label.is_bare || is_heading {
            Some(span)
        } else {
            Some(label.span.start..span.end)
        }
    }

    /// Without white space, and without the bullet or quote mark of a label that follows.
    fn trimmed(&self, span: Range<usize>) -> Range<usize> {
        let text = self.body[span.clone()].trim_start();
        let start = span.end - text.len();
        let is_filling = |c: char| c.is_whitespace() || c == '-' || c == '>';
        start..start + text.trim_end_matches(is_filling).len()
    }

    /// `span` up to its first blank line, but with a list or code that the paragraph introduces.
    fn first_paragraph(&self, span: Range<usize>) -> Range<usize> {
        let first = (self.blocks).partition_point(|block| block.span.end <= span.start);
        for pair in self.blocks[first..].windows(2) {
            let (above, below) = (&pair[0], &pair[1]);
            if above.span.end >= span.end {
                break;
            }
            let gap = &self.body[above.span.end..below.span.start];
            let goes_on = gap.matches('\n').count() < 2
                || below.kind == BlockKind::Item
                || self.body[..above.span.end].ends_with(COLONS);
            if !goes_on {
                return span.start..above.span.end;
            }
        }
        span
    }
}

impl Label {
    fn new(words: &str, span: Range<usize>) -> Self {
        let folded = fold(words.trim_end_matches([':', '：', '.', '?', ' ']));
        let folded = folded.trim_start_matches(|c: char| !c.is_alphabetic());
        let known = PARTS
            .into_iter()
            .find_map(|part| Some((part, after_any(folded, part.openings())?)));
        let is_filler = |rest| lexicon::list("label-filler").contains(rest);
        Self {
            span,
            part: known.map(|(part, _)| part),
            is_bare: known.is_some_and(|(_, rest)| rest.is_empty() || is_filler(rest)),
            heading_level: None,
        }
    }
}

/// What follows the one of `openings`, or its plural, with which a label starts.
fn after_any<'a>(label: &'a str, openings: &PhraseList) -> Option<&'a str> {
    let after = |opening: &str| {
        let rest = label.strip_prefix(opening)?;
        let rest = rest.strip_prefix('s').unwrap_or(rest);
        let word_goes_on = rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '-');
        (!word_goes_on).then(|| rest.trim())
    };
    openings.iter().find_map(after)
}

/// A label opens its line, or is in bold further on. `offset` is where the line starts.
fn add_labels_in(line: &str, offset: usize, labels: &mut Vec<Label>) {
    let opening = line.len() - without_marker(line).len();
    let in_bold = line.match_indices(" **").map(|(space, _)| space + 1);
    let mut read_to = opening;
    for start in std::iter::once(opening).chain(in_bold.filter(|&start| start > opening)) {
        if start >= read_to
            && let Some((words, length)) = label_at(&line[start..], start == opening)
        {
            read_to = start + length;
            labels.push(Label::new(words, offset + start..offset + read_to));
        }
    }
}

/// The words of the label at the start of `text`, and how many bytes it takes.
fn label_at(text: &str, opens_line: bool) -> Option<(&str, usize)> {
    let near = &text[..text.floor_char_boundary(MAX_LABEL_BYTES)];
    let marks = ["**", "__", "*", "_"];
    let Some(emphasis) = marks.into_iter().find(|mark| near.starts_with(mark)) else {
        // Without emphasis, any sentence with a colon would pass, so only the exact words count.
        let (words, rest) = near.split_once(COLONS)?;
        let folded = fold(words.trim());
        let is_known = PARTS.iter().any(|part| part.openings().contains(&folded));
        return is_known.then_some((words, near.len() - rest.len()));
    };
    let (words, rest) = near[emphasis.len()..].split_once(emphasis)?;
    let after_colon = rest.trim_start().strip_prefix(COLONS);
    let after_dash = rest.strip_prefix(" —");
    let has_colon = after_colon.is_some() || words.trim_end().ends_with(COLONS);
    let stands_alone =
        opens_line && (words.ends_with(['.', '?']) || rest.is_empty() || after_dash.is_some());
    let rest = after_colon.or(after_dash).unwrap_or(rest);
    (has_colon || stands_alone).then_some((words, near.len() - rest.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_label_in_the_lexicon_is_read() {
        for part in PARTS {
            assert!(part.openings().entries().len() > 9);
            for word in part.openings().iter() {
                let body = format!("Rule.\n\n**{}:** text", word.to_uppercase());
                assert_eq!(LabelledBody::of(&body).first(part), Some("text"), "{word}");
            }
        }
    }

    #[test]
    fn every_labelled_part_is_found() {
        let body = "# A\n**Why:** one.\n**How to apply:** two.\n\nB\n=\n\nWhy\n---\nthree\n\n\
                    ### More\nfour\n\n## C\n````\n```\n**Why:** code\n````";
        let parts: Vec<(Part, &str)> = LabelledBody::of(body)
            .parts()
            .into_iter()
            .map(|(part, span)| (part, &body[span]))
            .collect();
        let expected = [
            (Part::Why, "one."),
            (Part::HowToApply, "two."),
            (Part::Why, "three\n\n### More\nfour"),
        ];
        assert_eq!(parts, expected);
    }
}
