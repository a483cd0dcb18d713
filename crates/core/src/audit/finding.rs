//! What an audit reports.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::check::{Check, Severity};
use super::repair::Repair;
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
}

/// What a check has to say of one fault.
pub(super) struct Fault {
    pub check: Check,
    /// The text at fault. A finding that was kept comes back when this changes.
    pub subject: String,
    pub message: String,
    pub fix: String,
}

impl Finding {
    pub(super) fn new(fault: Fault, project: &Project, path: &Path, line: u32) -> Self {
        let check = fault.check;
        Self {
            key: finding_key(&[&check.name(), &path.to_string_lossy(), &fault.subject]),
            kept: false,
            check,
            severity: check.severity(),
            path: path.to_owned(),
            line,
            project: project.name.clone(),
            project_id: project.id.clone(),
            id: None,
            // Notes are masked already, but settings and the names of files are not.
            message: mask_secrets(&fault.message).into_owned(),
            fix: mask_secrets(&fault.fix).into_owned(),
            command: None,
            suggestions: Vec::new(),
            repair: None,
        }
    }

    pub(super) fn with_repair(mut self, repair: Option<Repair>) -> Self {
        if repair.is_some() {
            self.suggest(Suggestion::Fix {
                check: self.check.name(),
                project_id: self.project_id.clone(),
            });
        }
        self.repair = repair;
        self
    }

    pub(super) fn suggest(&mut self, suggestion: Suggestion) {
        self.command.get_or_insert_with(|| suggestion.command());
        self.suggestions.push(suggestion);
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
