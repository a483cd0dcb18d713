//! A list of edits that the user can read, agree to and take back.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::diff::FileDiff;
use super::edit::FileEdit;
use super::journal::Journal;
use super::reversal::Reversal;
use super::state::PathState;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The change that it takes back, if it is an undo.
    pub undoes: Option<u64>,
    /// The files that an undo cannot take back as things are.
    pub left: Vec<PathBuf>,
    /// Such as "forget queue-choice".
    pub summary: String,
    /// In an order that is safe to stop in the middle of.
    pub(super) edits: Vec<FileEdit>,
    /// What the user should know before agreeing.
    pub remarks: Vec<String>,
    /// Those of the remarks that tell of a file in another project, each with that file.
    pub(super) subjects: Vec<(String, PathBuf)>,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    /// Every file that it changes or has to leave.
    pub fn paths(&self) -> Vec<&Path> {
        let edited = self.edits.iter().map(|edit| &edit.path);
        edited.chain(&self.left).map(PathBuf::as_path).collect()
    }

    /// The remarks, without those that tell of a file which is not `visible`.
    pub fn remarks_on(&self, is_visible: impl Fn(&Path) -> bool) -> Vec<&String> {
        let is_hidden = |remark: &String| {
            let mut subjects = self.subjects.iter();
            subjects.any(|(its, path)| its == remark && !is_visible(path))
        };
        self.remarks.iter().filter(|it| !is_hidden(it)).collect()
    }

    pub fn diffs(&self) -> Vec<FileDiff> {
        self.edits.iter().filter_map(FileDiff::of).collect()
    }

    /// Returns the id of the change that was made, or undone.
    pub fn apply(&self, journal: &Journal) -> Result<u64> {
        let _lock = journal.lock()?;
        for edit in &self.edits {
            edit.check().context("nothing was changed")?;
        }
        match self.undoes {
            Some(id) => self.undo(journal, id),
            None => self.change(journal),
        }
    }

    fn undo(&self, journal: &Journal, id: u64) -> Result<u64> {
        let change = journal.change(id)?;
        ensure!(
            !change.undone || !change.left.is_empty(),
            "change {id} is already undone"
        );
        for edit in &self.edits {
            edit.make()
                .context("the undo stopped half way; run it again to finish")?;
        }
        journal.mark_undone(change, &self.left)?;
        Ok(id)
    }

    fn change(&self, journal: &Journal) -> Result<u64> {
        let id = journal
            .record(&self.summary, &self.edits)
            .context("nothing was changed")?;
        for (nth, edit) in self.edits.iter().enumerate() {
            let Err(error) = edit.make() else { continue };
            // The edit that failed may have been made and not synced.
            let was_made = PathState::at(&edit.path).is_ok_and(|now| now.is_same(&edit.after));
            let made = &self.edits[..nth + usize::from(was_made)];
            return Err(match take_back(made).and_then(|()| journal.discard(id)) {
                Ok(()) => error.context("nothing was changed"),
                Err(_) => anyhow!("{error:#}; `whydex undo {id}` takes back what was done"),
            });
        }
        Ok(id)
    }
}

fn take_back(made: &[FileEdit]) -> Result<()> {
    let reversal = Reversal::of(made)?;
    for edit in &reversal.edits {
        edit.make()?;
    }
    ensure!(reversal.left.is_empty(), "some files have changed since");
    Ok(())
}
