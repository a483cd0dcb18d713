//! The files that turns edited, as far as the viewer may be told of them.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::catalog::Selection;
use whydex_sources::{Layout, path_in_project};

/// The project's own come first, then its `.claude` folder's, and then the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edited {
    /// Absolute. A file that was edited in several worktrees is here once.
    pub files: Vec<PathBuf>,
    /// The same, from the top of their checkout if they are in the project.
    pub file_names: Vec<String>,
}

impl Edited {
    /// Each of the `edits` is a path, with the workplace of its turn. The project is that of `home`.
    pub(super) fn of<'a>(
        edits: impl Iterator<Item = (&'a String, u64)>,
        home: u64,
        layout: &Layout,
        visible: &Selection,
    ) -> Self {
        let project = |workplace| Some(layout.turn_place(workplace)?.project);
        let (mut paths, mut names, mut found) =
            (HashSet::default(), HashSet::default(), Vec::new());
        for (path, workplace) in edits {
            if paths.insert(path) && visible.access.shows(Path::new(path), layout) {
                let own = (layout.workplaces.get(&workplace))
                    .filter(|_| project(workplace) == project(home));
                let below = own.and_then(|it| path_in_project(path, it));
                let name = below.unwrap_or(path);
                let rank = (below.is_none(), name.starts_with(".claude"));
                found.extend(names.insert(name).then_some((rank, path, name)));
            }
        }
        found.sort_by_key(|&(rank, ..)| rank);
        let files = found
            .into_iter()
            .map(|(_, path, name)| (path.into(), name.into()));
        let (files, file_names) = files.unzip();
        Self { files, file_names }
    }

    /// The first few, and how many more there are.
    pub fn first(&self, count: usize) -> String {
        let (named, rest) = self.file_names.split_at(count.min(self.file_names.len()));
        match rest.len() {
            0 => named.join(", "),
            more => format!("{} and {more} more", named.join(", ")),
        }
    }
}
