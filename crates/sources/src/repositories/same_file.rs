//! One file of a repository, in whichever of its worktrees.

use std::path::{Path, PathBuf};

use super::git::{Git, around_worktree};
use crate::platform::{plain_path, real_path};
use crate::{Disk, Workplace};

pub struct RepositoryFile {
    git: Git<'static>,
    /// As it was given, and without symlinks.
    paths: [PathBuf; 2],
    /// Its main checkout and its path in a worktree, if it is in a repository.
    in_repository: Option<(PathBuf, PathBuf)>,
}

impl RepositoryFile {
    /// `path` is absolute. The file need not exist.
    pub fn at(path: &Path) -> Self {
        let git = Git::new(Disk::UNWATCHED);
        let resolved = |there: &Path| {
            let rest = path.strip_prefix(there).ok()?;
            Some(real_path(there).ok()?.join(rest))
        };
        let real = path.ancestors().skip(1).find_map(resolved);
        let real = real.unwrap_or_else(|| path.to_owned());
        let checkout = real.parent().and_then(|folder| git.checkout_of(folder));
        let in_repository = checkout.and_then(|checkout| {
            let below = real.strip_prefix(&checkout.top).ok()?;
            Some((checkout.main.clone(), below.to_owned()))
        });
        Self {
            git,
            paths: [plain_path(path), real],
            in_repository,
        }
    }

    /// Whether it is the file that a turn of `workplace` knew as `edited`.
    pub fn is(&self, edited: &Path, workplace: &Workplace) -> bool {
        let in_a_worktree = |(main, below): &(PathBuf, PathBuf)| {
            let top = edited.ancestors().nth(below.components().count());
            edited.ends_with(below) && top.is_some_and(|it| self.is_worktree(it, main, workplace))
        };
        self.paths.iter().any(|path| path == edited)
            || self.in_repository.as_ref().is_some_and(in_a_worktree)
    }

    fn is_worktree(&self, top: &Path, main: &Path, workplace: &Workplace) -> bool {
        if let Ok(top) = real_path(top) {
            let checkout = self.git.checkout_of(&top);
            return checkout.is_some_and(|it| it.top == top && it.main == main);
        }
        // One that has been removed is known by its path, or by the turn that worked in it.
        let around = |folder: &Path| around_worktree(folder.to_str()?).map(PathBuf::from);
        if let Some(repository) = around(top) {
            return repository == main && top.parent().and_then(around).is_none();
        }
        Path::new(&workplace.repository) == main
            && !top.starts_with(main)
            && Path::new(&workplace.folder).starts_with(top)
    }
}
