//! A note that holds several decisions, each with a Why of its own.

use super::Note;
use super::labels::{is_label_line, reason_offsets};
use super::sections::{blocks, heading};
use crate::text::{count_newlines, lines_with_offsets};

impl Note {
    /// The decision that `line` of the file belongs to, if the note has more than one.
    pub fn decision_at(&self, line: u32) -> Option<Self> {
        let body = &*self.body;
        let reasons = reason_offsets(body);
        if reasons.len() < 2 {
            return None;
        }
        let openings: Vec<usize> = blocks(body)
            .into_iter()
            .map(|block| block.start)
            .filter(|&at| !is_label_line(&body[at..]))
            .collect();
        // A decision starts at the heading above its reason, or else at the paragraph above it.
        let start_of = |pair: &[usize]| {
            let between = &openings[openings.partition_point(|&at| at <= pair[0])
                ..openings.partition_point(|&at| at < pair[1])];
            let is_heading = |&&at: &&usize| body[at..].lines().next().and_then(heading).is_some();
            let is_paragraph = |&&at: &&usize| body[..at].ends_with("\n\n");
            between
                .iter()
                .rfind(is_heading)
                .or_else(|| between.iter().rfind(is_paragraph))
                .or(between.last())
                .copied()
        };
        let starts: Vec<usize> = reasons.windows(2).filter_map(start_of).collect();
        let offset = lines_with_offsets(body)
            .nth(line.saturating_sub(self.body_line) as usize)
            .map_or(0, |(offset, _)| offset);
        let next = starts.partition_point(|&start| start <= offset);
        let start = next.checked_sub(1).map_or(0, |own| starts[own]);
        Some(Self {
            body: body[start..starts.get(next).copied().unwrap_or(body.len())]
                .trim_end()
                .to_owned(),
            body_line: self.body_line + count_newlines(&body[..start]),
            name: self.name.clone(),
            description: self.description.clone(),
            ..Self::default()
        })
    }
}
