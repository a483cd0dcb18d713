//! Gives other machines' notes to the projects that they are about, so that the same rules cover them.

use foldhash::HashMap;

use super::discover::Discovery;
use super::draft::ProjectDraft;
use super::place::{Place, PlaceRole};
use crate::Setup;
use crate::agents::agent_named;
use crate::remote::{MirroredPlace, SyncedProject};
use crate::repositories::repository::Repository;
use whydex_text::sha256;

impl Discovery<'_> {
    pub(super) fn add_mirrored(&self, setup: &Setup, drafts: &mut Vec<ProjectDraft>) {
        let places = MirroredPlace::all(setup, self.disk);
        if places.is_empty() || !setup.roots.is_empty() {
            return;
        }
        // Of several checkouts the last is kept, which is one of this account that is still there.
        let mut ranked = Vec::from_iter(drafts.iter().map(|it| &it.project).zip(0..));
        ranked.sort_by_key(|(it, _)| (it.label.is_none(), it.repository.is_resolved()));
        let mut by_key = HashMap::from_iter(ranked.into_iter().map(|(it, at)| (it.key(), at)));
        for (folder, mirrored) in places {
            let Some(real) = self.real_folder(&folder) else {
                continue;
            };
            let key = mirrored.project.key.clone();
            let at = *by_key.entry(key).or_insert_with(|| {
                drafts.push(draft_of(mirrored.project));
                drafts.len() - 1
            });
            drafts[at].places.push(Place {
                machine: Some(mirrored.machine_name),
                source: Some(mirrored.source),
                agent: (mirrored.agent.as_deref().and_then(agent_named)).map(|it| it.name()),
                ..Place::new(folder, real, PlaceRole::Mirrored)
            });
        }
    }
}

/// For a project that this machine knows nothing else of.
fn draft_of(synced: SyncedProject) -> ProjectDraft {
    let slug = format!("@synced/{:.12}", sha256(&synced.key));
    let mut draft = ProjectDraft::new(slug, Repository::Unknown);
    let project = &mut draft.project;
    (project.name, project.identity) = (synced.name, synced.identity);
    (project.mirrored_key, draft.is_foreign) = (Some(synced.key), true);
    draft
}
