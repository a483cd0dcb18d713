//! The repository that a question is about, and whether the asker may be told of it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::catalog::{Catalog, Selection};
use whydex_sources::platform::real_path;
use whydex_sources::{Viewer, WorkingTree};

pub struct Scope<'a> {
    pub tree: WorkingTree,
    /// The real path of the file, or of the asker's folder.
    pub path: PathBuf,
    /// The repository's checkouts, here and on other machines.
    pub projects: Vec<usize>,
    pub notes: &'a Catalog,
    pub turns: Option<&'a Catalog>,
    /// No filter narrows it, or a line would go to the next best turn.
    pub visible: &'a Selection,
    /// What is given.
    pub selection: &'a Selection,
}

impl<'a> Scope<'a> {
    pub fn of(
        path: &Path,
        viewer: &Viewer,
        notes: &'a Catalog,
        turns: Option<&'a Catalog>,
        visible: &'a Selection,
        selection: &'a Selection,
    ) -> Result<Self> {
        let real = real_path(path).with_context(|| format!("cannot read {}", path.display()))?;
        let tree = WorkingTree::around(folder_of(&real));
        let tree = tree.with_context(|| format!("{} is not in a git repository; `whydex log --file` lists the sessions that edited it", path.display()))?;
        let scope = Self {
            projects: (notes.layout).projects_called(&tree.top().to_string_lossy(), |_| true),
            tree,
            path: real,
            notes,
            turns,
            visible,
            selection,
        };
        if let Viewer::Agent(folder) = viewer {
            let works_here =
                WorkingTree::around(folder).is_some_and(|it| it.owner() == scope.tree.owner());
            ensure!(
                scope.is_open_to(&notes.layout.projects_at(folder), works_here),
                "an agent is told only of its own repository, and of other projects that are neither private nor excluded"
            );
        }
        Ok(scope)
    }

    /// Whether the viewer may not be told of a file, be it in a repository or not.
    pub fn hides(path: &Path, viewer: &Viewer, notes: &Catalog, visible: &Selection) -> bool {
        let Ok(real) = real_path(path) else {
            return true;
        };
        match WorkingTree::around(folder_of(&real)) {
            Some(_) => Scope::of(path, viewer, notes, None, visible, visible).is_err(),
            None => !visible.access.shows(&real, &notes.layout),
        }
    }

    /// Whether it is restricted to none but the `entitled` projects. A repository that is no project
    /// has never been checked against the rules, and so is open only to whoever works in it.
    pub fn is_open_to(&self, entitled: &[usize], works_here: bool) -> bool {
        let layout = &self.notes.layout;
        let here = layout.projects_at(folder_of(&self.path));
        let is_open = |path: &Path| !layout.is_restricted_path(path, entitled);
        (works_here || !here.is_empty())
            && here
                .iter()
                .all(|it| entitled.contains(it) || !layout.projects[*it].is_restricted())
            && is_open(&self.path)
            && self.tree.owner().is_some_and(is_open)
    }

    /// As git writes it.
    pub fn relative_path(&self) -> Result<String> {
        let below = self.path.strip_prefix(self.tree.top())?.to_str();
        let below = below.context("the file's path is not UTF-8")?;
        Ok(below.replace(std::path::MAIN_SEPARATOR, "/"))
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|_| !path.is_dir()).unwrap_or(path)
}
