//! A note that holds several decisions, each with a Why of its own.

use std::ops::Range;

use super::labels::{LabelledBody, Part};
use super::markdown::{Block, BlockKind};
use crate::Document;
use crate::lines_with_offsets;

impl Document {
    /// The text under every Why and every How to apply, as spans of the body and in order.
    pub fn labelled_parts(&self) -> Vec<(Part, Range<usize>)> {
        let labelled = self.labelled();
        let mut parts = labelled.parts();
        let decisions = later_decisions(&labelled).unwrap_or_default();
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
        let labelled = self.labelled();
        let Some(starts) = later_decisions(&labelled).filter(|_| !self.is_record) else {
            return self.reason_in(&labelled).map(str::to_owned);
        };
        let offset = lines_with_offsets(&self.body)
            .nth(line.saturating_sub(self.body_line) as usize)
            .map_or(0, |(offset, _)| offset);
        let (above, below) = starts.split_at(starts.partition_point(|&start| start <= offset));
        let start = above.last().copied().unwrap_or(0);
        let end = below.first().copied().unwrap_or(self.body.len());
        let decision = LabelledBody::of(self.body[start..end].trim_end());
        decision.first(Part::Why).map(str::to_owned)
    }
}

/// Where each decision after the first starts, or `None` if there are not two reasons.
fn later_decisions(labelled: &LabelledBody<'_>) -> Option<Vec<usize>> {
    let LabelledBody {
        body,
        blocks,
        labels,
    } = labelled;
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
