//! All that has been found out about one project, before it is compared with the others.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::discover::Discovery;
use super::place::{Place, Skipped};
use crate::privacy::ProjectRecord;
use crate::repositories::git::{Checkout, WORKTREE_FOLDERS, Worktree, around_worktree};
use crate::repositories::project::Project;
use crate::repositories::repository::Repository;
use crate::repositories::slug::{below_folder, encode, readable, slug};

#[derive(Default)]
pub(crate) struct ProjectDraft {
    pub project: Project,
    /// The working trees that its paths lie in, or would lie in if they were there.
    pub checkouts: Vec<Arc<Checkout>>,
    /// The folders of those, of the checkouts that hold them, and of any that they claim as their main.
    pub around: Vec<PathBuf>,
    /// The linked worktrees of its repository.
    pub worktrees: Arc<[Worktree]>,
    /// Whether its path is a git dir, so that its worktrees are its only checkouts.
    pub is_bare: bool,
    /// If its folder was not found: those on disk whose slugs begin its own.
    pub near: Vec<PathBuf>,
    /// Sub-folders of its checkouts in which Claude Code was launched.
    pub launch_folders: Vec<PathBuf>,
    pub places: Vec<Place>,
    /// The place of its commits, which are no notes.
    pub history: Option<Place>,
    /// Places that hold a `.whydexignore`.
    pub ignored: Vec<Place>,
    /// Memory folders that its settings name outside its repository, which are not read for it.
    pub out_of_bounds: Vec<Place>,
    pub skipped: Vec<Skipped>,
    /// Whether its slug is that of no folder which this machine can have had.
    pub is_foreign: bool,
    /// Whether the instructions at the top of its repository have been looked for.
    pub has_been_searched: bool,
    /// Whether it is a plain folder that is known only for being above other projects.
    pub is_only_above: bool,
    pub has_turns: bool,
    /// Whether only a conversation or an instruction file tells of it.
    pub is_from_a_turn: bool,
    /// Whether all of those conversations were imported.
    pub is_only_imported: bool,
    pub is_imported_as_private: bool,
    /// What this run sees of it, such as the `.whydexignore` files that are there now.
    pub seen: ProjectRecord,
    /// That, with what earlier runs have seen.
    pub record: ProjectRecord,
}

impl Discovery<'_> {
    /// A folder that is there and has no notes, judged only for the marks that it may pass on.
    pub fn bystander(&self, real: PathBuf) -> ProjectDraft {
        let slug = slug(&real.to_string_lossy());
        let mut draft = ProjectDraft::new(slug, Repository::Resolved(real));
        self.look_into_git(&mut draft);
        draft
    }

    /// Finds a project's checkouts and worktrees, and which repository it is.
    pub fn look_into_git(&self, draft: &mut ProjectDraft) {
        let git = &self.git;
        let paths = draft.paths().filter(|path| path.is_absolute());
        draft.checkouts = paths.filter_map(|path| git.checkout_of(path)).collect();
        if let Repository::Resolved(path) = &draft.project.repository {
            let checkout = git.checkout_of(path);
            if checkout.as_ref().is_none_or(|it| it.top != *path) {
                draft.worktrees = git.worktrees_of(path);
                draft.is_bare = !draft.worktrees.is_empty();
            }
            // The repository around a git dir, such as a home folder in git, is another one.
            let checkout = checkout.filter(|checkout| !draft.is_bare || checkout.git_dir == *path);
            draft.project.checkout = checkout.map(|checkout| checkout.main.clone());
        } else {
            draft.project.former_checkouts = Vec::from_iter(draft.named_repository());
        }
        // A home folder in git does not make one project of everything below it.
        let own = draft.project.repository.path();
        (draft.checkouts).retain(|it| !self.is_home_or_above(&it.top) || own == Some(&it.top));
        if let (Some(checkout), true) = (draft.checkouts.first(), draft.worktrees.is_empty()) {
            draft.worktrees = git.worktrees_of(&checkout.git_dir);
        }
        self.identify(draft);
    }
}

impl ProjectDraft {
    pub fn new(slug: String, repository: Repository) -> Self {
        let project = Project {
            id: slug.clone(),
            name: repository.name().unwrap_or(readable(&slug)).to_owned(),
            slug,
            repository,
            ..Project::default()
        };
        Self {
            project,
            ..Self::default()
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
        self.seen.git = other.seen.git;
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

    /// Those, and the real path of every folder of notes that it has or names.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        let places = [&self.places, &self.ignored, &self.out_of_bounds];
        let folders = places.into_iter().flatten().filter(|it| !it.is_file);
        self.paths().chain(folders.map(|it| it.real.as_path()))
    }

    pub fn guarded_places(&self) -> impl Iterator<Item = &Place> {
        self.places.iter().filter(|place| place.is_guarded)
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
    pub fn is_part_of_another(&self) -> bool {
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
