//! An edit as a person reads it.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use similar::TextDiff;

use super::edit::{Edit, staging_path};
use super::state::State;
use whydex_text::{decode, mask_secrets};

#[derive(Clone, Debug, Serialize)]
pub struct FileDiff {
    pub path: PathBuf,
    /// `create`, `edit` or `remove`.
    pub change: &'static str,
    /// Unified, with no file header and with secrets masked.
    pub diff: String,
}

impl FileDiff {
    pub(super) fn of(edit: &Edit) -> Option<Self> {
        if edit.path == staging_path(&edit.path) {
            return None;
        }
        let text = |state: &State| match state {
            State::Absent => Some(String::new()),
            State::Folder { .. } => None,
            State::Symlink { target } => Some(format!(
                "(a symlink to {}, which is left as it is)\n",
                target.display()
            )),
            State::File { bytes, .. } => Some(mask_secrets(&decode(bytes)).into_owned()),
        };
        let (before, after) = (text(&edit.before)?, text(&edit.after)?);
        let change = match (&edit.before, &edit.after) {
            (State::Absent, _) => "create",
            (_, State::Absent) => "remove",
            _ => "edit",
        };
        let lines = TextDiff::configure()
            .timeout(Duration::from_secs(1))
            .diff_lines(&*before, &*after);
        let diff = lines
            .unified_diff()
            .context_radius(1)
            .missing_newline_hint(false)
            .to_string();
        Some(Self {
            path: edit.path.clone(),
            change,
            diff,
        })
    }
}
