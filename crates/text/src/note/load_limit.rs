//! How much of a MEMORY.md Claude Code loads.

use super::frontmatter::Frontmatter;
use super::markdown::{BlockKind, typed_blocks};
use crate::{count_newlines, lines_with_offsets};

pub const MAX_LINES: usize = 200;
/// UTF-16 units, though Claude Code calls it 25KB.
pub const MAX_UNITS: usize = 25_000;

/// Frontmatter, block comments and blank lines at either end do not count.
pub struct Load {
    pub lines: usize,
    pub units: usize,
    /// The first line of the file that does not load.
    pub cut_at: Option<u32>,
}

impl Load {
    pub fn of(text: &str) -> Self {
        let mut load = Self {
            lines: 0,
            units: 0,
            cut_at: None,
        };
        for (number, line) in counted_lines(text) {
            let line_end_above = usize::from(load.lines > 0);
            load.units += line_end_above + line.encode_utf16().count();
            load.lines += 1;
            if load.lines > MAX_LINES || load.units > MAX_UNITS {
                load.cut_at.get_or_insert(number);
            }
        }
        load
    }

    /// The share of the nearer limit that is used. Above 1, the end is cut off.
    pub fn share(&self) -> f64 {
        (self.lines as f64 / MAX_LINES as f64).max(self.units as f64 / MAX_UNITS as f64)
    }
}

/// Each with its number in the file.
fn counted_lines(text: &str) -> Vec<(u32, &str)> {
    let (frontmatter, body) = text.split_at(Frontmatter::find(text).body_start);
    let mut comments = typed_blocks(body)
        .into_iter()
        .filter(|block| block.kind == BlockKind::Comment)
        .map(|block| block.span)
        .peekable();
    let mut lines = Vec::new();
    for ((offset, line), number) in lines_with_offsets(body).zip(1 + count_newlines(frontmatter)..)
    {
        let is_in_comment = comments.peek().is_some_and(|span| span.start <= offset);
        let text = if is_in_comment {
            comments.next_if(|span| span.end <= offset + line.len());
            // What follows a comment on its last line still loads.
            line.split_once("-->").map_or("", |(_, after)| after)
        } else {
            line
        };
        let is_dropped = text.trim().is_empty() && (is_in_comment || lines.is_empty());
        if !is_dropped {
            lines.push((number, text));
        }
    }
    while lines.pop_if(|(_, line)| line.trim().is_empty()).is_some() {}
    lines
}
