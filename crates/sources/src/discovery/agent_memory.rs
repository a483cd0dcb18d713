//! The notes that agents other than Claude Code keep, each with the project that it is about.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::draft::ProjectDraft;
use super::find_places::PlaceOrigin;
use super::place::PlaceRole;
use super::survey::RootSurvey;
use super::turn_owners::WorkplaceMatcher;
use crate::agents::MemoryScope;
use crate::archive::workplace::{unfiled_slug, unknown_project_slug};

impl RootSurvey<'_> {
    /// The root's drafts are those from `first` on. Returns the folders that the notes are about.
    pub fn add_agents_memory(
        &self,
        drafts: &mut Vec<ProjectDraft>,
        first: usize,
    ) -> BTreeSet<PathBuf> {
        let mut found = Vec::new();
        for (agent, folders) in self.other_agents() {
            for memory in agent.memory(folders, self.run.disk) {
                let (mut part, origin) = (ProjectDraft::default(), PlaceOrigin::default());
                if let Some(mut place) =
                    self.look_at(&origin, &mut part, memory.path, PlaceRole::OtherMemory)
                {
                    (place.agent, place.left_out) = (Some(agent.name()), memory.left_out);
                    self.keep(&mut part, place);
                }
                if part.has_notes() || !part.skipped.is_empty() {
                    found.push((agent, memory.about, part));
                }
            }
        }
        let mut about = BTreeSet::new();
        if found.is_empty() {
            return about;
        }
        let mut matcher = WorkplaceMatcher::new(self, drafts, first);
        for (agent, scope, part) in found {
            let draft = match scope {
                MemoryScope::Global => matcher.local_slug(unfiled_slug(agent.name())),
                MemoryScope::Unknown => matcher.local_slug(unknown_project_slug(agent.name())),
                MemoryScope::Folder(folder) => {
                    about.insert(folder.clone());
                    matcher.local_repository(&folder)
                }
                MemoryScope::Slug(slug) => matcher.resolved_slug(&slug),
            };
            draft.places.extend(part.places);
            draft.ignored.extend(part.ignored);
            draft.skipped.extend(part.skipped);
        }
        about
    }
}
