//! What an audit reports.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Check, Repair, Severity};
use crate::catalog::Suggestion;
use whydex_sources::Project;
use whydex_sources::store::kept::finding_key;
use whydex_text::{counted, mask_secrets};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// Made of the check, the path and the text at fault, and so of no line number or date.
    pub key: String,
    /// Whether the user has said to leave it.
    pub kept: bool,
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
    /// Best first. The last is always to keep it.
    pub suggestions: Vec<Suggestion>,
    /// An audit runs in the process that asks for it, so this never has to be sent.
    #[serde(skip)]
    pub repair: Option<Repair>,
    /// Of the masked text that the spans of `repair` point into.
    #[serde(skip)]
    pub(crate) text_hash: u64,
}

/// What a check has to say of one fault. The audit adds the rest of the finding.
#[derive(Default)]
pub(super) struct Fault {
    pub line: u32,
    /// The text at fault. A finding that was kept comes back when this changes.
    pub subject: String,
    pub message: String,
    pub fix: String,
    pub repair: Option<Repair>,
    /// What to suggest where there is no repair.
    pub suggestion: Option<Suggestion>,
}

impl Finding {
    pub(super) fn new(check: Check, fault: Fault, project: &Project, path: &Path) -> Self {
        let fix = fault.repair.is_some().then(|| Suggestion::Fix {
            check: check.name(),
            project_id: project.id.clone(),
        });
        let suggestion = fix.or(fault.suggestion);
        Self {
            key: finding_key(&[&check.name(), &path.to_string_lossy(), &fault.subject]),
            kept: false,
            check,
            severity: check.severity(),
            path: path.to_owned(),
            line: fault.line,
            project: project.name.clone(),
            project_id: project.id.clone(),
            id: None,
            // Notes are masked already, but settings and the names of files are not.
            message: mask_secrets(&fault.message).into_owned(),
            fix: mask_secrets(&fault.fix).into_owned(),
            command: suggestion.as_ref().map(Suggestion::command),
            suggestions: Vec::from_iter(suggestion),
            repair: fault.repair,
            text_hash: 0,
        }
    }

    /// Whether it makes `audit` exit 1.
    pub fn needs_attention(&self) -> bool {
        !self.kept && self.severity > Severity::Info
    }
}

/// Such as "1 error, 3 warnings in 2 projects." The findings are in the order of their projects.
pub fn summary(findings: &[Finding]) -> String {
    let levels = [
        (Severity::Error, "error"),
        (Severity::Warning, "warning"),
        (Severity::Info, "remark"),
    ];
    let mut counts = Vec::new();
    for (severity, noun) in levels {
        let is_of_level = |finding: &&Finding| finding.severity == severity;
        let count = findings.iter().filter(is_of_level).count();
        if count > 0 {
            counts.push(counted(count, noun));
        }
    }
    if counts.is_empty() {
        return "Nothing to report.".into();
    }
    let projects = findings.chunk_by(|a, b| a.project_id == b.project_id);
    let projects = counted(projects.count(), "project");
    format!("{} in {projects}.", counts.join(", "))
}
