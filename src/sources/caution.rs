//! Where the rules may hide less than the user believes.

use std::fmt;
use std::path::PathBuf;

use super::mark::{IGNORE_MARKER, Restriction};

const PROJECTS_NAMED: usize = 5;

#[derive(Clone, Debug)]
pub enum Caution {
    /// A pattern, as it is written, that covers no project.
    IdlePattern(Restriction, String),
    /// A folder that is still there, and no longer holds its `.whydexignore`.
    RemovedMarker(PathBuf),
    /// The ids of the open projects whose folders are gone, and may have been anyone's worktrees.
    UnknownOwners(Vec<String>),
}

impl fmt::Display for Caution {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IdlePattern(restriction, written) => {
                let setting = match restriction {
                    Restriction::Private => "private",
                    Restriction::Excluded => "exclude",
                };
                let advice = if written.contains(['$', '%']) {
                    "variables are not expanded, so begin a path with `~/` or `/`"
                } else if written.starts_with("./") || written.starts_with("../") {
                    "begin a path with `~/` or `/`"
                } else if written.contains(',') && !written.contains('{') {
                    "give each pattern its own quotes"
                } else {
                    "give a name or path that `whydex projects` lists, or the path of a folder above"
                };
                write!(
                    out,
                    "\"{written}\" under `{setting}` in config.toml covers no project; {advice}"
                )
            }
            Self::RemovedMarker(folder) => write!(
                out,
                "{} was removed, and excludes nothing now. If `git clean` or `git stash` took it, \
                 put it back and commit it, or use `exclude` in config.toml",
                folder.join(IGNORE_MARKER).display()
            ),
            Self::UnknownOwners(ids) => {
                let mut named = ids[..ids.len().min(PROJECTS_NAMED)].join(", ");
                if ids.len() > PROJECTS_NAMED {
                    named = format!("{named} and {} more", ids.len() - PROJECTS_NAMED);
                }
                write!(
                    out,
                    "every agent gets the notes of {named}, whose folder is gone and whose \
                     repository is unknown. If one was a private project's worktree, add its id \
                     to `private` in config.toml"
                )
            }
        }
    }
}
