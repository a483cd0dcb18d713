//! The plan that takes a change back. It goes by what is on disk, so it also finishes one that was interrupted.

use anyhow::{Result, bail};

use super::entries::with_entries_back;
use super::state::{State, staging_path};
use super::{Action, Edit, Journal, Plan};

/// `None` if there is nothing left to undo.
pub fn undo(journal: &Journal, id: Option<u64>) -> Result<Option<Plan>> {
    let Some(change) = journal.change(id)? else {
        return Ok(None);
    };
    let mut remarks = Vec::new();
    let edits = reversal(&change.edits, &mut remarks)?;
    Ok(Some(Plan {
        action: Action::Undo(change.id),
        summary: format!("undo {}", change.summary),
        edits,
        remarks,
    }))
}

pub(super) fn reversal(made: &[Edit], remarks: &mut Vec<String>) -> Result<Vec<Edit>> {
    let mut edits: Vec<Edit> = Vec::new();
    for Edit {
        path,
        before,
        after,
    } in made.iter().rev()
    {
        let leftover = staging_path(path);
        if edits.iter().all(|edit| edit.path != leftover) && leftover.is_file() {
            edits.push(Edit {
                before: State::at(&leftover)?,
                path: leftover,
                after: State::Absent,
            });
        }
        let now = State::at(path)?;
        let will_be_empty = || {
            let is_removed =
                |entry: std::fs::DirEntry| edits.iter().any(|edit| edit.path == entry.path());
            path.read_dir()
                .is_ok_and(|entries| entries.flatten().all(is_removed))
        };
        let restored = match (before.bytes(), after.bytes(), now.bytes()) {
            _ if now.is_same(before) || *after == State::Folder && !will_be_empty() => continue,
            _ if now.is_same(after) => before.clone(),
            (Some(before), Some(after), Some(current)) => {
                now.with_bytes(with_entries_back(before, after, current))
            }
            (Some(_), Some(_), None) => {
                remarks.push(format!(
                    "{} is gone or replaced, so its lines are not put back.",
                    path.display()
                ));
                continue;
            }
            _ if *before == State::Absent => {
                remarks.push(format!(
                    "{} has been edited since, and is left as it is.",
                    path.display()
                ));
                continue;
            }
            _ => bail!(
                "{} has been written again since; move it aside to get the earlier note back",
                path.display()
            ),
        };
        if !restored.is_same(&now) {
            edits.push(Edit {
                path: path.clone(),
                before: now,
                after: restored,
            });
        }
    }
    Ok(edits)
}
