//! The edits that take other edits back, file by file. They go by what is on disk, so they also
//! finish or unwind a change that was interrupted.

use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashSet;

use super::edit::{Edit, staging_path};
use super::state::State;
use super::three_way;

#[derive(Default)]
pub(super) struct Reversal {
    pub edits: Vec<Edit>,
    pub remarks: Vec<String>,
    /// The files that stay as they are, and that a later undo may yet take back.
    pub left: Vec<PathBuf>,
    /// Those of `left` that were removed, and cannot return because their path is taken.
    pub written_again: Vec<PathBuf>,
    removed: HashSet<PathBuf>,
}

/// What is to be at a path once an edit of it is taken back.
pub(super) enum Outcome {
    Restored(State),
    /// The file is restored but for some lines that have been rewritten since.
    PartlyRestored(State),
    /// The edit changed a file that is no longer there.
    Gone,
    /// The edit created a file, which has been edited since.
    Edited,
    /// The edit removed a file, and another has taken its path.
    WrittenAgain,
}

pub(super) fn outcome(edit: &Edit, now: &State) -> Outcome {
    let Edit { before, after, .. } = edit;
    if now.is_same(before) {
        return Outcome::Restored(now.clone());
    }
    // A symlink holds no text, so what it replaced can return even if it has been changed since.
    let is_only_a_link = matches!(after, State::Symlink { .. })
        && matches!(now, State::Symlink { .. } | State::Absent);
    if now.is_same(after) || is_only_a_link {
        return Outcome::Restored(before.clone());
    }
    match (before.bytes(), after.bytes(), now.bytes()) {
        (Some(before), Some(after), Some(current)) => {
            let reverted = three_way::revert(before, after, current);
            let state = now.with_bytes(reverted.bytes);
            if reverted.is_whole {
                Outcome::Restored(state)
            } else {
                Outcome::PartlyRestored(state)
            }
        }
        (_, Some(_), None) if *before != State::Absent => Outcome::Gone,
        (None, Some(_), _) => Outcome::Edited,
        _ if *before == State::Absent => Outcome::Edited,
        _ => Outcome::WrittenAgain,
    }
}

impl Reversal {
    pub fn of(made: &[Edit]) -> Result<Self> {
        let mut reversal = Self::default();
        for edit in made.iter().rev() {
            reversal.clear_staged(&edit.path)?;
            reversal.take_back(edit)?;
        }
        Ok(reversal)
    }

    fn clear_staged(&mut self, beside: &Path) -> Result<()> {
        let staged = staging_path(beside);
        if !self.removed.contains(&staged) && staged.symlink_metadata().is_ok() {
            self.push(&staged, State::at(&staged)?, State::Absent);
        }
        Ok(())
    }

    fn take_back(&mut self, edit: &Edit) -> Result<()> {
        let (path, shown) = (&edit.path, edit.path.display());
        if edit.after.is_folder() && !self.will_be_empty(path) {
            return Ok(());
        }
        let now = State::at(path)?;
        let missing = edit
            .sources
            .iter()
            .find(|source| self.written_again.contains(source));
        if let Some(source) = missing
            && !now.is_same(&edit.before)
        {
            let remark = format!(
                "{shown} stays, since it has the text of {}.",
                source.display()
            );
            self.leave(path, remark);
            return Ok(());
        }
        match outcome(edit, &now) {
            Outcome::Restored(state) => self.push(path, now, state),
            Outcome::PartlyRestored(state) => {
                self.remarks.push(format!(
                    "Some lines of {shown} have been edited since, and are left as they are."
                ));
                self.push(path, now, state);
            }
            Outcome::Gone => self.remarks.push(format!(
                "{shown} is gone or replaced, so its lines are not put back."
            )),
            Outcome::Edited => self.leave(
                path,
                format!("{shown} has been edited since, and is left as it is."),
            ),
            Outcome::WrittenAgain => {
                self.written_again.push(path.clone());
                self.leave(
                    path,
                    format!(
                        "{shown} has been written again since; \
                         move it aside and undo again to get the earlier note back."
                    ),
                );
            }
        }
        Ok(())
    }

    fn will_be_empty(&self, folder: &Path) -> bool {
        folder.read_dir().is_ok_and(|entries| {
            let mut entries = entries.flatten();
            entries.all(|entry| self.removed.contains(&entry.path()))
        })
    }

    fn leave(&mut self, path: &Path, remark: String) {
        self.left.push(path.to_owned());
        self.remarks.push(remark);
    }

    fn push(&mut self, path: &Path, now: State, restored: State) {
        if restored.is_same(&now) {
            return;
        }
        if restored == State::Absent {
            self.removed.insert(path.to_owned());
        }
        self.edits.push(Edit::new(path, now, restored));
    }
}
