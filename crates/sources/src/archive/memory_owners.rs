//! Whose text a turn has read, if it has looked into the memory of an agent other than Claude Code.

use std::path::{Path, PathBuf};

use super::workplace::{unfiled_slug, unknown_project_slug};
use crate::Setup;
use crate::agents::{Agent, MemoryScope, other_agents};
use crate::discovery::disk::Disk;
use crate::platform::real_path;

pub(super) struct MemoryOwners(Vec<OwnedPath>);

struct OwnedPath {
    /// As its agent names it, and as it really is.
    spellings: Vec<PathBuf>,
    agent: &'static str,
    about: MemoryScope,
}

impl MemoryOwners {
    pub fn find(setup: &Setup) -> Self {
        let mut owned = Vec::new();
        for agent in other_agents() {
            let folders = setup.agent_folders.get(agent.name());
            let Some(folders) = folders.filter(|it| it.exist(Disk::UNWATCHED)) else {
                continue;
            };
            for memory in agent.memory(folders, Disk::UNWATCHED) {
                // A project's memory may lie in a folder that holds its transcripts too.
                let is_projects = |folder: &&Path| {
                    matches!(memory.about, MemoryScope::Folder(_))
                        && (folders.transcripts.iter()).any(|it| folder.parent() == Some(it))
                };
                let whole = memory.path.ancestors().find(is_projects);
                let paths = whole.into_iter().chain([&*memory.path]);
                let spellings = paths.flat_map(|it| real_path(it).into_iter().chain([it.into()]));
                owned.push(OwnedPath {
                    spellings: spellings.collect(),
                    agent: agent.name(),
                    about: memory.about,
                });
            }
        }
        Self(owned)
    }

    fn holders_of(&self, path: &Path) -> impl Iterator<Item = &OwnedPath> {
        let holds_it = |it: &&OwnedPath| it.spellings.iter().any(|it| path.starts_with(it));
        self.0.iter().filter(holds_it)
    }

    pub fn is_global_memory_of(&self, agent: &dyn Agent, path: &Path) -> bool {
        let mut holders = self.holders_of(path);
        holders.any(|it| it.agent == agent.name() && matches!(it.about, MemoryScope::Global))
    }

    /// The folders or slugs that stand for the owners of `path` in a workplace. An agent consults its
    /// own global memory as a matter of course, so counting that would withhold most of its turns.
    pub fn of(&self, path: &Path, reader: &dyn Agent) -> impl Iterator<Item = String> {
        let holders = self.holders_of(path);
        holders.filter_map(|it| match &it.about {
            MemoryScope::Global => (it.agent != reader.name()).then(|| unfiled_slug(it.agent)),
            MemoryScope::Unknown => Some(unknown_project_slug(it.agent)),
            MemoryScope::Folder(folder) => Some(folder.to_string_lossy().into()),
            // Its path holds the slug, and is understood as that of Claude Code's notes is.
            MemoryScope::Slug(_) => None,
        })
    }
}
