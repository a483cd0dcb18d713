//! An edit as a person reads it.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use similar::TextDiff;

use super::edit::{FileEdit, staging_path};
use super::state::PathState;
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
    pub(super) fn of(edit: &FileEdit) -> Option<Self> {
        if edit.is_our_copy || edit.path == staging_path(&edit.path) {
            return None;
        }
        let text = |state: &PathState| match state {
            PathState::Absent => Some(String::new()),
            PathState::Folder { .. } => None,
            PathState::Symlink { target } => Some(format!(
                "(a symlink to {}, which is left as it is)\n",
                target.display()
            )),
            PathState::File { bytes, .. } => Some(mask_secrets(&decode(bytes)).into_owned()),
        };
        let (before, after) = (text(&edit.before)?, text(&edit.after)?);
        let change = match (&edit.before, &edit.after) {
            (PathState::Absent, _) => "create",
            (_, PathState::Absent) => "remove",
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
