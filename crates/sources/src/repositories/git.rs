//! Which repository a folder belongs to, read from git's own files.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::drives::Drives;
use crate::discovery::disk::Disk;
use crate::discovery::memo::PathMemo;

/// What follows a repository's path in those of the worktrees that tools make for it.
pub(crate) const WORKTREE_FOLDERS: [&str; 3] =
    ["/.claude/worktrees/", "/.worktrees/", ".worktrees/"];

/// A working tree.
#[derive(Debug)]
pub(crate) struct Checkout {
    /// The folder that holds `.git`.
    pub top: PathBuf,
    /// The folder under which Claude Code files its memory. For a linked worktree that is the main
    /// checkout, or else the common git dir.
    pub main: PathBuf,
    /// The git dir that all of the repository's worktrees share.
    pub git_dir: PathBuf,
    /// The repository that `.git` names as its main one, and that does not confirm it. Anyone can
    /// write such a file, so this may be a reason to hide notes and never one to show them.
    pub claimed: Option<PathBuf>,
    /// Whether `git_dir` is its own `.git` folder, or points back to it.
    pub is_confirmed: bool,
}

impl Checkout {
    /// Whether the commits in `git_dir` are its own: a `.git` file could name any other's.
    pub fn owns_git_dir(&self) -> bool {
        let is_submodule_of = |above: &Path| {
            let name = self.top.strip_prefix(above).unwrap_or(&self.top);
            self.git_dir == above.join(".git/modules").join(name)
        };
        self.is_confirmed || self.top.ancestors().any(is_submodule_of)
    }
}

/// A linked worktree, as its repository has it on record.
#[derive(Clone, Debug)]
pub(crate) struct Worktree {
    /// That of its folder under `worktrees/`.
    pub name: String,
    pub path: PathBuf,
    /// Its main checkout, if it is still there and points back.
    main: Option<PathBuf>,
}

impl Worktree {
    /// A `.git` file can name any git dir, and that alone does not give a folder its worktrees.
    pub fn belongs_to(&self, repository: &Path) -> bool {
        self.main.as_deref() == Some(repository)
    }
}

pub(crate) struct Git<'a> {
    disk: Disk<'a>,
    checkouts: PathMemo<Option<Arc<Checkout>>>,
    worktrees: PathMemo<Arc<[Worktree]>>,
}

impl<'a> Git<'a> {
    pub fn new(disk: Disk<'a>) -> Self {
        Self {
            disk,
            checkouts: PathMemo::default(),
            worktrees: PathMemo::default(),
        }
    }

    /// The working tree that `folder` is in, or would be in if it were there.
    pub fn checkout_of(&self, folder: &Path) -> Option<Arc<Checkout>> {
        self.checkouts.get(folder.as_os_str(), || {
            let dot_git = folder.join(".git");
            let Some(kind) = self.disk.entry(&dot_git) else {
                return self.checkout_of(folder.parent()?);
            };
            let mut checkout = Checkout {
                top: folder.to_owned(),
                main: folder.to_owned(),
                git_dir: dot_git,
                claimed: None,
                is_confirmed: kind.is_dir(),
            };
            if !kind.is_dir() {
                self.follow_git_file(&mut checkout);
            }
            Some(Arc::new(checkout))
        })
    }

    fn follow_git_file(&self, checkout: &mut Checkout) {
        let text = self.disk.read(&checkout.git_dir).unwrap_or_default();
        let Some(named) = text.trim().strip_prefix("gitdir:") else {
            return;
        };
        let named = named_from(&checkout.top, named);
        let own_dir = self
            .disk
            .real(&named)
            .unwrap_or_else(|_| without_dots(&named));
        // The common dir is taken from where this one lies, since a `commondir` file can be forged.
        let common_dir = own_dir
            .parent()
            .filter(|parent| parent.ends_with("worktrees"))
            .and_then(Path::parent);
        let Some(common_dir) = common_dir else {
            checkout.git_dir = own_dir;
            return;
        };
        let main = match common_dir.parent() {
            Some(parent) if common_dir.ends_with(".git") => parent,
            _ => common_dir,
        };
        if self.worktree_named_in(&own_dir).as_ref() == Some(&checkout.top) {
            checkout.main = main.to_owned();
            checkout.git_dir = common_dir.to_owned();
            checkout.is_confirmed = true;
        } else {
            checkout.claimed = Some(main.to_owned());
        }
    }

    /// The worktree that a folder under `worktrees/` points back to.
    fn worktree_named_in(&self, own_dir: &Path) -> Option<PathBuf> {
        let dot_git = named_from(own_dir, &self.disk.read(&own_dir.join("gitdir")).ok()?);
        let top = dot_git.parent()?;
        Some(self.disk.real(top).unwrap_or_else(|_| without_dots(top)))
    }

    /// The linked worktrees of a git dir. Any other folder has none.
    pub fn worktrees_of(&self, git_dir: &Path) -> Arc<[Worktree]> {
        self.worktrees.get(git_dir.as_os_str(), || {
            let records = git_dir.join("worktrees");
            let names = self.disk.list(&records).unwrap_or_default();
            let worktree = |name: &str| {
                let path = self.worktree_named_in(&records.join(name))?;
                let checkout = self.checkout_of(&path);
                let checkout = checkout.filter(|it| it.top == path && it.git_dir == git_dir);
                let main = checkout.map(|checkout| checkout.main.clone());
                let name = name.to_owned();
                Some(Worktree { name, path, main })
            };
            names
                .iter()
                .filter_map(|(name, _)| worktree(name))
                .collect()
        })
    }
}

/// The repository that a worktree's path names, on any platform.
pub(crate) fn around_worktree(folder: &str) -> Option<&str> {
    let with_slashes = folder.replace('\\', "/");
    let starts = WORKTREE_FOLDERS
        .iter()
        .filter_map(|it| with_slashes.find(it));
    Some(&folder[..starts.min()?])
}

/// The path in one of git's files. Git for Windows may have written it.
fn named_from(folder: &Path, written: &str) -> PathBuf {
    folder.join(Drives::seen_from(folder).local(Path::new(written.trim())))
}

/// Resolves `..` by the names alone, for a path that is no longer there.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
