//! How much of a MEMORY.md Claude Code loads.

use super::Frontmatter;
use super::sections::without_comments;
use crate::text::count_newlines;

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
        let start = Frontmatter::find(text).body_start;
        let first_line = 1 + count_newlines(&text[..start]);
        let mut lines: Vec<_> = without_comments(&text[start..])
            .skip_while(|(_, line)| line.trim().is_empty())
            .collect();
        while lines.pop_if(|(_, line)| line.trim().is_empty()).is_some() {}
        let mut load = Self {
            lines: 0,
            units: 0,
            cut_at: None,
        };
        for (index, line) in lines {
            load.units += usize::from(load.lines > 0) + line.encode_utf16().count();
            load.lines += 1;
            if load.lines > MAX_LINES || load.units > MAX_UNITS {
                load.cut_at.get_or_insert(first_line + index as u32);
            }
        }
        load
    }

    /// The share of the nearer limit that is used. Above 1, the end is cut off.
    pub fn share(&self) -> f64 {
        (self.lines as f64 / MAX_LINES as f64).max(self.units as f64 / MAX_UNITS as f64)
    }
}
