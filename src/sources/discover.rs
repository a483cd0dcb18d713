//! Finds the projects under every root, and gives each folder of notes to exactly one of them.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use super::config::Config;
use super::disk::Disk;
use super::layout::{Layout, Place, Project, ProjectKind, Role, Skipped};
use super::places::{Findings, Surveyor};
use super::remembered::{self, PathsBySlug};
use super::repository::{Repository, Resolver, main_checkout};
use super::roots::{Root, RootKind};
use super::settings::Settings;
use super::setup::Setup;
use super::slug;
use crate::platform::is_absent;

pub fn discover(setup: &Setup, disk: Disk<'_>, warnings: &mut Vec<String>) -> Result<Layout> {
    let config = Config::load(setup, disk)?;
    let mut layout = Layout {
        home: setup.home.clone(),
        ..Layout::default()
    };
    let remembered = remembered::load(&setup.data_dir, disk, warnings);
    let mut findings = Vec::new();
    for root in Root::all(setup, &config, disk) {
        let claude_dir = root.claude_dir();
        let settings = |file: Option<PathBuf>| {
            file.map(|file| Settings::read(&file, &setup.home, disk))
                .unwrap_or_default()
        };
        let surveyor = Surveyor {
            disk,
            config: &config,
            home: &setup.home,
            real_claude_dir: claude_dir.and_then(|folder| disk.real(folder).ok()),
            managed: settings(
                (root.path == setup.claude_dir).then(|| setup.managed_settings.clone()),
            ),
            user: settings(claude_dir.map(|folder| folder.join("settings.json"))),
        };
        let survey = Survey {
            root: &root,
            resolver: Resolver::new(disk, &remembered, claude_dir),
            surveyor,
        };
        findings.extend(survey.repositories(&mut layout.skipped));
        findings.extend(survey.user_and_agents());
        layout.roots.push((root.path.clone(), root.label.clone()));
    }
    let learned = newly_resolved(&findings, &remembered);
    if !learned.is_empty()
        && let Err(error) = remembered::add(&setup.data_dir, learned)
    {
        warnings.push(format!(
            "cannot remember repository paths in {}: {error}",
            setup.data_dir.display()
        ));
    }
    assemble(&mut layout, findings);
    Ok(layout)
}

struct Survey<'a> {
    root: &'a Root,
    resolver: Resolver<'a>,
    surveyor: Surveyor<'a>,
}

/// A folder under `projects/`.
struct ProjectDir {
    path: PathBuf,
    /// Known without asking the disk, unless the folder is a symlink.
    real: Option<PathBuf>,
}

impl Survey<'_> {
    fn repositories(&self, skipped: &mut Vec<Skipped>) -> Vec<Findings> {
        let projects = match self.root.kind {
            RootKind::Memory => return vec![self.lone_memory()],
            RootKind::Projects => self.root.path.clone(),
            RootKind::ClaudeDir => self.root.path.join("projects"),
        };
        let disk = self.surveyor.disk;
        let entries = disk.list(&projects).unwrap_or_else(|error| {
            skipped.extend((!is_absent(&error)).then(|| Skipped::new(&projects, error)));
            Vec::new()
        });
        let real_projects = projects.canonicalize().ok();
        let mut by_slug: BTreeMap<String, Vec<ProjectDir>> = BTreeMap::new();
        for (name, kind) in entries.into_iter().filter(|(_, kind)| !kind.is_file()) {
            let real = real_projects
                .as_ref()
                .filter(|_| kind.is_dir())
                .map(|real| real.join(&name));
            by_slug
                .entry(slug::with_one_drive_spelling(&name))
                .or_default()
                .push(ProjectDir {
                    path: projects.join(name),
                    real,
                });
        }
        let has_memory = |found: &Findings| {
            !(found.places.is_empty() && found.ignored.is_empty() && found.skipped.is_empty())
        };
        let (mut findings, transcripts_only): (Vec<_>, Vec<_>) = by_slug
            .into_par_iter()
            .map(|(slug, folders)| self.with_memory(slug, &folders))
            .partition(has_memory);
        if self.root.kind == RootKind::ClaudeDir {
            findings.extend(self.without_memory(&findings, &transcripts_only));
            findings
                .par_iter_mut()
                .for_each(|found| self.surveyor.add_repository_places(found));
        }
        findings
    }

    fn with_memory(&self, slug: String, folders: &[ProjectDir]) -> Findings {
        let paths: Vec<PathBuf> = folders.iter().map(|folder| folder.path.clone()).collect();
        let repository = self.resolver.resolve(&slug, &paths);
        let mut found = self.surveyor.start(self.project(slug, repository));
        for folder in folders {
            let memory = folder.path.join("memory");
            match (&folder.real, self.surveyor.disk.entry(&memory)) {
                (Some(real), Some(kind)) if kind.is_dir() => {
                    self.surveyor.add_found(
                        &mut found,
                        Place::folder(memory, real.join("memory"), Role::Memory),
                    );
                }
                (_, Some(_)) => self.surveyor.add(&mut found, memory, Role::Memory, None),
                (_, None) => {}
            }
        }
        found
    }

    /// Repositories that Claude Code has worked in, which may hold instructions or memory of their own.
    fn without_memory(
        &self,
        with_memory: &[Findings],
        transcripts_only: &[Findings],
    ) -> Vec<Findings> {
        let visited = transcripts_only
            .iter()
            .flat_map(|found| found.project.repository.paths())
            .map(PathBuf::as_path);
        let mut checkouts = BTreeMap::new();
        for path in visited
            .chain(self.resolver.registered())
            .filter(|path| self.resolver.is_real_dir(path))
        {
            let checkout = main_checkout(path, self.surveyor.home, self.surveyor.disk)
                .unwrap_or_else(|| path.to_owned());
            checkouts.insert(slug::key(&checkout.to_string_lossy()), checkout);
        }
        for found in with_memory {
            checkouts.remove(&slug::key(&found.project.slug));
        }
        checkouts
            .into_iter()
            .map(|(slug, path)| {
                self.surveyor
                    .start(self.project(slug, Repository::Resolved(path)))
            })
            .collect()
    }

    fn lone_memory(&self) -> Findings {
        let memory = &self.root.path;
        let named = memory
            .parent()
            .filter(|_| memory.ends_with("memory"))
            .unwrap_or(memory);
        let slug =
            slug::with_one_drive_spelling(&named.file_name().unwrap_or_default().to_string_lossy());
        let repository = self.resolver.resolve(&slug, &[named.to_owned()]);
        let mut found = self.surveyor.start(self.project(slug, repository));
        self.surveyor
            .add(&mut found, memory.clone(), Role::Memory, None);
        found
    }

    fn user_and_agents(&self) -> Vec<Findings> {
        if self.root.kind != RootKind::ClaudeDir {
            return Vec::new();
        }
        let start = |id: String, name: &str, kind| {
            let project = self.project(String::new(), Repository::Unknown);
            self.surveyor.start(Project {
                id: self.root.project_id(&id),
                name: name.to_owned(),
                kind,
                ..project
            })
        };
        let mut user = start("@user".into(), "user", ProjectKind::User);
        self.surveyor.add_user_places(&mut user, &self.root.path);
        let agents = self.root.path.join("agent-memory");
        let of_agent = |name: String| {
            let mut found = start(format!("@agent/{name}"), &name, ProjectKind::Agent);
            self.surveyor
                .add(&mut found, agents.join(name), Role::Agent, None);
            found
        };
        std::iter::once(user)
            .chain(self.surveyor.agents_in(&agents).into_iter().map(of_agent))
            .collect()
    }

    fn project(&self, slug: String, repository: Repository) -> Project {
        let checkout = match &repository {
            Repository::Resolved(path) => {
                main_checkout(path, self.surveyor.home, self.surveyor.disk)
            }
            _ => None,
        };
        Project {
            id: self.root.project_id(&slug),
            name: repository
                .name()
                .unwrap_or_else(|| slug::readable(&slug))
                .to_owned(),
            label: self.root.label.clone(),
            claude_dir: self.root.claude_dir().map(Path::to_owned),
            slug,
            repository,
            checkout,
            ..Project::default()
        }
    }
}

fn newly_resolved(findings: &[Findings], remembered: &PathsBySlug) -> PathsBySlug {
    let mut learned = PathsBySlug::new();
    for Findings { project, .. } in findings.iter().filter(|found| !found.places.is_empty()) {
        for path in project.repository.paths() {
            let key = slug::key(&project.slug);
            if !remembered
                .get(&key)
                .is_some_and(|paths| paths.contains(path))
            {
                learned.entry(key).or_default().insert(path.clone());
            }
        }
    }
    learned
}

/// A folder with several names goes to the project that holds it in fact. Exclusion wins over all.
fn assemble(layout: &mut Layout, findings: Vec<Findings>) {
    let mut candidates = Vec::new();
    for mut found in findings {
        let has_notes = !(found.places.is_empty() && found.ignored.is_empty());
        layout.claimed.extend(found.ignored);
        if found.is_excluded {
            layout.excluded_projects += usize::from(has_notes);
            layout
                .claimed
                .extend(found.places.into_iter().map(|place| place.real));
            continue;
        }
        found
            .places
            .iter_mut()
            .for_each(|place| place.project = layout.projects.len());
        candidates.extend(found.places);
        layout.skipped.extend(found.skipped);
        layout.projects.push(found.project);
    }
    let is_alias =
        |place: &Place| place.path.as_os_str() != place.real.as_os_str() && place.path.is_symlink();
    candidates
        .sort_by_cached_key(|place| (place.confined_to.is_some(), place.role, is_alias(place)));
    let mut owners = foldhash::HashMap::<PathBuf, usize>::default();
    for place in candidates {
        if layout.claimed.insert(place.real.clone()) {
            owners.insert(place.real.clone(), layout.places.len());
            layout.place_by_id.insert(place.id, layout.places.len());
            layout.places.push(place);
        } else if let Some(&owner) = owners.get(&place.real) {
            // Shared with a private project, it is private. A repository cannot make it so by naming it.
            layout.places[owner].is_private |= place.is_private && place.confined_to.is_none();
        }
    }
    let hasher = foldhash::quality::FixedState::default();
    let of_claims = layout
        .claimed
        .iter()
        .map(|path| hasher.hash_one(path.as_os_str()));
    let of_places = layout
        .places
        .iter()
        .map(|place| hasher.hash_one((place.id, &place.confined_to)));
    layout.digest = of_claims.chain(of_places).fold(0, u64::wrapping_add);
}
