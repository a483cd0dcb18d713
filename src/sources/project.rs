//! One owner of notes: a repository, the user, or a subagent.

use std::path::PathBuf;

use super::mark::{Mark, Restriction, Rule};
use super::repository::Repository;
use super::settings::Settings;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProjectKind {
    #[default]
    Repository,
    /// What a Claude Code folder holds for every repository.
    User,
    /// A subagent's memory that belongs to no repository.
    Agent,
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
    pub claude_dir: Option<PathBuf>,
    pub settings: Settings,
    /// Every reason for which it is private or excluded, the strongest evidence first.
    pub marks: Vec<Mark>,
}

impl Project {
    pub fn is_excluded(&self) -> bool {
        let excludes = |mark: &Mark| mark.restriction == Restriction::Excluded;
        self.marks.iter().any(excludes)
    }

    /// Whether it is private or excluded.
    pub fn is_restricted(&self) -> bool {
        !self.marks.is_empty()
    }

    /// Whether its notes may be those of two repositories, which must not see each other's.
    pub(super) fn is_contested(&self) -> bool {
        self.marks
            .iter()
            .any(|mark| matches!(mark.rule, Rule::FormerOwner(_)))
    }

    pub(super) fn mark(&mut self, mark: Mark) {
        let same_rule = self
            .marks
            .iter_mut()
            .find(|own| own.rule == mark.rule && own.restriction == mark.restriction);
        match same_rule {
            Some(own) => own.evidence = own.evidence.min(mark.evidence),
            None => self.marks.push(mark),
        }
        self.marks.sort_by_key(|mark| mark.evidence);
    }
}
