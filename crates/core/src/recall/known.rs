//! What an agent has in its context already, and so is not told again.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::Recalled;
use crate::catalog::{Access, Catalog, Loaded, Masked, Selection};
use whydex_sources::agents::{Agent, ClaudeCode, LoadedFiles, agent_named};
use whydex_sources::platform::real_path;
use whydex_sources::{Layout, Place, PlaceRole, ProjectKind};
use whydex_text::note::Source;

/// The conversation that a prompt is a part of.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listener {
    pub session: Option<String>,
    /// The name of its agent, such as `codex`.
    pub agent: String,
    /// Where the agent was started, which decides what it has loaded.
    pub folder: PathBuf,
    /// The [`Recalled::keys`] of all that it has been given.
    pub given: Vec<String>,
}

pub struct Known {
    agent: &'static dyn Agent,
    given: HashSet<String>,
    /// The real paths of the instruction files that it has loaded.
    files: HashSet<PathBuf>,
    texts: OnceLock<Vec<String>>,
    /// By project, where the agent stands in that project's checkout.
    folders: HashMap<usize, PathBuf>,
}

impl Default for Known {
    fn default() -> Self {
        Self {
            agent: &ClaudeCode,
            given: HashSet::default(),
            files: HashSet::default(),
            texts: OnceLock::new(),
            folders: HashMap::default(),
        }
    }
}

impl Known {
    /// Also takes out of `selection` each place of instructions that is loaded or does not apply.
    pub fn of(listener: &Listener, layout: &Layout, selection: &mut Selection) -> Self {
        let mut known = Self::default();
        known.agent = agent_named(&listener.agent).unwrap_or(known.agent);
        known.given.extend(listener.given.iter().cloned());
        let access = selection.access.clone();
        let here = real_path(&listener.folder).unwrap_or_default();
        let mut by_project = HashMap::<usize, LoadedFiles>::default();
        let mut is_loaded = |place: &Place| {
            let look = || {
                let own = (place.instructs.as_ref()).filter(|_| access.works_in(place.project));
                let folder = own.and_then(|it| layout.counterpart(&here, it));
                let folder = folder.unwrap_or_else(|| here.clone());
                let loaded = layout.loaded_by(known.agent, Some(&folder), layout.project_of(place));
                known.files.extend(loaded.paths().map(Path::to_owned));
                known.folders.insert(place.project, folder);
                loaded
            };
            let loaded = by_project.entry(place.project).or_insert_with(look);
            loaded.has(&place.real)
        };
        selection.keep_places(layout, |place| {
            place.role != PlaceRole::Instructions
                || applies(place, layout, &access) && !is_loaded(place)
        });
        known
    }

    pub(super) fn was_given(&self, recalled: &Recalled) -> bool {
        recalled.keys.iter().any(|key| self.given.contains(key))
    }

    pub(super) fn has_loaded(&self, loaded: &Loaded, catalog: &Catalog, access: &Access) -> bool {
        let place = catalog.place(loaded.doc);
        match catalog.snapshot.row(loaded.doc).source {
            Source::MemoryIndex => {
                let is_own = match place.agent {
                    Some(agent) => agent == self.agent.name(),
                    None => self.agent.loads_memory_index(),
                };
                is_own
                    && place.machine.is_none()
                    && access.works_in(place.project)
                    && !loaded.path.ends_with(whydex_sources::CONTINUED_INDEX_FILE)
            }
            Source::Instructions => {
                self.loads_on_demand(place, &catalog.layout) || self.has_copy_of(loaded)
            }
            _ => false,
        }
    }

    /// No hook is told whether the agent has been to a sub-folder yet.
    fn loads_on_demand(&self, place: &Place, layout: &Layout) -> bool {
        let Some((its, own)) = place
            .instructs
            .as_ref()
            .zip(self.folders.get(&place.project))
        else {
            return false;
        };
        let there = || layout.loaded_by(self.agent, Some(its), layout.project_of(place));
        self.agent.loads_on_demand() && !own.starts_with(its) && there().has(&place.real)
    }

    /// Many repositories keep AGENTS.md as a copy of CLAUDE.md, under another title.
    fn has_copy_of(&self, section: &Loaded) -> bool {
        let lines = section.document.body.lines().map(str::trim);
        let lines = lines.filter(|line| !line.starts_with('#'));
        let read = |file: &PathBuf| Some(Masked::read(file).ok()?.body.clone());
        let texts = (self.texts).get_or_init(|| self.files.iter().filter_map(read).collect());
        (texts.iter()).any(|text| lines.clone().all(|line| text.contains(line)))
    }
}

/// The user's instructions do, the agent's own repository's, and those of a plain folder above it.
fn applies(place: &Place, layout: &Layout, access: &Access) -> bool {
    let project = layout.project_of(place);
    let is_plain_folder = (project.checkout.as_ref()).is_none_or(|it| layout.home.starts_with(it));
    project.kind == ProjectKind::User
        || access.works_in(place.project)
        || is_plain_folder && access.inherits(place)
}
