//! What goes with an answer. Every front end is given the same warnings, and shows them in its way.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::index::Undated;
use whydex_sources::archive::Drift;
use whydex_text::counted;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Warning {
    /// There is text that the viewer may not see, whatever it says.
    #[error("This is for an agent, so what is private to other projects is withheld.")]
    Withheld,
    /// There are no notes at all in these roots.
    #[error("No memory was found in {}.", listed(.0))]
    NoMemory(Vec<PathBuf>),
    #[error("config.toml or a .whydexignore excludes {}", counted(*.0, "project"))]
    AllExcluded(usize),
    #[error("no project matches {0}; `whydex projects` lists them")]
    UnknownProject(String),
    #[error("no note has the type {0}")]
    UnknownType(String),
    #[error("skipped {path}: {reason}")]
    Skipped { path: String, reason: String },
    #[error("skipped {0} more; `whydex status` lists them")]
    MoreSkipped(usize),
    #[error(
        "{}: `modified: {}` is not one clear date, so the file's own time is used; write it as YYYY-MM-DD",
        .0.path, .0.value
    )]
    Undated(Undated),
    #[error("{0} more notes have no clear date; `whydex audit --check frontmatter` lists them")]
    MoreUndated(usize),
    #[error("the index was damaged and has been rebuilt ({0})")]
    IndexRebuilt(String),
    #[error("{0}; answering from a temporary one")]
    IndexInMemory(String),
    #[error("{0} notes are found by their words only until `whydex index` embeds them")]
    Unembedded(usize),
    #[error("the commit messages of {} are left out until `whydex index` reads them", counted(*.0, "project"))]
    UnreadHistories(usize),
    /// A privacy rule hides less, or more, than the user may believe.
    #[error("{0}")]
    Rule(String),
    /// One of whydex's own files in the data folder cannot be used.
    #[error("{0}")]
    DataFile(String),
    #[error("{0}")]
    Archive(String),
    #[error("{0}")]
    Drift(Drift),
    #[error("{0}")]
    Model(String),
    /// Why what the server has may be missing.
    #[error("{0}")]
    Remote(String),
}

fn listed(roots: &[PathBuf]) -> String {
    let describe = |root: &PathBuf| {
        let remark = if root.exists() {
            ""
        } else {
            " (it does not exist)"
        };
        format!("{}{remark}", root.display())
    };
    Vec::from_iter(roots.iter().map(describe)).join(" or ")
}
