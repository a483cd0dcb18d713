//! An edit as a person reads it.

use std::path::{Path, PathBuf};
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
            PathState::Absent => Some(None),
            PathState::Folder { .. } => None,
            PathState::Symlink { target } => Some(Some(format!(
                "(a symlink to {}, which is left as it is)\n",
                target.display()
            ))),
            PathState::File { bytes, .. } => Some(Some(decode(bytes).into_owned())),
        };
        let (before, after) = (text(&edit.before)?, text(&edit.after)?);
        Some(Self::between(
            &edit.path,
            before.as_deref(),
            after.as_deref(),
        ))
    }

    /// `None` stands for no file.
    pub fn between(path: &Path, before: Option<&str>, after: Option<&str>) -> Self {
        let change = match (before, after) {
            (None, _) => "create",
            (_, None) => "remove",
            _ => "edit",
        };
        let [before, after] = [before, after].map(|it| mask_secrets(it.unwrap_or_default()));
        let lines = TextDiff::configure()
            .timeout(Duration::from_secs(1))
            .diff_lines(&*before, &*after);
        let diff = lines
            .unified_diff()
            .context_radius(1)
            .missing_newline_hint(false)
            .to_string();
        Self {
            path: path.to_owned(),
            change,
            diff,
        }
    }
}
