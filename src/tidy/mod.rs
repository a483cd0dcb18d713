//! The only code that writes to a user's files.
//!
//! A plan is a list of edits, each with the state that it expects to find. It goes into the journal,
//! synced, before the first edit is made. Undoing is a plan too, made from the journal and the disk.

mod diff;
mod entries;
mod exact_text;
mod forget;
mod journal;
mod promote;
mod state;
mod undo;

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

pub use diff::FileDiff;
pub use forget::forget;
pub use journal::Journal;
pub use promote::promote;
use state::State;
pub use undo::undo;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Edit {
    path: PathBuf,
    before: State,
    after: State,
}

#[derive(Clone, Debug)]
pub struct Plan {
    action: Action,
    /// Such as "forget queue-choice".
    pub summary: String,
    /// In an order that is safe to stop in the middle of.
    edits: Vec<Edit>,
    /// What the user should know before agreeing.
    pub remarks: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Change,
    Undo(u64),
}

impl Plan {
    pub fn diffs(&self) -> Vec<FileDiff> {
        self.edits.iter().filter_map(FileDiff::of).collect()
    }

    /// Returns the id of the change that was made, or undone.
    pub fn apply(&self, journal: &Journal) -> Result<u64> {
        let _lock = journal.lock()?;
        self.edits
            .iter()
            .try_for_each(Edit::check)
            .context("nothing was changed")?;
        match self.action {
            Action::Undo(id) => {
                journal.change(Some(id))?;
                self.edits
                    .iter()
                    .try_for_each(Edit::make)
                    .context("the undo stopped half way; run it again to finish")?;
                journal.mark_undone(id).map(|()| id)
            }
            Action::Change => {
                let change = journal
                    .record(&self.summary, &self.edits)
                    .context("nothing was changed")?;
                let Some((made, error)) = self
                    .edits
                    .iter()
                    .enumerate()
                    .find_map(|(nth, edit)| Some((nth, edit.make().err()?)))
                else {
                    return Ok(change.id);
                };
                // The edit that failed may have been made and not synced.
                let made = made
                    + usize::from(
                        State::at(&self.edits[made].path)
                            .is_ok_and(|now| now.is_same(&self.edits[made].after)),
                    );
                let take_back = || {
                    undo::reversal(&self.edits[..made], &mut Vec::new())?
                        .iter()
                        .try_for_each(Edit::make)?;
                    journal.discard(change.id)
                };
                Err(match take_back() {
                    Ok(()) => error.context("nothing was changed"),
                    Err(_) => anyhow!(
                        "{error:#}; `whydex undo {}` takes back what was done",
                        change.id
                    ),
                })
            }
        }
    }
}

impl Edit {
    fn check(&self) -> Result<()> {
        let is_as_planned = State::at(&self.path)?.is_same(&self.before);
        anyhow::ensure!(
            is_as_planned,
            "{} has changed since the plan was made; run the command again",
            self.path.display()
        );
        Ok(())
    }

    /// Claude Code takes no locks, so the last look comes as late as it can: after the slow writing and syncing.
    fn make(&self) -> Result<()> {
        state::replace(&self.path, &self.before, &self.after, || self.check())
    }
}
