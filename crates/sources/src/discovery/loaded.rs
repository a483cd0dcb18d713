//! Asks an agent which of a layout's instruction files it loads.

use std::path::{Path, PathBuf};

use super::disk::Disk;
use super::layout::Layout;
use super::place::{Place, PlaceRole};
use crate::agents::{Agent, ClaudeCode, LoadedFiles, Start};
use crate::platform::real_path;
use crate::repositories::git::Git;
use crate::repositories::project::{Project, ProjectKind};

impl Layout {
    /// What `agent` loads when it starts in `folder`, under the account and the settings of `project`.
    pub fn loaded_by(
        &self,
        agent: &dyn Agent,
        folder: Option<&Path>,
        project: &Project,
    ) -> LoadedFiles {
        let agent_home = self.agent_folders.get(agent.name()).map(|it| &it.home);
        agent.loaded_at(&Start {
            folder: folder.filter(|folder| folder.is_absolute()),
            home: &self.home,
            agent_home: agent_home.or(project.claude_dir.as_ref()).map(|it| &**it),
            managed_folder: &self.managed_folder,
            settings: &project.settings,
        })
    }

    /// The agent whose memory or own folder a place of notes is. A repository's files are no agent's.
    pub fn agent_of(&self, place: &Place) -> Option<&'static str> {
        let is_claudes = place.is_memory()
            || place.role == PlaceRole::Mirrored
            || self.project_of(place).kind == ProjectKind::User;
        place.agent.or(is_claudes.then(|| ClaudeCode.name()))
    }

    /// The folder of the checkout around `other` that corresponds to `folder` in its own. A
    /// worktree or a clone loads its own copies of the files that are indexed.
    pub fn counterpart(&self, folder: &Path, other: &Path) -> Option<PathBuf> {
        let (git, folder) = (Git::new(Disk::UNWATCHED), real_path(folder).ok()?);
        let below = folder.strip_prefix(&git.checkout_of(&folder)?.top).ok()?;
        Some(git.checkout_of(other)?.top.join(below))
    }
}
