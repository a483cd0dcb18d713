//! Why a project is private or excluded.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub const IGNORE_MARKER: &str = ".whydexignore";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub restriction: Restriction,
    pub rule: PrivacyRule,
    pub evidence: Evidence,
}

/// The stricter is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Restriction {
    /// Given to agents only while they work in the project.
    Private,
    /// Never indexed.
    Excluded,
}

/// In JSON each is an object, which is why some have empty braces.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PrivacyRule {
    /// A pattern of config.toml, as it is written there.
    Pattern(String),
    /// The folder that holds a `.whydexignore`.
    Marker(PathBuf),
    /// The file of remembered marks that cannot be used, so that any lost folder may have had one.
    LostRecords(PathBuf),
    /// A repository that had the project's folder, which another has had as well. Their notes cannot
    /// be told apart, so no agent is given them.
    FormerOwner(PathBuf),
    /// Its folder is gone, and may have been a worktree of any private repository.
    UnknownOwner {},
    /// It was private or excluded on the machine that an import came from, or is on one that syncs.
    Imported {
        /// The key of the other machine's mark, if it came by a sync.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        synced: Option<String>,
    },
    /// Its turns may hold the text of any conversation.
    Mixed {},
    /// It belongs to no repository, and may tell of any that is private.
    Unfiled {},
}

/// Strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// The rule fits the project as it is now.
    Seen,
    /// It did before a folder, a marker or the config was moved or removed.
    Remembered,
    /// It fits another checkout of the same repository.
    Checkout,
    /// The project's folder cannot be found, and its slug looks like that of one which fits.
    Slug,
}

impl Mark {
    pub(super) fn of_marker(folder: impl Into<PathBuf>, evidence: Evidence) -> Self {
        Self {
            restriction: Restriction::Excluded,
            rule: PrivacyRule::Marker(folder.into()),
            evidence,
        }
    }

    pub(crate) fn private(rule: PrivacyRule, evidence: Evidence) -> Self {
        Self {
            restriction: Restriction::Private,
            rule,
            evidence,
        }
    }

    /// The same, on `evidence` where that is weaker than its own.
    pub(super) fn on(self, evidence: Evidence) -> Self {
        Self {
            evidence: self.evidence.max(evidence),
            ..self
        }
    }

    /// Whether [`PrivacyRecords::lift`](super::PrivacyRecords::lift) would end it.
    pub fn can_be_lifted(&self) -> bool {
        self.evidence != Evidence::Seen && !matches!(self.rule, PrivacyRule::LostRecords(_))
    }
}
