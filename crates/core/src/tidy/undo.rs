//! The plan that takes a change back, whatever has been done or undone since.

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::edit::FileEdit;
use super::journal::{Journal, SavedChange};
use super::plan::Plan;
use super::reversal::{Reversal, TakenBack, outcome};
use super::state::PathState;
use whydex_sources::store::kept::Kept;
use whydex_text::counted;

/// Of the change `id`, or else of the last that can be undone. `None` if there is no such change.
pub fn undo(journal: &Journal, id: Option<u64>) -> Result<Option<Plan>> {
    if let Some(id) = id {
        let change = journal.change(id)?;
        let plan = plan(journal, &change)?;
        ensure!(
            !change.undone || !plan.is_empty(),
            "change {id} is already undone"
        );
        return Ok(Some(plan));
    }
    for id in journal.ids() {
        let change = journal.change(id)?;
        if !change.undone {
            return plan(journal, &change).map(Some);
        }
        // What an earlier undo had to leave does not stand in the way of older changes.
        if let Ok(plan) = plan(journal, &change)
            && !plan.is_empty()
        {
            return Ok(Some(plan));
        }
    }
    Ok(None)
}

/// Of every change and every `keep` from `since` on. `None` if there is nothing to take back.
pub fn undo_since(journal: &Journal, since: Timestamp) -> Result<Option<Plan>> {
    let (mut ids, mut edits) = (Vec::new(), Vec::new());
    for id in journal.ids() {
        let change = journal.change(id)?;
        if change.time < since {
            break;
        }
        if !change.undone || !change.left.is_empty() {
            ids.push(id);
            edits.splice(..0, outstanding_edits(journal, &change));
        }
    }
    let kept = Kept::load(&journal.data_dir);
    let kept = Vec::from_iter(kept.records().filter(|it| it.time >= since).cloned());
    if ids.is_empty() && kept.is_empty() {
        return Ok(None);
    }
    let (changes, keeps) = (counted(ids.len(), "change"), counted(kept.len(), "keep"));
    Ok(Some(Plan {
        undoes: Some(ids),
        summary: format!("undo {changes} and {keeps}"),
        kept,
        ..reversing(&edits)?
    }))
}

fn plan(journal: &Journal, change: &SavedChange) -> Result<Plan> {
    let mut plan = Plan {
        undoes: Some(vec![change.id]),
        summary: format!("undo {}", change.summary),
        ..reversing(&outstanding_edits(journal, change))?
    };
    if !change.undone && !change.kept.is_empty() {
        let groups = counted(change.kept.len(), "kept group");
        plan.remarks
            .push(format!("{groups} will be reported again."));
        plan.kept.clone_from(&change.kept);
    }
    Ok(plan)
}

fn reversing(edits: &[FileEdit]) -> Result<Plan> {
    let reversal = Reversal::of(edits)?;
    let removed = edits
        .iter()
        .filter(|edit| edit.after == PathState::Absent && !edit.before.is_folder());
    if let Some(path) = reversal.written_again.last()
        && reversal.written_again.len() >= removed.count()
    {
        bail!(
            "{} has been written again since; move it aside to get the earlier note back",
            path.display()
        );
    }
    Ok(Plan {
        left: reversal.left,
        edits: reversal.edits,
        remarks: reversal.remarks,
        ..Plan::default()
    })
}

/// The edits still to be taken back. Say that change 1 cut entry A, change 2 cut entry B, and 1 has
/// been undone. Then 2 is treated as if it had been made with A in the file, so that changes can be
/// undone in any order.
fn outstanding_edits(journal: &Journal, change: &SavedChange) -> Vec<FileEdit> {
    let mut edits = change.edits.clone();
    if change.undone {
        if change.left.is_empty() {
            return Vec::new();
        }
        edits.retain(|edit| {
            edit.after.is_folder() || edit.is_our_copy || change.left.contains(&edit.path)
        });
    }
    let older = journal
        .ids()
        .filter(|&id| id < change.id)
        .filter_map(|id| journal.change(id).ok())
        .filter(|older| older.undone_after >= Some(change.id));
    for older in older {
        for undone in older.edits.iter().rev() {
            if undone.after.is_folder() {
                inherit_folder(&mut edits, undone);
            } else if !older.left.contains(&undone.path) {
                let of_file = edits.iter_mut().filter(|edit| edit.path == undone.path);
                of_file.for_each(|edit| rebase(edit, undone));
            }
        }
    }
    edits
}

/// Where an undone change made a folder, such as rules/, that had to stay because this change wrote
/// into it, undoing this change removes it.
fn inherit_folder(edits: &mut Vec<FileEdit>, created: &FileEdit) {
    let is_used = edits
        .iter()
        .any(|edit| edit.path.starts_with(&created.path));
    if is_used && edits.iter().all(|edit| edit.path != created.path) {
        edits.insert(0, created.clone());
    }
}

fn rebase(edit: &mut FileEdit, undone: &FileEdit) {
    let rebased = |state: &PathState| match outcome(undone, state) {
        TakenBack::Restored(state) | TakenBack::PartlyRestored(state) => Some(state),
        TakenBack::Gone => Some(state.clone()),
        TakenBack::Edited | TakenBack::WrittenAgain => None,
    };
    if let (Some(before), Some(after)) = (rebased(&edit.before), rebased(&edit.after)) {
        edit.before = before;
        edit.after = after;
    }
}
