//! The places in which one project keeps notes, and whether it is excluded or private.

use std::path::{Path, PathBuf};

use super::config::{Config, ProjectGlobs};
use super::disk::Disk;
use super::layout::{Place, Project, Role, Skipped};
use super::repository::Repository;
use super::settings::Settings;

pub(super) const IGNORE_MARKER: &str = ".whydexignore";
pub(super) const OUT_OF_BOUNDS: &str =
    "a repository points here, outside itself; `allow_folders` in config.toml can permit that";

pub(super) struct Findings {
    pub project: Project,
    pub places: Vec<Place>,
    /// Real paths of places that must not be indexed, under this name or any other.
    pub ignored: Vec<PathBuf>,
    pub skipped: Vec<Skipped>,
    pub is_excluded: bool,
}

/// What is the same for every project under one root.
pub(super) struct Surveyor<'a> {
    pub disk: Disk<'a>,
    pub config: &'a Config,
    pub home: &'a Path,
    pub real_claude_dir: Option<PathBuf>,
    pub managed: Settings,
    pub user: Settings,
}

impl Surveyor<'_> {
    pub fn start(&self, mut project: Project) -> Findings {
        project.settings = self.managed.clone().over(&self.user);
        let mut folders = project
            .repository
            .paths()
            .iter()
            .chain(&project.checkout)
            .filter(|path| path.is_absolute());
        let is_excluded = could_be(&self.config.exclude, &project)
            || folders.any(|path| self.disk.exists(&path.join(IGNORE_MARKER)));
        Findings {
            project,
            places: Vec::new(),
            ignored: Vec::new(),
            skipped: Vec::new(),
            is_excluded,
        }
    }

    /// What a Claude Code folder holds for every repository.
    pub fn add_user_places(&self, found: &mut Findings, claude_dir: &Path) {
        self.add(
            found,
            claude_dir.join("CLAUDE.md"),
            Role::Instructions,
            None,
        );
        self.add(found, claude_dir.join("rules"), Role::Instructions, None);
        self.add(found, claude_dir.join("memory"), Role::StrayMemory, None);
        for setting in self
            .managed
            .directories
            .iter()
            .chain(&self.user.directories)
        {
            self.add(found, setting.value.clone(), Role::ConfiguredMemory, None);
        }
    }

    /// Whoever wrote the repository chose these paths, so they may not lead out of it.
    pub fn add_repository_places(&self, found: &mut Findings) {
        let Repository::Resolved(repository) = found.project.repository.clone() else {
            return;
        };
        let allowed = self
            .config
            .allow_folders
            .iter()
            .filter_map(|folder| self.disk.real(folder).ok());
        let bounds: Vec<PathBuf> = allowed
            .chain([repository.clone()])
            .chain(self.real_claude_dir.clone())
            .collect();
        let add =
            |found: &mut Findings, path: PathBuf, role| self.add(found, path, role, Some(&bounds));

        let before = found.places.len();
        add(found, repository.join("CLAUDE.md"), Role::Instructions);
        let dot_claude = repository.join(".claude");
        // In the home folder, `.claude` is the user's own.
        let has_own = self
            .disk
            .real(&dot_claude)
            .is_ok_and(|real| Some(real) != self.real_claude_dir);
        if has_own {
            add(found, dot_claude.join("CLAUDE.md"), Role::Instructions);
        }
        if found.places.len() == before {
            add(found, repository.join("AGENTS.md"), Role::Instructions);
        }
        add(
            found,
            repository.join("CLAUDE.local.md"),
            Role::Instructions,
        );
        if !has_own {
            return;
        }
        add(found, dot_claude.join("rules"), Role::Instructions);
        for scope in ["agent-memory", "agent-memory-local"].map(|name| dot_claude.join(name)) {
            self.agents_in(&scope)
                .into_iter()
                .for_each(|agent| add(found, scope.join(agent), Role::Agent));
        }
        let read = |name| Settings::read(&dot_claude.join(name), self.home, self.disk);
        let own = read("settings.local.json").over(&read("settings.json"));
        for setting in &own.directories {
            add(found, setting.value.clone(), Role::ConfiguredMemory);
        }
        // Claude Code ignores a relative folder, but the notes that someone put there can still be found.
        for setting in own
            .relative
            .iter()
            .filter(|setting| setting.value.file_name().is_some())
        {
            add(
                found,
                repository.join(&setting.value).components().collect(),
                Role::StrayMemory,
            );
        }
        found.project.settings = self.managed.clone().over(&own).over(&self.user);
    }

    pub fn agents_in(&self, folder: &Path) -> Vec<String> {
        let entries = self.disk.list(folder).unwrap_or_default().into_iter();
        entries
            .filter(|(name, kind)| !kind.is_file() && !name.starts_with('.'))
            .map(|(name, _)| name)
            .collect()
    }

    pub fn add(&self, found: &mut Findings, path: PathBuf, role: Role, bounds: Option<&[PathBuf]>) {
        if !self.disk.exists(&path) {
            return;
        }
        match path.canonicalize() {
            Ok(real) if real.is_dir() || role == Role::Instructions => {
                let is_file = !real.is_dir();
                self.add_found(
                    found,
                    Place {
                        is_file,
                        confined_to: bounds.map(<[_]>::to_vec),
                        ..Place::folder(path, real, role)
                    },
                );
            }
            Ok(_) => {}
            Err(error) => found
                .skipped
                .push(Skipped::new(path, format!("broken symlink: {error}"))),
        }
    }

    pub fn add_found(&self, found: &mut Findings, mut place: Place) {
        if !place.may_reach(&place.real) {
            return found.skipped.push(Skipped::new(place.path, OUT_OF_BOUNDS));
        }
        if !place.is_file && self.disk.exists(&place.real.join(IGNORE_MARKER)) {
            let is_its_memory = place.role == Role::Memory
                || (place.role == Role::ConfiguredMemory && place.confined_to.is_some());
            found.is_excluded |= is_its_memory;
            return found.ignored.push(place.real);
        }
        let project = &found.project;
        let in_claude_dir = self
            .real_claude_dir
            .as_ref()
            .is_some_and(|folder| place.real.starts_with(folder));
        let in_repository = !in_claude_dir
            && project
                .repository
                .paths()
                .iter()
                .any(|path| place.real.starts_with(path));
        let is_repositorys = in_repository || place.confined_to.is_some();
        place.is_private = could_be(&self.config.private, project)
            || (is_repositorys && !is(&self.config.shared, project));
        found.places.push(place);
    }
}

impl Place {
    pub(super) fn folder(path: PathBuf, real: PathBuf, role: Role) -> Self {
        let hash = |path: &Path, seed| {
            xxhash_rust::xxh3::xxh3_64_with_seed(path.as_os_str().as_encoded_bytes(), seed)
        };
        let id = hash(&real, hash(&path, role as u64));
        Self {
            id,
            path,
            real,
            is_file: false,
            role,
            project: 0,
            is_private: false,
            confined_to: None,
        }
    }
}

fn is(globs: &ProjectGlobs, project: &Project) -> bool {
    let mut paths = project.repository.paths().iter().chain(&project.checkout);
    [&project.name, &project.id, &project.slug]
        .into_iter()
        .any(|name| globs.is_match(name))
        || paths.any(|path| {
            globs.is_match(path) || path.file_name().is_some_and(|name| globs.is_match(name))
        })
}

/// Errs on the side of hiding: where the path is unknown, a slug that fits is enough.
fn could_be(globs: &ProjectGlobs, project: &Project) -> bool {
    is(globs, project)
        || (project.repository == Repository::Unknown && globs.could_match(&project.slug))
}
