//! What a check is: a name, a severity, and a function that finds faults.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::Check;
use super::finding::{Fault, Finding};
use super::folder::{AuditedFile, AuditedFolder};
use super::run::AuditRun;

/// Makes the enum `Check` from the list in `mod.rs`.
macro_rules! checks {
    ($($check:ident: $severity:ident, $scope:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize, clap::ValueEnum)]
        #[serde(rename_all = "kebab-case")]
        pub enum Check {
            $($check,)*
        }

        impl Check {
            fn severity(self) -> Severity {
                match self {
                    $(Self::$check => Severity::$severity,)*
                }
            }

            fn scope(self) -> CheckScope {
                match self {
                    $(Self::$check => $scope,)*
                }
            }
        }
    };
}
pub(super) use checks;

/// What a check is given to look at.
pub(super) enum CheckScope {
    /// Each file that the filter asks about, with the folder that it is in.
    EachFile(fn(&AuditedFolder<'_>, &AuditedFile) -> Vec<Fault>),
    /// The projects and their settings. No file is read for it.
    Projects(fn(&AuditRun<'_>) -> Vec<Finding>),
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
