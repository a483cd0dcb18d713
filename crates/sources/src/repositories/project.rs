//! One owner of notes: a repository, the user, or a subagent.

use std::path::{Path, PathBuf};

use super::identity::Identity;
use super::repository::Repository;
use super::slug::is_slug_of;
use crate::config::settings::Settings;
use crate::platform::FolderId;
use crate::privacy::{Mark, PrivacyRule, Restriction};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProjectKind {
    #[default]
    Repository,
    /// What a Claude Code folder holds for every repository.
    User,
    /// A subagent's memory that belongs to no repository.
    Agent,
    /// One agent's notes and turns that belong to no repository, and so may tell of any.
    Unfiled,
}

#[derive(Debug, Default)]
pub struct Project {
    pub id: String,
    pub name: String,
    pub kind: ProjectKind,
    /// The label of its root.
    pub label: Option<String>,
    /// Its folder's name under `projects/`.
    pub slug: String,
    pub repository: Repository,
    /// Known paths with the same slug that are gone, while the repository's own is there.
    pub former_paths: Vec<PathBuf>,
    /// The main checkout, which differs from the repository's path for a worktree or sub-folder.
    pub checkout: Option<PathBuf>,
    /// For a folder that is gone: the main checkouts that it is remembered to have belonged to.
    pub former_checkouts: Vec<PathBuf>,
    /// The main checkouts of the private or excluded repositories that its folder lies in. It counts
    /// as a part of those, and as no checkout of its own repository.
    pub(crate) enclosing: Vec<PathBuf>,
    /// Of a main checkout, as it is now or was last seen.
    pub identity: Option<Identity>,
    /// The same, also of a folder outside git.
    pub folder_id: Option<FolderId>,
    pub claude_dir: Option<PathBuf>,
    pub settings: Settings,
    /// Every reason for which it is private or excluded, the strongest evidence first.
    pub marks: Vec<Mark>,
    /// Whether its marks withhold a turn, which may be listed under another project.
    pub withholds_turns: bool,
    /// Tells it from all others that were judged with it, whether or not they are indexed.
    pub(crate) number: usize,
    /// Its key on the server, if only another machine's notes tell of it.
    pub(crate) mirrored_key: Option<String>,
    /// Whether a root has taken its files out of a restricted project, so that no agent gets them.
    pub(crate) is_closed_to_agents: bool,
}

impl Project {
    pub fn restriction(&self) -> Option<Restriction> {
        self.marks.iter().map(|mark| mark.restriction).max()
    }

    pub fn is_excluded(&self) -> bool {
        self.restriction() == Some(Restriction::Excluded)
    }

    /// Whether it is private or excluded.
    pub fn is_restricted(&self) -> bool {
        !self.marks.is_empty()
    }

    /// Whether its notes may be those of two repositories, which must not see each other's.
    pub(crate) fn is_contested(&self) -> bool {
        self.marks
            .iter()
            .any(|mark| matches!(mark.rule, PrivacyRule::FormerOwner(_)))
    }

    pub(crate) fn has_path(&self, path: &Path) -> bool {
        match &self.repository {
            Repository::Unknown => is_slug_of(&self.slug, &path.to_string_lossy()),
            known => known.paths().iter().any(|known| known == path),
        }
    }

    /// Whether it is, or was, a worktree, a sub-folder or a submodule of one of these checkouts.
    pub(crate) fn is_part_of(&self, mains: &[PathBuf]) -> bool {
        let own = self.checkout.iter().chain(&self.former_checkouts);
        own.chain(&self.enclosing).any(|main| mains.contains(main))
    }

    /// Whether the one's folder is the other's, renamed.
    pub fn has_folder_of(&self, other: &Self) -> bool {
        let own = self.folder_id.as_ref().filter(|id| id.is_unique());
        own.is_some() && self.folder_id == other.folder_id
    }

    pub fn is_checkout_of(&self, other: &Self) -> bool {
        self.compare_identity(other, Identity::is_same)
    }

    pub fn may_be_checkout_of(&self, other: &Self) -> bool {
        self.compare_identity(other, Identity::may_be_same)
    }

    pub(super) fn compare_identity(
        &self,
        other: &Self,
        test: fn(&Identity, &Identity) -> bool,
    ) -> bool {
        let both = self.identity.as_ref().zip(other.identity.as_ref());
        let is_enclosed = !self.enclosing.is_empty() || !other.enclosing.is_empty();
        !is_enclosed && both.is_some_and(|(own, others)| test(own, others))
    }

    /// Each rule is kept once, with its strongest evidence.
    pub(crate) fn add_marks(&mut self, marks: impl IntoIterator<Item = Mark>) {
        for mark in marks {
            let is_same =
                |it: &&mut Mark| it.rule == mark.rule && it.restriction == mark.restriction;
            match self.marks.iter_mut().find(is_same) {
                Some(own) => own.evidence = own.evidence.min(mark.evidence),
                None => self.marks.push(mark),
            }
        }
        self.marks.sort_by_key(|mark| mark.evidence);
    }
}
