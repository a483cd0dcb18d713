//! A list of edits that the user can read, agree to and take back.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::diff::FileDiff;
use super::edit::FileEdit;
use super::journal::{Journal, SavedChange};
use super::reversal::Reversal;
use super::state::PathState;
use whydex_sources::store::kept::{Kept, KeptItem};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The changes that it takes back, newest first, if it is an undo.
    pub undoes: Option<Vec<u64>>,
    /// The files that an undo cannot take back as things are.
    pub left: Vec<PathBuf>,
    /// Such as "forget queue-choice".
    pub summary: String,
    /// In an order that is safe to stop in the middle of.
    pub(super) edits: Vec<FileEdit>,
    /// The groups that it keeps, or that an undo has reported again.
    pub(super) kept: Vec<KeptItem>,
    /// What the user should know before agreeing.
    pub remarks: Vec<String>,
    /// Whether its new text seems to lack something that the notes said.
    pub omits: bool,
    /// Those of the remarks that tell of a file in another project, each with that file.
    pub(super) subjects: Vec<(String, PathBuf)>,
}

impl Plan {
    pub fn keeping(group: KeptItem) -> Self {
        Self {
            summary: format!("keep {}", group.key),
            kept: vec![group],
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.kept.is_empty()
    }

    /// Every file that it changes or has to leave.
    pub fn paths(&self) -> Vec<&Path> {
        let edited = self.edits.iter().filter(|edit| !edit.is_our_copy);
        let kept = self.kept.iter().flat_map(|group| &group.paths);
        let paths = edited.map(|edit| &edit.path).chain(&self.left).chain(kept);
        paths.map(PathBuf::as_path).collect()
    }

    /// The files that take over the text of notes.
    pub fn heirs(&self) -> Vec<PathBuf> {
        let edits = self.edits.iter();
        let heirs = edits.filter(|edit| !edit.sources.is_empty() && !edit.is_our_copy);
        heirs.map(|edit| edit.path.clone()).collect()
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
        let _lock = self.lock_and_check(journal)?;
        match &self.undoes {
            Some(ids) => self.undo(journal, ids),
            None => self.change(journal, None, &self.summary),
        }
    }

    /// Makes it one more step of a run of `tidy`, all of which is one change. `run` is the id that the
    /// step before returned.
    pub fn apply_in_run(&self, journal: &Journal, run: Option<u64>) -> Result<u64> {
        let _lock = self.lock_and_check(journal)?;
        // The run may have been undone or purged from another terminal.
        let earlier = run.and_then(|id| journal.change(id).ok());
        self.change(journal, earlier.filter(|it| !it.undone).as_ref(), "tidy")
    }

    fn lock_and_check(&self, journal: &Journal) -> Result<File> {
        let lock = journal.lock()?;
        for edit in &self.edits {
            edit.check().context("nothing was changed")?;
        }
        Ok(lock)
    }

    fn undo(&self, journal: &Journal, ids: &[u64]) -> Result<u64> {
        let changes = ids.iter().map(|&id| journal.change(id));
        let changes = changes.collect::<Result<Vec<_>>>()?;
        if let Some(change) = changes.iter().find(|it| it.undone && it.left.is_empty()) {
            bail!("change {} is already undone", change.id);
        }
        for edit in &self.edits {
            edit.make()
                .context("the undo stopped half way; run it again to finish")?;
        }
        if !self.kept.is_empty() {
            let keys = Vec::from_iter(self.kept.iter().map(|group| group.key.clone()));
            Kept::update(&journal.data_dir, &[], &keys)?;
        }
        for change in changes {
            journal.mark_undone(change, &self.left)?;
        }
        Ok(ids.first().copied().unwrap_or_default())
    }

    fn change(
        &self,
        journal: &Journal,
        earlier: Option<&SavedChange>,
        summary: &str,
    ) -> Result<u64> {
        let id = journal
            .record(earlier, summary, &self.edits, &self.kept)
            .context("nothing was changed")?;
        for (nth, edit) in self.edits.iter().enumerate() {
            let Err(error) = edit.make() else { continue };
            // The edit that failed may have been made and not synced.
            let was_made = PathState::at(&edit.path).is_ok_and(|now| now.is_same(&edit.after));
            let made = &self.edits[..nth + usize::from(was_made)];
            return Err(
                match take_back(made).and_then(|()| journal.discard(id, earlier)) {
                    Ok(()) => error.context("nothing was changed"),
                    Err(_) => anyhow!("{error:#}; `whydex undo {id}` takes back what was done"),
                },
            );
        }
        if !self.kept.is_empty() {
            Kept::update(&journal.data_dir, &self.kept, &[])?;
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
