//! Finds the projects under every root.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;

use super::assemble::assemble;
use super::disk::Disk;
use super::findings::Findings;
use super::layout::Layout;
use super::memo::{Memo, PathMemo, RealFolders};
use super::place::{Place, Role, Skipped};
use super::remembered::{KnownPaths, Remembered};
use super::surveyor::Surveyor;
use super::turn_owners::{Matcher, identify_lost_folders};
use crate::archive::workplace::Workplace;
use crate::config::file::Config;
use crate::config::roots::{Root, RootKind, transcript_folders};
use crate::config::settings::Settings;
use crate::config::setup::Setup;
use crate::platform::{IGNORES_CASE, is_absent};
use crate::privacy::{Caution, Observer};
use crate::repositories::drives::Drives;
use crate::repositories::git::Git;
use crate::repositories::project::{Project, ProjectKind};
use crate::repositories::repository::Repository;
use crate::repositories::resolver::{Resolution, Resolver};
use crate::repositories::slug;

pub struct Discovery {
    pub layout: Layout,
    /// What was not yet remembered, and should be.
    pub learned: Remembered,
}

pub fn discover(
    setup: &Setup,
    remembered: &Remembered,
    workplaces: &BTreeSet<Workplace>,
    disk: Disk<'_>,
) -> Result<Discovery> {
    let config = Config::load(setup, &remembered.privacy.configs, disk)?;
    let (real_folders, git) = (RealFolders::default(), Git::new(disk));
    let real = |folder: &Path| real_folders.of(folder, disk);
    let mut layout = Layout {
        home: setup.home.clone(),
        real_home: real(&setup.home).unwrap_or_else(|| setup.home.clone()),
        ..Layout::default()
    };
    let (mut findings, mut involved) = (Vec::new(), Vec::new());
    let roots = Root::all(setup, &config, disk);
    layout.transcript_folders = transcript_folders(setup, &roots);
    let accounts = (layout.transcript_folders.iter()).filter_map(|it| it.account.clone());
    layout.accounts = accounts.chain([setup.account()]).collect();
    let real_home = layout.real_home.clone();
    let observer = Observer {
        disk,
        git: &git,
        config: &config,
        real_home: &real_home,
        records: &remembered.privacy,
        has_marker: PathMemo::default(),
        git_records: PathMemo::default(),
    };
    for root in &roots {
        let claude_dir = root.claude_dir();
        let home = claude_dir
            .and_then(Drives::home_around)
            .unwrap_or(&setup.home);
        let settings = |file: Option<PathBuf>| {
            file.map(|file| Settings::read(&file, home, disk))
                .unwrap_or_default()
        };
        let is_default_root = root.path == setup.claude_dir;
        let allowed = config.allow_folders.iter().map(PathBuf::as_path);
        let survey = Survey {
            root,
            is_default_root,
            git: &git,
            real_home: &real_home,
            observer: &observer,
            resolver: Resolver::new(disk, &real_folders, &remembered.paths, root),
            surveyor: Surveyor {
                disk,
                real_folders: &real_folders,
                home,
                real_claude_dir: claude_dir.and_then(real),
                allowed: allowed.chain(claude_dir).filter_map(real).collect(),
                managed: settings(is_default_root.then(|| setup.managed_settings.clone())),
                user: settings(claude_dir.map(|folder| folder.join("settings.json"))),
                switched_off: Memo::default(),
            },
        };
        let first = findings.len();
        findings.extend(survey.repositories(&mut layout.skipped));
        // The first root takes the turns of a root that this machine does not have.
        let own = workplaces.iter().filter(|workplace| {
            let named = roots.iter().find(|root| root.label == workplace.root);
            std::ptr::eq(named.unwrap_or(&roots[0]), root) && workplace.is_of_any(&layout.accounts)
        });
        let start = |slug, folder: Option<&Path>| survey.start_from_a_turn(slug, folder);
        let own = Vec::from_iter(own);
        if !own.is_empty() {
            let mut matcher = Matcher::new(&mut findings, first, &survey.resolver, start);
            involved.extend(own.into_iter().map(|it| matcher.involved_in(it)));
        }
        findings.extend(survey.user_and_agents());
        layout.roots.push((root.path.clone(), root.label.clone()));
    }
    layout.workplaces = workplaces.iter().map(|it| (it.id(), it.clone())).collect();
    identify_lost_folders(&mut findings);
    let privacy = observer.mark_all(&mut findings);
    let turn_places = (involved.iter().filter_map(|it| it.place(&mut findings))).collect();
    let exported = involved
        .iter()
        .map(|it| (it.workplace.id(), it.for_export(&findings)));
    layout.exported = exported.collect();
    layout.cautions = Caution::all(&config, &findings);
    let learned = Remembered {
        paths: newly_resolved(&findings, &remembered.paths),
        privacy,
    };
    let withheld = observer.withheld_folders(&findings);
    assemble(&mut layout, findings, turn_places, withheld, &config.shared);
    Ok(Discovery { layout, learned })
}

/// The search of one root.
struct Survey<'a> {
    root: &'a Root,
    is_default_root: bool,
    observer: &'a Observer<'a>,
    git: &'a Git<'a>,
    real_home: &'a Path,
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
        let by_slug = self.project_dirs(&projects, skipped);
        let (mut findings, transcripts_only): (Vec<_>, Vec<_>) = by_slug
            .par_iter()
            .map(|(slug, folders)| {
                let paths: Vec<&Path> = folders.iter().map(|folder| &*folder.path).collect();
                let is_taken = |slug: &str| by_slug.contains_key(slug);
                let resolution = self.resolver.resolve(slug, &paths, is_taken);
                self.with_memory(self.start(slug.clone(), resolution), folders)
            })
            .partition(|found| found.has_notes() || !found.skipped.is_empty());
        if self.root.kind == RootKind::ClaudeDir {
            self.add_visited(&mut findings, &transcripts_only);
        }
        findings.par_iter_mut().for_each(|found| {
            self.look_into_git(found);
            if self.root.kind == RootKind::ClaudeDir {
                self.surveyor.add_repository_places(found);
            }
        });
        findings
    }

    fn project_dirs(
        &self,
        projects: &Path,
        skipped: &mut Vec<Skipped>,
    ) -> BTreeMap<String, Vec<ProjectDir>> {
        let disk = self.surveyor.disk;
        let mut by_slug = BTreeMap::<String, Vec<ProjectDir>>::new();
        let entries = match disk.list(projects) {
            Ok(entries) => entries,
            Err(error) => {
                if !is_absent(&error) {
                    skipped.push(Skipped::of_error(projects, &error));
                }
                return by_slug;
            }
        };
        let real_projects = self.surveyor.real_folders.of(projects, disk);
        for (name, kind) in entries.into_iter().filter(|(_, kind)| !kind.is_file()) {
            let real_parent = real_projects.as_ref().filter(|_| kind.is_dir());
            let folders = by_slug.entry(slug::with_one_drive_spelling(&name));
            folders.or_default().push(ProjectDir {
                real: real_parent.map(|real| real.join(&name)),
                path: projects.join(name),
            });
        }
        by_slug
    }

    fn with_memory(&self, mut found: Findings, folders: &[ProjectDir]) -> Findings {
        for folder in folders {
            let memory = folder.path.join("memory");
            match (&folder.real, self.surveyor.disk.entry(&memory)) {
                (Some(real), Some(kind)) if kind.is_dir() && !IGNORES_CASE => {
                    let place = Place::new(memory, real.join("memory"), Role::Memory);
                    self.surveyor.keep(&mut found, place);
                }
                (_, Some(_)) => self.surveyor.add(&mut found, memory, Role::Memory),
                (_, None) => {}
            }
        }
        found
    }

    /// Adds the repositories that Claude Code has worked in and keeps no memory folder for, and
    /// tells each repository the sub-folders in which it was launched.
    fn add_visited(&self, findings: &mut Vec<Findings>, transcripts_only: &[Findings]) {
        let registered: Vec<PathBuf> = self.resolver.registered().collect();
        let with_transcripts = transcripts_only.iter().flat_map(Findings::paths);
        let registered = registered.iter().map(PathBuf::as_path);
        let visited: BTreeSet<&Path> = with_transcripts.chain(registered).collect();
        let mut by_path = HashMap::<PathBuf, usize>::default();
        for (at, found) in findings.iter().enumerate() {
            by_path.extend(found.paths().map(|path| (path.to_owned(), at)));
        }
        let visited: Vec<&Path> = visited
            .into_par_iter()
            .filter(|path| !by_path.contains_key(*path) && self.resolver.is_real_dir(path))
            .collect();
        for folder in visited {
            // A home folder in git lends its memory to plain folders, which still have their own
            // instructions and are still projects apart.
            let checkout = self.git.checkout_of(folder);
            let checkout = checkout.filter(|checkout| !self.real_home.starts_with(&checkout.top));
            let main = checkout.as_ref().map_or(folder, |checkout| &checkout.main);
            let at = *by_path.entry(main.to_owned()).or_insert(findings.len());
            if at == findings.len() {
                let resolution = Resolution {
                    repository: Repository::Resolved(main.to_owned()),
                    ..Resolution::default()
                };
                findings.push(self.start(slug::slug(&main.to_string_lossy()), resolution));
            }
            if checkout.is_some_and(|checkout| checkout.top != folder) {
                findings[at].launch_folders.push(folder.to_owned());
            }
        }
    }

    fn look_into_git(&self, found: &mut Findings) {
        found.look_into_git(self.git, self.real_home);
        found.is_foreign = !found.project.repository.is_resolved() && !self.may_be_local(found);
        self.observer.identify(found);
    }

    /// Whether a folder that is not there may have been on this machine. Outside the home folder, that
    /// takes this account's own root, no other user's home, and a top folder such as `/tmp` that exists.
    fn may_be_local(&self, found: &Findings) -> bool {
        let slug = &found.project.slug;
        let top = found
            .paths()
            .filter(|path| path.is_absolute())
            .flat_map(Path::ancestors);
        let mut top = top.filter(|it| it.parent().is_some_and(|it| it.parent().is_none()));
        let has_top = !found.near.is_empty() || top.any(|it| self.resolver.is_real_dir(it));
        let is_in_a_home = slug::below_any_home(slug).len() + "C-".len() < slug.len();
        slug::below_folder(slug, self.real_home).is_some()
            || self.is_default_root && has_top && !is_in_a_home
    }

    fn lone_memory(&self) -> Findings {
        let memory = &self.root.path;
        let named = memory
            .parent()
            .filter(|_| memory.ends_with("memory"))
            .unwrap_or(memory);
        let name = named.file_name().unwrap_or_default().to_string_lossy();
        let slug = slug::with_one_drive_spelling(&name);
        let resolution = self.resolver.resolve(&slug, &[named], |_| false);
        let mut found = self.start(slug, resolution);
        self.look_into_git(&mut found);
        found.root = self.surveyor.real_folders.of(memory, self.surveyor.disk);
        self.surveyor.add(&mut found, memory.clone(), Role::Memory);
        found
    }

    fn user_and_agents(&self) -> Vec<Findings> {
        if self.root.kind != RootKind::ClaudeDir {
            return Vec::new();
        }
        let start = |id: &str, name: &str, kind| {
            let mut found = self.start(String::new(), Resolution::default());
            found.project.id = self.root.project_id(id);
            found.project.name = name.to_owned();
            found.project.kind = kind;
            found
        };
        let mut user = start("@user", "user", ProjectKind::User);
        self.surveyor.add_user_places(&mut user, &self.root.path);
        let mut findings = vec![user];
        let agents = self.root.path.join("agent-memory");
        for name in self.surveyor.agents_in(&agents) {
            let mut found = start(&format!("@agent/{name}"), &name, ProjectKind::Agent);
            self.surveyor
                .add(&mut found, agents.join(name), Role::Agent);
            findings.push(found);
        }
        findings
    }

    fn start_from_a_turn(&self, slug: String, folder: Option<&Path>) -> Findings {
        let repository = match folder {
            Some(folder) if folder.is_absolute() && self.resolver.is_real_dir(folder) => {
                Repository::Resolved(folder.to_owned())
            }
            Some(folder) => Repository::Missing(folder.to_owned()),
            None => Repository::Unknown,
        };
        let resolution = Resolution {
            repository,
            ..Resolution::default()
        };
        let mut found = self.start(slug, resolution);
        (found.is_from_a_turn, found.is_only_imported) = (true, true);
        self.look_into_git(&mut found);
        found
    }

    fn start(&self, slug: String, resolution: Resolution) -> Findings {
        let name = resolution.repository.name();
        let project = Project {
            id: self.root.project_id(&slug),
            name: name.unwrap_or_else(|| slug::readable(&slug)).to_owned(),
            label: self.root.label.clone(),
            claude_dir: self.root.claude_dir().map(Path::to_owned),
            settings: self.surveyor.managed.clone().over(&self.surveyor.user),
            slug,
            repository: resolution.repository,
            former_paths: resolution.former_paths,
            ..Project::default()
        };
        Findings {
            project,
            near: resolution.near,
            ..Findings::default()
        }
    }
}

fn newly_resolved(findings: &[Findings], remembered: &KnownPaths) -> KnownPaths {
    let mut learned = KnownPaths::default();
    for found in findings.iter().filter(|found| found.has_notes()) {
        let slug = &found.project.slug;
        for path in found.paths() {
            if !remembered.of(slug).any(|known| known == path) && path.to_str().is_some() {
                learned.insert(slug, path);
            }
        }
    }
    learned
}
