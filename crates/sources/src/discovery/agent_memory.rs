//! The notes that agents other than Claude Code keep, each with the project that it is about.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::draft::ProjectDraft;
use super::find_places::PlaceOrigin;
use super::place::PlaceRole;
use super::survey::RootSurvey;
use super::turn_owners::WorkplaceMatcher;
use crate::archive::workplace::unfiled_slug;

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
                    found.push((agent, memory.project, part));
                }
            }
        }
        let mut about = BTreeSet::new();
        if found.is_empty() {
            return about;
        }
        let mut matcher = WorkplaceMatcher::new(self, drafts, first);
        for (agent, project, part) in found {
            let draft = match &project {
                Some(folder) => matcher.local_repository(folder),
                None => matcher.local_slug(unfiled_slug(agent.name())),
            };
            draft.places.extend(part.places);
            draft.ignored.extend(part.ignored);
            draft.skipped.extend(part.skipped);
            about.extend(project);
        }
        about
    }
}
