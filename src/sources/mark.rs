//! Why a project is private or excluded.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(super) const IGNORE_MARKER: &str = ".whydexignore";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub restriction: Restriction,
    pub rule: Rule,
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Restriction {
    /// Given to agents only while they work in the project.
    Private,
    /// Never indexed.
    Excluded,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// A pattern of config.toml, as it is written there.
    Pattern(String),
    /// The folder that holds a `.whydexignore`.
    Marker(PathBuf),
    /// The file of remembered marks that cannot be used, so that any lost folder may have had one.
    LostRecords(PathBuf),
    /// A restricted repository that had the project's folder, which another has had as well. Their
    /// notes cannot be told apart, so no agent is given them.
    FormerOwner(PathBuf),
}

/// Strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// The rule fits the project as it is now.
    Seen,
    /// It did before a folder was moved or removed.
    Remembered,
    /// The project's folder cannot be found, and its slug looks like that of one which fits.
    Slug,
    /// The project's folder cannot be found, and its sessions were on a branch of one which fits.
    Branch,
}

impl Mark {
    pub(super) fn of_marker(folder: impl Into<PathBuf>, evidence: Evidence) -> Self {
        Self {
            restriction: Restriction::Excluded,
            rule: Rule::Marker(folder.into()),
            evidence,
        }
    }

    /// Whether [`PrivacyRecords::lift`](super::PrivacyRecords::lift) would end it.
    pub fn can_be_lifted(&self) -> bool {
        self.evidence != Evidence::Seen && !matches!(self.rule, Rule::LostRecords(_))
    }
}
