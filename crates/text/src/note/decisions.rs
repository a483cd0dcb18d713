//! A note that holds several decisions, each with a Why of its own.

use std::ops::Range;

use super::fields::Note;
use super::labels::{Outline, Part};
use super::markdown::{Block, BlockKind};
use crate::{count_newlines, lines_with_offsets};

impl Note {
    /// The text under every Why and every How to apply, as spans of the body and in order.
    pub fn labelled_parts(&self) -> Vec<(Part, Range<usize>)> {
        let outline = Outline::of(&self.body);
        let mut parts = outline.parts();
        let decisions = later_decisions(&outline).unwrap_or_default();
        for (_, span) in &mut parts {
            // The paragraph that states the next decision is not part of the last one's advice.
            let next = decisions.get(decisions.partition_point(|&start| start <= span.start));
            if let Some(&start) = next.filter(|&&start| start < span.end) {
                span.end = self.body[..start].trim_end().len();
            }
        }
        parts
    }

    /// The reason for the decision that `line` of the file belongs to.
    pub fn reason_at(&self, line: u32) -> Option<String> {
        let outline = Outline::of(&self.body);
        match self.decision_at(line, &outline) {
            Some(decision) => decision.reason().map(str::to_owned),
            None => self.reason_in(&outline).map(str::to_owned),
        }
    }

    /// `None` unless the note has more than one.
    fn decision_at(&self, line: u32, outline: &Outline<'_>) -> Option<Self> {
        let starts = later_decisions(outline)?;
        let offset = lines_with_offsets(&self.body)
            .nth(line.saturating_sub(self.body_line) as usize)
            .map_or(0, |(offset, _)| offset);
        let (above, below) = starts.split_at(starts.partition_point(|&start| start <= offset));
        let start = above.last().copied().unwrap_or(0);
        let end = below.first().copied().unwrap_or(self.body.len());
        Some(Self {
            body: self.body[start..end].trim_end().to_owned(),
            body_line: self.body_line + count_newlines(&self.body[..start]),
            name: self.name.clone(),
            description: self.description.clone(),
            ..Self::default()
        })
    }
}

/// Where each decision after the first starts, or `None` if there are not two reasons.
fn later_decisions(outline: &Outline<'_>) -> Option<Vec<usize>> {
    let Outline {
        body,
        blocks,
        labels,
    } = outline;
    let reasons: Vec<usize> = labels
        .iter()
        .filter(|label| label.part == Some(Part::Why) && label.is_bare)
        .map(|label| label.span.start)
        .collect();
    if reasons.len() < 2 {
        return None;
    }
    let is_explanation = |block: &Block| {
        let next = labels.partition_point(|label| label.span.start < block.span.start);
        labels.get(next).is_some_and(|label| {
            label.part.is_some()
                && label.span.start < block.span.end
                && !body[block.span.start..label.span.start].contains(char::is_alphabetic)
        })
    };
    let openings: Vec<&Block> = blocks
        .iter()
        .filter(|block| !is_explanation(block))
        .collect();
    // A decision starts at the heading above its reason, or else at the paragraph above it.
    let start_between = |reasons: &[usize]| {
        let first = openings.partition_point(|block| block.span.start <= reasons[0]);
        let end = openings.partition_point(|block| block.span.start < reasons[1]);
        let upwards = || openings[first..end].iter().rev();
        upwards()
            .find(|block| matches!(block.kind, BlockKind::Heading(_)))
            .or_else(|| upwards().find(|block| body[..block.span.start].ends_with("\n\n")))
            .or_else(|| upwards().next())
            .map(|block| block.span.start)
    };
    Some(reasons.windows(2).filter_map(start_between).collect())
}
