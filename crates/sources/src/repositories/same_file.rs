//! One file or folder of a repository, in whichever of its worktrees.

use std::path::{Path, PathBuf};

use super::git::{Git, around_worktree};
use crate::platform::{plain_path, real_path};
use crate::{Disk, Workplace};

const SEPARATORS: [char; 2] = ['/', '\\'];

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
        let up_to_folder = usize::from(!path.is_dir());
        let real = path.ancestors().skip(up_to_folder).find_map(resolved);
        let real = real.unwrap_or_else(|| path.to_owned());
        let checkout = real
            .ancestors()
            .nth(up_to_folder)
            .and_then(|folder| git.checkout_of(folder));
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

    pub fn exists_in_a_repository(&self) -> bool {
        self.in_repository.is_some() && self.paths[0].exists()
    }

    /// Its path in its checkout.
    pub fn below_the_top(&self) -> Option<&Path> {
        Some(&self.in_repository.as_ref()?.1)
    }

    /// A name that its path has in every worktree. It may be empty.
    pub fn name(&self) -> &str {
        let [given, real] = &self.paths;
        let shared = self.in_repository.as_ref().map_or(real, |(_, below)| below);
        let name = shared
            .file_name()
            .filter(|&it| given.file_name() == Some(it));
        name.and_then(|it| it.to_str()).unwrap_or_default()
    }

    /// Whether it is, or holds, the file that a turn of `workplace` knew as `edited`.
    pub fn covers(&self, edited: &Path, workplace: &Workplace) -> bool {
        edited.ancestors().any(|it| self.is(it, workplace))
    }

    fn is(&self, edited: &Path, workplace: &Workplace) -> bool {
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

/// The path of a file from the top of its checkout, if that is one of the workplace's repository. It
/// goes by the text where it can, since the paths may be another system's.
pub fn path_in_project<'a>(edited: &'a str, workplace: &Workplace) -> Option<&'a str> {
    let Workplace {
        repository,
        folder,
        launched_in,
        ..
    } = workplace;
    let is_in_worktree_folder = |path: &str| around_worktree(path) == Some(repository);
    let is_in_main = |path: &str| below(repository, path).is_some() && !is_in_worktree_folder(path);
    if is_in_main(edited) {
        return below(repository, edited);
    }
    let by_git = || {
        let folder = Path::new(edited).parent().filter(|it| it.is_absolute())?;
        let checkout = Git::new(Disk::UNWATCHED).checkout_of(folder)?;
        let is_linked = checkout.main == Path::new(repository) && checkout.top != checkout.main;
        below(checkout.top.to_str().filter(|_| is_linked)?, edited)
    };
    // A worktree that has been removed is known by the session that began in it, or by its path.
    let by_session = || {
        let began_in_worktree =
            below(launched_in, folder).is_some() && below(launched_in, repository).is_none();
        below(launched_in, edited).filter(|_| began_in_worktree)
    };
    let by_path = || {
        let rest = edited
            .strip_prefix(repository)
            .filter(|_| is_in_worktree_folder(edited))?;
        rest.split_once("worktrees")?.1.splitn(3, SEPARATORS).nth(2)
    };
    by_git().or_else(by_session).or_else(by_path)
}

/// What follows `folder` in `path`, which is nothing if they are the same.
fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder).filter(|_| !folder.is_empty())?;
    rest.strip_prefix(SEPARATORS)
        .or(rest.is_empty().then_some(rest))
}
