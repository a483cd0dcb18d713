//! Whose folder a path lies in.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

/// The projects that each real folder belongs to. `None` stands for one that is not indexed.
#[derive(Clone, Default)]
pub(crate) struct Owners(HashMap<PathBuf, Vec<Option<usize>>>);

impl Owners {
    pub fn add(&mut self, folder: &Path, owner: Option<usize>) {
        self.0.entry(folder.to_owned()).or_default().push(owner);
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }

    /// Whether any of the folders at or above `path` is not `project`'s.
    pub fn keep_out(&self, project: usize, path: &Path) -> bool {
        !self.0.is_empty() && self.are_foreign(project, path).any(|is_foreign| is_foreign)
    }

    /// Whether the nearest of them is not.
    pub fn is_anothers(&self, project: usize, path: &Path) -> bool {
        !self.0.is_empty() && self.are_foreign(project, path).next() == Some(true)
    }

    fn are_foreign(&self, project: usize, path: &Path) -> impl Iterator<Item = bool> {
        path.ancestors()
            .filter_map(|folder| self.0.get(folder))
            .map(move |owners| !owners.contains(&Some(project)))
    }
}
