//! What an audit reports.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::sources::Project;
use crate::text::mask_secrets;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    Secret,
    IndexOverflow,
    NotLoaded,
    Orphaned,
    Split,
    SlugCollision,
    Expired,
    DeadLink,
    Unlisted,
    Frontmatter,
    IndexNearLimit,
    MissingPath,
    UnresolvedWikilink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

impl Check {
    pub fn name(self) -> String {
        name_of(&self)
    }

    fn severity(self) -> Severity {
        match self {
            Self::Secret | Self::IndexOverflow => Severity::Error,
            Self::IndexNearLimit | Self::MissingPath | Self::UnresolvedWikilink => Severity::Info,
            _ => Severity::Warning,
        }
    }
}

impl Severity {
    pub fn name(self) -> String {
        name_of(&self)
    }
}

fn name_of(value: &impl ValueEnum) -> String {
    value
        .to_possible_value()
        .map(|value| value.get_name().to_owned())
        .unwrap_or_default()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub check: Check,
    pub severity: Severity,
    pub path: PathBuf,
    pub line: u32,
    pub project: String,
    pub project_id: String,
    /// The id of the note at `path`, if that is a memory note.
    pub id: Option<String>,
    /// What is wrong, and what it costs.
    pub message: String,
    pub fix: String,
    /// A command that acts on it, where one can.
    pub command: Option<String>,
}

impl Finding {
    pub(super) fn new(
        check: Check,
        project: &Project,
        path: &Path,
        line: u32,
        message: &str,
        fix: &str,
    ) -> Self {
        Self {
            check,
            severity: check.severity(),
            path: path.to_owned(),
            line,
            project: project.name.clone(),
            project_id: project.id.clone(),
            id: None,
            message: mask_secrets(message).into_owned(),
            fix: mask_secrets(fix).into_owned(),
            command: None,
        }
    }

    pub(super) fn or_forget(self) -> Self {
        Self {
            command: self.id.as_ref().map(|id| format!("whydex forget {id}")),
            ..self
        }
    }
}
