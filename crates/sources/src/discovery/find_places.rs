//! Finds the places in which one project keeps notes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use super::draft::ProjectDraft;
use super::imports::{MAX_IMPORT_HOPS, imported_by};
use super::place::{Bounds, OUT_OF_BOUNDS, Place, PlaceRole, Skipped};
use super::survey::RootSurvey;
use super::walk::files_of;
use crate::agents::claude_instructions::{
    AGENTS_FILES, CLAUDE_FILES, MANAGED_FILES, RULES, USER_FILES,
};
use crate::config::settings::{Settings, SwitchedOff};
use crate::platform::{IGNORES_CASE, is_on_network, plain_path, real_path};
use crate::repositories::project::Project;
use crate::repositories::repository::Repository;

/// What holds for every place that one settings file or instruction file names.
#[derive(Clone, Default)]
pub(super) struct PlaceOrigin {
    bounds: Option<Arc<Bounds>>,
    launched_in: Option<PathBuf>,
    switched_off: Option<Arc<SwitchedOff>>,
}

impl PlaceOrigin {
    pub fn within(own: Vec<PathBuf>, allowed: Vec<PathBuf>) -> Self {
        Self {
            bounds: Some(Arc::new(Bounds { own, allowed })),
            ..Self::default()
        }
    }

    pub fn place(&self, path: PathBuf, real: PathBuf, role: PlaceRole) -> Place {
        Place {
            bounds: self.bounds.clone(),
            launched_in: self.launched_in.clone(),
            switched_off: self.switched_off.clone(),
            ..Place::new(path, real, role)
        }
    }

    /// Windows signs in to a share as soon as it is looked at, so this goes by the name alone.
    fn forbids_share(&self, path: &Path) -> bool {
        let is_outside = |bounds: &Arc<Bounds>| !bounds.allow(&plain_path(path), false);
        is_on_network(path) && self.bounds.as_ref().is_some_and(is_outside)
    }
}

impl RootSurvey<'_> {
    /// What a Claude Code folder holds for every repository.
    pub fn add_user_places(&self, draft: &mut ProjectDraft, claude_dir: &Path) {
        let origin = PlaceOrigin {
            switched_off: self.switched_off_by(&draft.project.settings),
            ..PlaceOrigin::default()
        };
        let settings = draft.project.settings.clone();
        draft.skipped.extend(settings.broken);
        let unconditional = PlaceOrigin::default();
        self.add_named(&origin, draft, claude_dir, &USER_FILES);
        if self.is_default_root {
            let managed = self.setup.managed_folder();
            self.add_named(&unconditional, draft, managed, &MANAGED_FILES);
        }
        self.add_imports(&origin, draft);
        for (agent, own) in self.other_agents() {
            let first = draft.places.len();
            self.add_named(
                &unconditional,
                draft,
                &own.home,
                agent.user_instruction_names(),
            );
            for place in &mut draft.places[first..] {
                place.agent = Some(agent.name());
            }
        }
        self.add(draft, claude_dir.join("memory"), PlaceRole::StrayMemory);
        for setting in settings.directories {
            self.add(draft, setting.value, PlaceRole::ConfiguredMemory);
        }
    }

    /// What lies in a project's checkouts, or is named by the settings there.
    pub fn add_repository_places(&self, draft: &mut ProjectDraft) {
        let Repository::Resolved(repository) = draft.project.repository.clone() else {
            return;
        };
        let mut checkouts = Vec::new();
        if !draft.is_bare {
            checkouts.push(repository.clone());
        }
        checkouts.extend(draft.own_worktrees().map(Path::to_owned));
        // A bare repository's instructions are read from one of its worktrees.
        if draft.is_bare {
            checkouts.sort_by_key(|path| !path.ends_with("main") && !path.ends_with("master"));
        }
        let Some((main, worktrees)) = checkouts.split_first() else {
            return;
        };
        let mut own = checkouts.clone();
        // A sub-folder may point anywhere in its repository.
        own.extend(draft.checkouts.iter().map(|checkout| checkout.top.clone()));
        draft.has_been_searched = true;
        let origin = PlaceOrigin::within(own, self.allowed.clone());
        let dot_claude = self.dot_claude_in(main);
        if let Some(dot_claude) = &dot_claude {
            let settings = self.add_memory_in(&origin, draft, dot_claude, None);
            draft.project.settings = self.managed.clone().over(&settings).over(&self.user);
        }
        let launch_folders = draft.launch_folders.clone();
        for folder in worktrees.iter().chain(&launch_folders) {
            let Some(its_own) = self.dot_claude_in(folder) else {
                continue;
            };
            let origin = PlaceOrigin {
                launched_in: Some(folder.clone()),
                ..origin.clone()
            };
            let is_worktree = worktrees.contains(folder);
            let original = if is_worktree {
                dot_claude.as_deref()
            } else {
                None
            };
            self.add_memory_in(&origin, draft, &its_own, original);
        }
        self.add_instructions(&origin, draft, main, dot_claude.is_some());
        self.add_team_writing(draft, &repository, main);
    }

    fn dot_claude_in(&self, folder: &Path) -> Option<PathBuf> {
        let dot_claude = folder.join(".claude");
        let real = self.run.real_folder(&dot_claude)?;
        // In the home folder, `.claude` is the user's own.
        (Some(real) != self.real_claude_dir).then_some(dot_claude)
    }

    /// Adds subagents' memory and the folders that the settings name, and returns those settings.
    /// `original` is the main checkout's `.claude`, if this one is a worktree's.
    fn add_memory_in(
        &self,
        origin: &PlaceOrigin,
        draft: &mut ProjectDraft,
        dot_claude: &Path,
        original: Option<&Path>,
    ) -> Settings {
        for scope in ["agent-memory", "agent-memory-local"] {
            for agent in self.agents_in(&dot_claude.join(scope)) {
                let below = Path::new(scope).join(agent);
                let path = dot_claude.join(&below);
                if let Some(mut place) = self.look_at(origin, draft, path, PlaceRole::Agent) {
                    place.original = original.map(|original| original.join(&below));
                    self.keep(draft, place);
                }
            }
        }
        let read = |name| Settings::read(&dot_claude.join(name), self.home, self.run.disk);
        let mut settings = read("settings.local.json").over(&read("settings.json"));
        // Claude Code lets no repository choose this.
        settings.instruction_files = None;
        draft.skipped.extend_from_slice(&settings.broken);
        for setting in &settings.directories {
            let (path, role) = (&setting.value, PlaceRole::ConfiguredMemory);
            if let Some(place) = self.look_at(origin, draft, path.clone(), role) {
                self.keep(draft, place);
            } else if !origin.forbids_share(path)
                && let Some(real) = self.run.real_folder(path)
            {
                let place = origin.place(path.clone(), real, role);
                draft.out_of_bounds.push(place);
            }
        }
        // Claude Code ignores a relative folder, but the notes that were put there can be found.
        // A worktree's copy of the setting would only add a copy of those notes.
        for setting in &settings.relative {
            if setting.value.file_name().is_some() && original.is_none() {
                let folder = dot_claude.with_file_name(&setting.value);
                self.add_from(origin, draft, plain_path(&folder), PlaceRole::StrayMemory);
            }
        }
        settings
    }

    /// The instructions in a folder that is not the top of one of Claude Code's repositories. They
    /// may point anywhere below `top`.
    pub fn instructions_in(
        &self,
        folder: &Path,
        top: &Path,
        repository: Option<&Project>,
    ) -> ProjectDraft {
        let mut draft = ProjectDraft::default();
        draft.project.settings = match repository {
            Some(repository) => repository.settings.clone(),
            None => self.managed.clone().over(&self.user),
        };
        let origin = PlaceOrigin::within(vec![top.to_owned()], self.allowed.clone());
        // The `.claude` in the home folder may be another account's.
        let has_dot_claude = folder != self.run.real_home && self.dot_claude_in(folder).is_some();
        self.add_instructions(&origin, &mut draft, folder, has_dot_claude);
        draft
    }

    fn add_instructions(
        &self,
        origin: &PlaceOrigin,
        draft: &mut ProjectDraft,
        folder: &Path,
        has_dot_claude: bool,
    ) {
        let of_claude = PlaceOrigin {
            switched_off: self.switched_off_by(&draft.project.settings),
            ..origin.clone()
        };
        let add = |draft: &mut ProjectDraft, names: &[&str]| {
            let is_there = |name: &&&str| has_dot_claude || !name.starts_with(".claude");
            self.add_named(&of_claude, draft, folder, names.iter().filter(is_there));
        };
        let first = draft.places.len();
        let mode = (draft.project.settings.instruction_files).unwrap_or_default();
        add(draft, &CLAUDE_FILES);
        let reads_agents_md = mode.reads_agents_md(draft.places.len() > first);
        add(draft, &[RULES]);
        // Only Claude Code follows imports, and so only those of the files that it reads.
        if reads_agents_md {
            add(draft, &AGENTS_FILES);
        }
        self.add_imports(&of_claude, draft);
        if !reads_agents_md {
            add(draft, &AGENTS_FILES);
        }
        for agent in &self.run.agents {
            self.add_named(origin, draft, folder, &agent.instruction_names());
        }
        let top_of = |path: &Path| self.run.own_checkout_of(path).map(|it| it.top.clone());
        for place in &mut draft.places[first..] {
            place.instructs = Some(folder.to_owned());
            // An import from `~/code` into one repository is not for the agents of the others.
            place.is_inherited = place.imported_by.is_none()
                || place.real.parent().and_then(top_of) == top_of(folder);
        }
    }

    fn add_named<'n>(
        &self,
        origin: &PlaceOrigin,
        draft: &mut ProjectDraft,
        folder: &Path,
        names: impl IntoIterator<Item = &'n &'n str>,
    ) {
        for name in names {
            let path = plain_path(&folder.join(name));
            let is_listed = |it: &Place| it.path == path && it.imported_by.is_none();
            if !draft.places.iter().any(is_listed) {
                self.add_from(origin, draft, path, PlaceRole::Instructions);
            }
        }
    }

    /// Adds the files that the project's instructions import, and those that these import in turn.
    fn add_imports(&self, origin: &PlaceOrigin, draft: &mut ProjectDraft) {
        let mut importers = Vec::new();
        for place in &draft.places {
            match (place.role, place.is_file) {
                (PlaceRole::Instructions, true) => importers.push(place.real.clone()),
                (PlaceRole::Instructions, false) => {
                    importers.extend(files_of(place, self.run.disk).flat_map(real_path))
                }
                _ => {}
            }
        }
        let mut seen: HashSet<PathBuf> = importers.iter().cloned().collect();
        for _ in 0..MAX_IMPORT_HOPS {
            for importer in std::mem::take(&mut importers) {
                for path in imported_by(&importer, self.home, self.run.disk) {
                    if (origin.switched_off.as_ref()).is_some_and(|it| it.covers(&path)) {
                        continue;
                    }
                    if origin.forbids_share(&path) {
                        draft.skipped.push(Skipped::new(path, OUT_OF_BOUNDS));
                        continue;
                    }
                    let Ok(real) = self.run.disk.real(&path) else {
                        continue;
                    };
                    if !seen.insert(real.clone())
                        || real.parent().is_some_and(|it| self.run.has_marker(it))
                    {
                        continue;
                    }
                    let place = self.look_at(origin, draft, real, PlaceRole::Instructions);
                    if let Some(mut place) = place.filter(|place| place.is_file) {
                        importers.push(place.real.clone());
                        place.imported_by = Some(importer.clone());
                        draft.places.push(place);
                    }
                }
            }
        }
    }

    fn switched_off_by(&self, settings: &Settings) -> Option<Arc<SwitchedOff>> {
        let patterns = settings.instructions_off.as_slice();
        let compile = || Arc::new(SwitchedOff::new(patterns));
        (!patterns.is_empty()).then(|| self.switched_off.get(patterns, compile))
    }

    pub fn agents_in(&self, folder: &Path) -> Vec<String> {
        let entries = self.run.disk.list(folder).unwrap_or_default().into_iter();
        entries
            .filter(|(name, kind)| !kind.is_file() && !name.starts_with('.'))
            .map(|(name, _)| name)
            .collect()
    }

    /// Adds a place that the user or Claude Code chose, if it is there.
    pub fn add(&self, draft: &mut ProjectDraft, path: PathBuf, role: PlaceRole) {
        self.add_from(&PlaceOrigin::default(), draft, path, role);
    }

    fn add_from(
        &self,
        origin: &PlaceOrigin,
        draft: &mut ProjectDraft,
        path: PathBuf,
        role: PlaceRole,
    ) {
        if let Some(place) = self.look_at(origin, draft, path, role) {
            self.keep(draft, place);
        }
    }

    /// The place at `path`, if there is one that may be read. One that may not is noted as skipped.
    pub(super) fn look_at(
        &self,
        origin: &PlaceOrigin,
        draft: &mut ProjectDraft,
        path: PathBuf,
        role: PlaceRole,
    ) -> Option<Place> {
        if origin.forbids_share(&path) {
            draft.skipped.push(Skipped::new(path, OUT_OF_BOUNDS));
            return None;
        }
        let kind = self.run.disk.entry(&path)?;
        let (real, is_file) = match (path.parent(), path.file_name()) {
            // Another letter case must not make a private project's folder look like a new one.
            (Some(parent), Some(name)) if !kind.is_symlink() && !IGNORES_CASE => {
                let real_parent = self.run.real_folder(parent)?;
                (real_parent.join(name), !kind.is_dir())
            }
            _ => match self.run.disk.real(&path) {
                Ok(real) => (real, !path.is_dir()),
                Err(error) => {
                    let reason = format!("broken symlink: {error}");
                    draft.skipped.push(Skipped::new(path, reason));
                    return None;
                }
            },
        };
        let mut place = origin.place(path, real, role);
        place.is_file = is_file;
        let may_be_a_file = matches!(
            role,
            PlaceRole::Instructions | PlaceRole::Records | PlaceRole::OtherMemory
        );
        if is_file && (!may_be_a_file || place.settings_exclude(&place.path)) {
            return None;
        }
        if !place.may_lead_to(&place.real, is_file) {
            draft.skipped.push(Skipped::new(place.path, OUT_OF_BOUNDS));
            return None;
        }
        Some(place)
    }

    pub fn keep(&self, draft: &mut ProjectDraft, mut place: Place) {
        let holds = |folder: &PathBuf| place.real.starts_with(folder);
        place.is_linked_into_repository = !self.real_claude_dir.iter().any(holds)
            && draft.project.repository.paths().iter().any(holds);
        place.is_guarded = place.bounds.is_none() && self.guarded_root.iter().any(holds);
        if !place.is_file && self.run.has_marker(&place.real) {
            draft.ignored.push(place);
        } else {
            draft.places.push(place);
        }
    }
}
