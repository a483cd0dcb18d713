//! The edits that take other edits back, file by file. They go by what is on disk, so they also
//! finish or unwind a change that was interrupted.

use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashMap;

use super::edit::{FileEdit, staging_path};
use super::state::PathState;
use super::three_way;

#[derive(Default)]
pub(super) struct Reversal {
    pub edits: Vec<FileEdit>,
    pub remarks: Vec<String>,
    /// The files that stay as they are, and that a later undo may yet take back.
    pub left: Vec<PathBuf>,
    /// Those of `left` that were removed, and cannot return because their path is taken.
    pub written_again: Vec<PathBuf>,
    /// Where each path is among the `edits`. However often a file was changed, it has one.
    positions: HashMap<PathBuf, usize>,
}

/// What is to be at a path once an edit of it is taken back.
pub(super) enum TakenBack {
    Restored(PathState),
    /// The file is restored but for some lines that have been rewritten since.
    PartlyRestored(PathState),
    /// The edit changed a file that is no longer there.
    Gone,
    /// The edit created a file, which has been edited since.
    Edited,
    /// The edit removed a file, and another has taken its path.
    WrittenAgain,
}

pub(super) fn outcome(edit: &FileEdit, now: &PathState) -> TakenBack {
    let FileEdit { before, after, .. } = edit;
    if now.is_same(before) {
        return TakenBack::Restored(now.clone());
    }
    // A symlink holds no text, so what it replaced can return even if it has been changed since.
    let is_only_a_link = matches!(after, PathState::Symlink { .. })
        && matches!(now, PathState::Symlink { .. } | PathState::Absent);
    if now.is_same(after) || is_only_a_link {
        return TakenBack::Restored(before.clone());
    }
    match (before.bytes(), after.bytes(), now.bytes()) {
        (Some(before), Some(after), Some(current)) => {
            let reverted = three_way::revert(before, after, current);
            let state = now.with_bytes(reverted.bytes);
            if reverted.is_whole {
                TakenBack::Restored(state)
            } else {
                TakenBack::PartlyRestored(state)
            }
        }
        (_, Some(_), None) if *before != PathState::Absent => TakenBack::Gone,
        (None, Some(_), _) => TakenBack::Edited,
        _ if *before == PathState::Absent => TakenBack::Edited,
        _ => TakenBack::WrittenAgain,
    }
}

impl Reversal {
    pub fn of(made: &[FileEdit]) -> Result<Self> {
        let mut reversal = Self::default();
        for edit in made.iter().rev() {
            reversal.clear_staged(&edit.path)?;
            reversal.take_back(edit)?;
        }
        reversal
            .edits
            .retain(|edit| !edit.before.is_same(&edit.after));
        Ok(reversal)
    }

    fn clear_staged(&mut self, beside: &Path) -> Result<()> {
        let staged = staging_path(beside);
        if self.planned(&staged).is_none() && staged.symlink_metadata().is_ok() {
            let left_over = FileEdit::new(&staged, PathState::Absent, PathState::Absent);
            self.push(&left_over, PathState::at(&staged)?, PathState::Absent);
        }
        Ok(())
    }

    fn take_back(&mut self, edit: &FileEdit) -> Result<()> {
        let (path, shown) = (&edit.path, edit.path.display());
        if edit.after.is_folder() && !self.will_be_empty(path) {
            return Ok(());
        }
        let now = match self.planned(path) {
            Some(planned) => planned.clone(),
            None => PathState::at(path)?,
        };
        let mut sources = edit.sources.iter();
        if let Some(source) = sources.find(|source| self.written_again.contains(source))
            && !now.is_same(&edit.before)
        {
            let why = format!("stays, since it has the text of {}.", source.display());
            self.leave(edit, &why);
            return Ok(());
        }
        match outcome(edit, &now) {
            TakenBack::Restored(state) => self.push(edit, now, state),
            TakenBack::PartlyRestored(state) => {
                self.remarks.push(format!(
                    "Some lines of {shown} have been edited since, and are left as they are."
                ));
                self.push(edit, now, state);
            }
            TakenBack::Gone => self.remarks.push(format!(
                "{shown} is gone or replaced, so its lines are not put back."
            )),
            TakenBack::Edited => self.leave(edit, "has been edited since, and is left as it is."),
            TakenBack::WrittenAgain => {
                self.written_again.push(path.clone());
                let why = "has been written again since; \
                           move it aside and undo again to get the earlier note back.";
                self.leave(edit, why);
            }
        }
        Ok(())
    }

    fn will_be_empty(&self, folder: &Path) -> bool {
        folder.read_dir().is_ok_and(|entries| {
            let mut entries = entries.flatten();
            entries.all(|entry| self.planned(&entry.path()) == Some(&PathState::Absent))
        })
    }

    fn leave(&mut self, edit: &FileEdit, why: &str) {
        if !edit.is_our_copy {
            self.left.push(edit.path.clone());
            self.remarks.push(format!("{} {why}", edit.path.display()));
        }
    }

    fn planned(&self, path: &Path) -> Option<&PathState> {
        Some(&self.edits[*self.positions.get(path)?].after)
    }

    fn push(&mut self, undone: &FileEdit, now: PathState, restored: PathState) {
        if let Some(&at) = self.positions.get(&undone.path) {
            self.edits[at].after = restored;
        } else if !restored.is_same(&now) {
            self.positions.insert(undone.path.clone(), self.edits.len());
            self.edits.push(FileEdit {
                is_our_copy: undone.is_our_copy,
                ..FileEdit::new(&undone.path, now, restored)
            });
        }
    }
}
