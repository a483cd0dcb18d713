//! Moves an orphaned memory folder, and joins its index to any that is there.

use std::path::Path;

use anyhow::Result;
use foldhash::HashSet;

use super::listing::{Room, append};
use crate::tidy::draft::Draft;
use crate::tidy::state::PathState;
use whydex_sources::INDEX_FILE;
use whydex_text::note::Frontmatter;

/// Returns whether it moves. If not, a remark says why.
pub(super) fn move_folder(draft: &mut Draft, from: &Path, to: &Path) -> Result<bool> {
    let stays = |draft: &mut Draft, cause: String| {
        draft.remark(format!("{} stays, because {cause}.", from.display()));
        Ok(false)
    };
    if from.join("team").is_dir() {
        let cause = "it holds team memory, which belongs to its repository";
        return stays(draft, cause.into());
    }
    for entry in from.read_dir()? {
        let name = entry?.file_name();
        let taken = to.join(&name);
        if name != INDEX_FILE && *draft.state(&taken)? != PathState::Absent {
            return stays(draft, format!("{} already exists", taken.display()));
        }
    }
    let (old_index, new_index) = (from.join(INDEX_FILE), to.join(INDEX_FILE));
    if let (Some(old), Some(new)) = (draft.text(&old_index)?, draft.text(&new_index)?) {
        let lines = lines_to_add(&old, &new);
        let fitting = Room::below(&new).map(|room| room.fill(lines.iter().cloned()));
        if fitting.unwrap_or_default() != lines {
            let cause = format!("its index would not load below {}", new_index.display());
            return stays(draft, cause);
        }
        append(draft, &new_index, &lines)?;
        // Naming the source has the joined index written before the old one goes.
        let joined = draft.state(&new_index)?.clone();
        draft.put(&new_index, joined, std::slice::from_ref(&old_index))?;
        draft.remove(&old_index)?;
    }
    draft.rename(from, to)?;
    Ok(true)
}

/// The body of `old` below a blank line, but for a title that `new` has too.
fn lines_to_add(old: &str, new: &str) -> Vec<String> {
    let titles: HashSet<&str> = new.lines().filter(|line| line.starts_with("# ")).collect();
    let body = old[Frontmatter::find(old).body_start..].trim_end();
    let lines = body
        .lines()
        .skip_while(|line| line.trim().is_empty() || titles.contains(line));
    let mut lines: Vec<String> = lines.map(str::to_owned).collect();
    if !lines.is_empty() {
        lines.insert(0, String::new());
    }
    lines
}
