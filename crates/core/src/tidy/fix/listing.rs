//! Adds entries at the end of a MEMORY.md, as far as they will load.

use std::path::Path;

use anyhow::Result;

use crate::audit::NewEntry;
use crate::tidy::draft::Draft;
use crate::tidy::exact_text::Splice;
use whydex_text::counted;
use whydex_text::note::links;
use whydex_text::note::load_limit::{Load, MAX_LINES, MAX_UNITS};

/// Summaries are cut to the first of these lengths that lets every entry in.
const SUMMARY_CHARS: [usize; 3] = [usize::MAX, 50, 0];
/// Stands for the first new line while the room is measured.
const PROBE: &str = "- [a](a.md)";

/// Returns how many found room.
pub(super) fn add_entries(draft: &mut Draft, index: &Path, entries: &[&NewEntry]) -> Result<usize> {
    let text = draft.text(index)?.unwrap_or_default();
    let Some(room) = Room::below(&text) else {
        draft.remark(format!(
            "{} ends inside a code block or a comment, so no entry can be added. Close that first.",
            index.display()
        ));
        return Ok(0);
    };
    let mut lines = Vec::new();
    for summary_chars in SUMMARY_CHARS {
        lines = room.fill(entries.iter().map(|entry| entry.line(summary_chars)));
        if lines.len() == entries.len().min(room.lines) {
            break;
        }
    }
    if lines.len() < entries.len() {
        draft.remark(format!(
            "{} has no room under the load limit for {}. Shorten it, and fix again.",
            index.display(),
            counted(entries.len() - lines.len(), "more note")
        ));
    }
    append(draft, index, &lines)?;
    Ok(lines.len())
}

pub(super) fn append(draft: &mut Draft, index: &Path, lines: &[String]) -> Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    draft.edit(index, |text| {
        let added = format!("{}{}\n", missing_line_end(text), lines.join("\n"));
        vec![Splice::new(text.len()..text.len(), added)]
    })
}

/// What can be added to an index and still load.
pub(super) struct Room {
    lines: usize,
    /// Each line takes its own UTF-16 units, and one for its end.
    units: usize,
}

impl Room {
    /// `None` if a line below `index` would be code or a comment.
    pub fn below(index: &str) -> Option<Self> {
        // Blank lines at the end start to count once a line follows them.
        let probed = format!("{index}{}{PROBE}", missing_line_end(index));
        links(&probed)
            .last()
            .filter(|link| link.span.end == probed.len())?;
        let load = Load::of(&probed);
        Some(Self {
            lines: (MAX_LINES + 1).saturating_sub(load.lines),
            units: (MAX_UNITS + PROBE.len() + 1).saturating_sub(load.units),
        })
    }

    /// Those of `lines` that fit, in order.
    pub fn fill(&self, lines: impl Iterator<Item = String>) -> Vec<String> {
        let mut fitting = Vec::new();
        let mut units_left = self.units;
        for line in lines {
            let units = line.encode_utf16().count() + 1;
            if fitting.len() < self.lines && units <= units_left {
                units_left -= units;
                fitting.push(line);
            }
        }
        fitting
    }
}

fn missing_line_end(text: &str) -> &'static str {
    if text.is_empty() || text.ends_with('\n') {
        ""
    } else {
        "\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_room_is_exactly_what_loads() {
        for index in [
            "",
            "# T",
            "# T\n\n\n",
            "---\nname: n\n---\n🦀\n<!-- c -->\n",
        ] {
            let room = Room::below(index).unwrap();
            let is_cut = |added: String| {
                let text = format!("{index}{}{added}", missing_line_end(index));
                Load::of(&text).cut_at.is_some()
            };
            assert!(!is_cut("x\n".repeat(room.lines)), "{index}");
            assert!(is_cut("x\n".repeat(room.lines + 1)), "{index}");
            assert!(!is_cut("x".repeat(room.units - 1)), "{index}");
            assert!(is_cut("x".repeat(room.units)), "{index}");
        }
        assert!(Room::below("```\ncode").is_none());
        assert!(Room::below("<!-- open").is_none());
    }
}
