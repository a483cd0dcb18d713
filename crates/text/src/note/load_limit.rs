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

struct Line<'a> {
    number: u32,
    text: &'a str,
}

impl Load {
    pub fn of(text: &str) -> Self {
        let mut load = Self {
            lines: 0,
            units: 0,
            cut_at: None,
        };
        for line in counted_lines(text) {
            load.add_line(line.text);
            if load.is_over() && load.cut_at.is_none() {
                load.cut_at = Some(line.number);
            }
        }
        load
    }

    fn add_line(&mut self, line: &str) {
        let line_end_above = usize::from(self.lines > 0);
        self.units += line_end_above + line.encode_utf16().count();
        self.lines += 1;
    }

    fn is_over(&self) -> bool {
        self.lines > MAX_LINES || self.units > MAX_UNITS
    }

    /// The share of the nearer limit that is used. Above 1, the end is cut off.
    pub fn share(&self) -> f64 {
        (self.lines as f64 / MAX_LINES as f64).max(self.units as f64 / MAX_UNITS as f64)
    }
}

fn counted_lines(text: &str) -> Vec<Line<'_>> {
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
            lines.push(Line { number, text });
        }
    }
    while lines.pop_if(|line| line.text.trim().is_empty()).is_some() {}
    lines
}
