//! Finds the places in which one project keeps notes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use super::disk::Disk;
use super::findings::Findings;
use super::imports::imports;
use super::memo::{Memo, RealFolders};
use super::place::{Bounds, OUT_OF_BOUNDS, Place, Role, Skipped, is_markdown};
use super::read::MAX_NOTE_BYTES;
use crate::config::settings::{Settings, SwitchedOff};
use crate::config::setup::expand_home;
use crate::platform::{IGNORES_CASE, is_on_network, plain_path};
use crate::privacy::IGNORE_MARKER;
use crate::repositories::repository::Repository;

/// Claude Code follows a chain of imports this far.
const MAX_IMPORT_HOPS: usize = 5;

/// What is the same for every project under one root.
pub(crate) struct Surveyor<'a> {
    pub disk: Disk<'a>,
    pub real_folders: &'a RealFolders,
    pub home: &'a Path,
    pub real_claude_dir: Option<PathBuf>,
    /// Where a repository may point, besides into itself.
    pub allowed: Vec<PathBuf>,
    pub managed: Settings,
    pub user: Settings,
    pub switched_off: Memo<Vec<String>, Arc<SwitchedOff>>,
}

/// Who names a place, and so what holds for it.
#[derive(Clone, Default)]
struct Origin {
    bounds: Option<Arc<Bounds>>,
    launched_in: Option<PathBuf>,
    switched_off: Option<Arc<SwitchedOff>>,
}

impl Origin {
    /// Windows signs in to a share as soon as it is looked at, so this goes by the name alone.
    fn forbids_share(&self, path: &Path) -> bool {
        let is_outside = |bounds: &Arc<Bounds>| !bounds.admit(&plain_path(path), false);
        is_on_network(path) && self.bounds.as_ref().is_some_and(is_outside)
    }
}

impl Surveyor<'_> {
    /// What a Claude Code folder holds for every repository.
    pub fn add_user_places(&self, found: &mut Findings, claude_dir: &Path) {
        let origin = Origin {
            switched_off: self.switched_off_by(&found.project.settings),
            ..Origin::default()
        };
        note_broken(&self.managed, found);
        note_broken(&self.user, found);
        for name in ["CLAUDE.md", "rules"] {
            self.add_from(&origin, found, claude_dir.join(name), Role::Instructions);
        }
        self.add_imports(&origin, found);
        self.add(found, claude_dir.join("memory"), Role::StrayMemory);
        for setting in self
            .managed
            .directories
            .iter()
            .chain(&self.user.directories)
        {
            self.add(found, setting.value.clone(), Role::ConfiguredMemory);
        }
    }

    /// What lies in a project's checkouts, or is named by the settings there.
    pub fn add_repository_places(&self, found: &mut Findings) {
        let Repository::Resolved(repository) = &found.project.repository else {
            return;
        };
        let mut checkouts = Vec::new();
        if !found.is_bare {
            checkouts.push(repository.clone());
        }
        checkouts.extend(found.own_worktrees().map(Path::to_owned));
        // A bare repository's instructions are read from one of its worktrees.
        if found.is_bare {
            checkouts.sort_by_key(|path| !path.ends_with("main") && !path.ends_with("master"));
        }
        let Some((main, worktrees)) = checkouts.split_first() else {
            return;
        };
        let mut own = checkouts.clone();
        // A sub-folder may point anywhere in its repository.
        own.extend(found.checkouts.iter().map(|checkout| checkout.top.clone()));
        let mut origin = Origin {
            bounds: Some(Arc::new(Bounds {
                own,
                allowed: self.allowed.clone(),
            })),
            ..Origin::default()
        };
        let dot_claude = self.dot_claude_in(main);
        if let Some(dot_claude) = &dot_claude {
            let settings = self.add_memory_in(&origin, found, dot_claude, None);
            found.project.settings = self.managed.clone().over(&settings).over(&self.user);
        }
        let launch_folders = std::mem::take(&mut found.launch_folders);
        for folder in worktrees.iter().chain(&launch_folders) {
            let Some(its_own) = self.dot_claude_in(folder) else {
                continue;
            };
            let origin = Origin {
                launched_in: Some(folder.clone()),
                ..origin.clone()
            };
            let original = dot_claude.as_deref().filter(|_| worktrees.contains(folder));
            self.add_memory_in(&origin, found, &its_own, original);
        }
        origin.switched_off = self.switched_off_by(&found.project.settings);
        self.add_instructions(&origin, found, main, dot_claude.as_deref());
    }

    fn dot_claude_in(&self, folder: &Path) -> Option<PathBuf> {
        let dot_claude = folder.join(".claude");
        let real = self.real_folders.of(&dot_claude, self.disk)?;
        // In the home folder, `.claude` is the user's own.
        (Some(real) != self.real_claude_dir).then_some(dot_claude)
    }

    /// Adds subagents' memory and the folders that the settings name, and returns those settings.
    /// `original` is the main checkout's `.claude`, if this one is a worktree's.
    fn add_memory_in(
        &self,
        origin: &Origin,
        found: &mut Findings,
        dot_claude: &Path,
        original: Option<&Path>,
    ) -> Settings {
        for scope in ["agent-memory", "agent-memory-local"] {
            for agent in self.agents_in(&dot_claude.join(scope)) {
                let below = Path::new(scope).join(agent);
                let path = dot_claude.join(&below);
                if let Some(mut place) = self.look_at(origin, found, path, Role::Agent) {
                    place.original = original.map(|original| original.join(&below));
                    self.keep(found, place);
                }
            }
        }
        let read = |name| Settings::read(&dot_claude.join(name), self.home, self.disk);
        let settings = read("settings.local.json").over(&read("settings.json"));
        note_broken(&settings, found);
        for setting in &settings.directories {
            let (path, role) = (&setting.value, Role::ConfiguredMemory);
            if let Some(place) = self.look_at(origin, found, path.clone(), role) {
                self.keep(found, place);
            } else if !origin.forbids_share(path)
                && let Some(real) = self.real_folders.of(path, self.disk)
            {
                found.out_of_bounds.push(Place {
                    bounds: origin.bounds.clone(),
                    launched_in: origin.launched_in.clone(),
                    ..Place::new(path.clone(), real, role)
                });
            }
        }
        // Claude Code ignores a relative folder, but the notes that were put there can be found.
        // A worktree's copy of the setting would only add a copy of those notes.
        for setting in &settings.relative {
            if setting.value.file_name().is_some() && original.is_none() {
                let folder = dot_claude.with_file_name(&setting.value);
                self.add_from(origin, found, plain_path(&folder), Role::StrayMemory);
            }
        }
        settings
    }

    fn add_instructions(
        &self,
        origin: &Origin,
        found: &mut Findings,
        checkout: &Path,
        dot_claude: Option<&Path>,
    ) {
        let add = |found: &mut Findings, path| {
            self.add_from(origin, found, path, Role::Instructions);
        };
        let before = found.places.len();
        add(found, checkout.join("CLAUDE.md"));
        if let Some(dot_claude) = dot_claude {
            add(found, dot_claude.join("CLAUDE.md"));
        }
        add(found, checkout.join("CLAUDE.local.md"));
        if found.places.len() == before {
            add(found, checkout.join("AGENTS.md"));
        }
        if let Some(dot_claude) = dot_claude {
            add(found, dot_claude.join("rules"));
        }
        self.add_imports(origin, found);
    }

    /// Adds the files that the project's instructions import, and those that these import in turn.
    fn add_imports(&self, origin: &Origin, found: &mut Findings) {
        let mut importers = Vec::new();
        for place in &found.places {
            match (place.role, place.is_file) {
                (Role::Instructions, true) => importers.push(place.real.clone()),
                (Role::Instructions, false) => importers.extend(self.rules_in(place)),
                _ => {}
            }
        }
        let mut seen: HashSet<PathBuf> = importers.iter().cloned().collect();
        for _ in 0..MAX_IMPORT_HOPS {
            for importer in std::mem::take(&mut importers) {
                let text = self.disk.read_at_most(&importer, MAX_NOTE_BYTES);
                for written in imports(&text.unwrap_or_default()) {
                    let path = importer.with_file_name(expand_home(Path::new(&written), self.home));
                    if origin.forbids_share(&path) {
                        found.skipped.push(Skipped::new(path, OUT_OF_BOUNDS));
                        continue;
                    }
                    let Ok(real) = self.disk.real(&path) else {
                        continue;
                    };
                    if !seen.insert(real.clone())
                        || self.disk.exists(&real.with_file_name(IGNORE_MARKER))
                    {
                        continue;
                    }
                    let place = self.look_at(origin, found, real, Role::Instructions);
                    if let Some(mut place) = place.filter(|place| place.is_file) {
                        importers.push(place.real.clone());
                        place.imported_by = Some(importer.clone());
                        found.places.push(place);
                    }
                }
            }
        }
    }

    /// The real paths of the rules in a folder and below it that Claude Code loads.
    fn rules_in(&self, place: &Place) -> Vec<PathBuf> {
        let mut rules = Vec::new();
        let mut entered = HashSet::default();
        let mut folders = vec![place.real.clone()];
        while let Some(folder) = folders.pop() {
            let entries = self.disk.list(&folder).unwrap_or_default();
            if !entered.insert(folder.clone())
                || entries.iter().any(|(name, _)| name == IGNORE_MARKER)
            {
                continue;
            }
            for (name, kind) in entries.iter().filter(|(name, _)| !name.starts_with('.')) {
                let path = folder.join(name);
                let (real, is_dir) = if kind.is_symlink() {
                    let Ok(real) = self.disk.real(&path) else {
                        continue;
                    };
                    (real, path.is_dir())
                } else {
                    (path.clone(), kind.is_dir())
                };
                if !place.may_reach(&real, !is_dir) || place.real.starts_with(&real) {
                    continue;
                }
                if is_dir {
                    folders.push(real);
                } else if is_markdown(path.as_os_str()) && !place.is_switched_off(&path) {
                    rules.push(real);
                }
            }
        }
        rules
    }

    fn switched_off_by(&self, settings: &Settings) -> Option<Arc<SwitchedOff>> {
        let patterns = settings.instructions_off.as_slice();
        let compile = || Arc::new(SwitchedOff::new(patterns));
        (!patterns.is_empty()).then(|| self.switched_off.get(patterns, compile))
    }

    pub fn agents_in(&self, folder: &Path) -> Vec<String> {
        let entries = self.disk.list(folder).unwrap_or_default().into_iter();
        entries
            .filter(|(name, kind)| !kind.is_file() && !name.starts_with('.'))
            .map(|(name, _)| name)
            .collect()
    }

    /// Adds a place that the user or Claude Code chose, if it is there.
    pub fn add(&self, found: &mut Findings, path: PathBuf, role: Role) {
        self.add_from(&Origin::default(), found, path, role);
    }

    fn add_from(&self, origin: &Origin, found: &mut Findings, path: PathBuf, role: Role) {
        if let Some(place) = self.look_at(origin, found, path, role) {
            self.keep(found, place);
        }
    }

    /// The place at `path`, if there is one that may be read. One that may not is noted as skipped.
    fn look_at(
        &self,
        origin: &Origin,
        found: &mut Findings,
        path: PathBuf,
        role: Role,
    ) -> Option<Place> {
        if origin.forbids_share(&path) {
            found.skipped.push(Skipped::new(path, OUT_OF_BOUNDS));
            return None;
        }
        let kind = self.disk.entry(&path)?;
        let (real, is_file) = match (path.parent(), path.file_name()) {
            // Another letter case must not make a private project's folder look like a new one.
            (Some(parent), Some(name)) if !kind.is_symlink() && !IGNORES_CASE => {
                let real_parent = self.real_folders.of(parent, self.disk)?;
                (real_parent.join(name), !kind.is_dir())
            }
            _ => match self.disk.real(&path) {
                Ok(real) => (real, !path.is_dir()),
                Err(error) => {
                    let reason = format!("broken symlink: {error}");
                    found.skipped.push(Skipped::new(path, reason));
                    return None;
                }
            },
        };
        let place = Place {
            is_file,
            bounds: origin.bounds.clone(),
            launched_in: origin.launched_in.clone(),
            switched_off: origin.switched_off.clone(),
            ..Place::new(path, real, role)
        };
        if is_file && (role != Role::Instructions || place.is_switched_off(&place.path)) {
            return None;
        }
        if !place.may_reach(&place.real, is_file) {
            found.skipped.push(Skipped::new(place.path, OUT_OF_BOUNDS));
            return None;
        }
        Some(place)
    }

    pub fn keep(&self, found: &mut Findings, mut place: Place) {
        let holds = |folder: &PathBuf| place.real.starts_with(folder);
        place.is_linked_into_repository = !self.real_claude_dir.iter().any(holds)
            && found.project.repository.paths().iter().any(holds);
        if !place.is_file && self.disk.exists(&place.real.join(IGNORE_MARKER)) {
            found.ignored.push(place);
        } else {
            found.places.push(place);
        }
    }
}

fn note_broken(settings: &Settings, found: &mut Findings) {
    let broken = settings.broken.iter();
    found
        .skipped
        .extend(broken.map(|(file, reason)| Skipped::new(file, reason)));
}
