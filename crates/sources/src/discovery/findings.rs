//! All that has been found out about one project, before it is compared with the others.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::place::{Place, Skipped};
use crate::repositories::git::{Checkout, Git, WORKTREE_FOLDERS, Worktree, around_worktree};
use crate::repositories::identity::Identity;
use crate::repositories::project::Project;
use crate::repositories::repository::Repository;
use crate::repositories::slug::{below_folder, encode, slug};

#[derive(Default)]
pub(crate) struct Findings {
    pub project: Project,
    /// The working trees that its paths lie in, or would lie in if they were there.
    pub checkouts: Vec<Arc<Checkout>>,
    /// The linked worktrees of its repository.
    pub worktrees: Arc<[Worktree]>,
    /// Whether its path is a git dir, so that its worktrees are its only checkouts.
    pub is_bare: bool,
    /// If its folder was not found: those on disk whose slugs begin its own.
    pub near: Vec<PathBuf>,
    /// Sub-folders of its checkouts in which Claude Code was launched.
    pub launch_folders: Vec<PathBuf>,
    pub places: Vec<Place>,
    /// Places that hold a `.whydexignore`.
    pub ignored: Vec<Place>,
    /// Memory folders that its settings name outside its repository, which are not read for it.
    pub out_of_bounds: Vec<Place>,
    pub skipped: Vec<Skipped>,
    /// The root, where that is one folder of notes and so may lie in any repository.
    pub root: Option<PathBuf>,
    /// Whether its slug is that of no folder which this machine can have had.
    pub is_foreign: bool,
    pub has_turns: bool,
    /// Whether only a conversation tells of it.
    pub is_from_a_turn: bool,
    /// Whether all of those conversations were imported.
    pub is_only_imported: bool,
    pub is_imported_as_private: bool,
    /// What conversations say that its folder was, where that is not what it is now.
    pub other_identities: BTreeSet<Identity>,
}

impl Findings {
    /// Of a folder that is there, and is no project.
    pub fn of_folder(real: PathBuf) -> Self {
        let project = Project {
            slug: slug(&real.to_string_lossy()),
            repository: Repository::Resolved(real),
            ..Project::default()
        };
        Self {
            project,
            ..Self::default()
        }
    }

    pub fn look_into_git(&mut self, git: &Git<'_>, real_home: &Path) {
        let paths = self.paths().filter(|path| path.is_absolute());
        self.checkouts = paths.filter_map(|path| git.checkout_of(path)).collect();
        if let Repository::Resolved(path) = &self.project.repository {
            let checkout = git.checkout_of(path);
            if checkout.as_ref().is_none_or(|it| it.top != *path) {
                self.worktrees = git.worktrees_of(path);
                self.is_bare = !self.worktrees.is_empty();
            }
            // The repository around a git dir, such as a home folder in git, is another one.
            let checkout = checkout.filter(|checkout| !self.is_bare || checkout.git_dir == *path);
            self.project.checkout = checkout.map(|checkout| checkout.main.clone());
        } else {
            self.project.former_checkouts = Vec::from_iter(self.named_repository());
        }
        // A home folder in git does not make one project of everything below it.
        let own = self.project.repository.path();
        self.checkouts
            .retain(|it| !real_home.starts_with(&it.top) || own == Some(&it.top));
        if let (Some(checkout), true) = (self.checkouts.first(), self.worktrees.is_empty()) {
            self.worktrees = git.worktrees_of(&checkout.git_dir);
        }
    }

    /// The repository that a lost worktree names in its path, as `app.worktrees/fix` does.
    fn named_repository(&self) -> Option<PathBuf> {
        if let Some(path) = self.paths().next() {
            return around_worktree(path.to_str()?).map(PathBuf::from);
        }
        let holds_it = |folder: &&PathBuf| {
            let rest = below_folder(&self.project.slug, folder).unwrap_or_default();
            // A repository called `app-worktrees-ui` has the slug of the last kind too.
            let mut kinds = WORKTREE_FOLDERS.iter().filter(|it| it.starts_with('/'));
            kinds.any(|kind| rest.starts_with(&encode(kind)))
        };
        self.near.iter().find(holds_it).cloned()
    }

    /// A project of notes that was known only by its slug learns its path from a turn.
    pub fn learn_folder_from(&mut self, other: Self) {
        (self.checkouts, self.worktrees) = (other.checkouts, other.worktrees);
        self.project = Project {
            settings: std::mem::take(&mut self.project.settings),
            ..other.project
        };
    }

    pub fn has_notes(&self) -> bool {
        !self.places.is_empty() || !self.ignored.is_empty() || self.has_turns
    }

    /// Every path that has its slug.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let project = &self.project;
        let paths = project.repository.paths().iter();
        paths.chain(&project.former_paths).map(PathBuf::as_path)
    }

    /// The linked worktrees that are there, and whose memory is this project's.
    pub fn own_worktrees(&self) -> impl Iterator<Item = &Path> {
        let repository = self.project.repository.path();
        let worktrees = self.worktrees.iter();
        worktrees
            .filter(move |worktree| repository.is_some_and(|path| worktree.belongs_to(path)))
            .map(|worktree| worktree.path.as_path())
    }

    /// Whether it is known to be, or to have been, a worktree or sub-folder of some repository.
    pub fn has_owner(&self) -> bool {
        let has_checkout = !self.checkouts.is_empty() || !self.project.former_checkouts.is_empty();
        has_checkout && !self.is_repository()
    }

    /// Whether its folder is there and is the top of a repository, and so is part of no other.
    pub fn is_repository(&self) -> bool {
        let project = &self.project;
        let is_main = |checkout: &Arc<Checkout>| {
            project.repository.path() == Some(&checkout.main) && checkout.claimed.is_none()
        };
        project.repository.is_resolved() && (self.is_bare || self.checkouts.iter().any(is_main))
    }
}
