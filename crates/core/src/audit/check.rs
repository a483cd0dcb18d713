//! The checks, and how grave a finding of each is.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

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

    /// Whether `audit --fix` leaves it alone unless `--check` names it. Redacting erases what may
    /// be the only copy of a secret, and a repository's new path is a guess.
    pub fn is_fixed_only_by_name(self) -> bool {
        matches!(self, Self::Secret | Self::Orphaned)
    }

    pub(super) fn severity(self) -> Severity {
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
