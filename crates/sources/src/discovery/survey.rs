//! Finds the projects under one root. `find_places.rs` finds the places of each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::discover::Discovery;
use super::draft::ProjectDraft;
use super::layout::Layout;
use super::memo::Memo;
use super::place::{Place, PlaceRole, Skipped};
use crate::agents::{Agent, AgentFolders};
use crate::archive::workplace::UNFILED;
use crate::config::roots::{Root, RootKind};
use crate::config::settings::{Settings, SwitchedOff};
use crate::config::setup::Setup;
use crate::platform::{IGNORES_CASE, is_absent};
use crate::repositories::drives::Drives;
use crate::repositories::project::ProjectKind;
use crate::repositories::repository::Repository;
use crate::repositories::resolver::Resolver;
use crate::repositories::slug;

/// What is the same for every project under one root.
pub(super) struct RootSurvey<'a> {
    pub run: &'a Discovery<'a>,
    pub setup: &'a Setup,
    pub root: &'a Root,
    pub is_default_root: bool,
    /// The real path of a root that may be any folder, and so may lie in a project or hold some.
    pub guarded_root: Option<PathBuf>,
    pub resolver: Resolver<'a>,
    /// What `~` means in the root's settings.
    pub home: &'a Path,
    pub real_claude_dir: Option<PathBuf>,
    /// Where a repository may point, besides into itself.
    pub allowed: Vec<PathBuf>,
    pub managed: Settings,
    pub user: Settings,
    pub switched_off: Memo<Vec<String>, Arc<SwitchedOff>>,
}

/// A folder under `projects/`.
struct ProjectDir {
    path: PathBuf,
    /// Known without asking the disk, unless the folder is a symlink.
    real: Option<PathBuf>,
}

impl<'a> RootSurvey<'a> {
    pub fn new(run: &'a Discovery<'a>, setup: &'a Setup, root: &'a Root) -> Self {
        let (claude_dir, is_default_root) = (root.claude_dir(), root.path == setup.claude_dir);
        let home = claude_dir.and_then(Drives::home_around);
        let home = home.unwrap_or(&setup.home);
        let settings = |file: Option<PathBuf>| {
            file.map_or_else(Settings::default, |it| Settings::read(&it, home, run.disk))
        };
        let allowed = run.config.allow_folders.iter().map(PathBuf::as_path);
        let real = |folder: &Path| run.real_folder(folder);
        let is_given = setup.roots.contains(&root.path) && !is_default_root;
        let is_guarded = is_given || root.kind == RootKind::Memory;
        Self {
            guarded_root: is_guarded.then(|| real(&root.path)).flatten(),
            run,
            setup,
            root,
            is_default_root,
            resolver: Resolver::new(run, root),
            home,
            real_claude_dir: claude_dir.and_then(real),
            allowed: allowed.chain(claude_dir).filter_map(real).collect(),
            managed: settings(is_default_root.then(|| setup.managed_settings.clone())),
            user: settings(claude_dir.map(|folder| folder.join("settings.json"))),
            switched_off: Memo::default(),
        }
    }

    pub fn repositories(&self, skipped: &mut Vec<Skipped>) -> Vec<ProjectDraft> {
        let projects = match self.root.kind {
            RootKind::Memory => return vec![self.lone_memory()],
            RootKind::Projects => self.root.path.clone(),
            RootKind::ClaudeDir => self.root.path.join("projects"),
        };
        let by_slug = self.project_dirs(&projects, skipped);
        let (mut drafts, transcripts_only): (Vec<_>, Vec<_>) = by_slug
            .par_iter()
            .map(|(slug, folders)| {
                let paths: Vec<&Path> = folders.iter().map(|folder| &*folder.path).collect();
                let is_taken = |slug: &str| by_slug.contains_key(slug);
                let draft = self.resolver.resolve(slug, &paths, is_taken);
                self.with_memory(self.in_this_root(draft), folders)
            })
            .partition(|draft| draft.has_notes() || !draft.skipped.is_empty());
        if self.root.kind == RootKind::ClaudeDir {
            self.add_visited(&mut drafts, &transcripts_only);
        }
        drafts.par_iter_mut().for_each(|draft| {
            self.look_into_git(draft);
            if self.root.kind == RootKind::ClaudeDir {
                self.add_repository_places(draft);
            }
        });
        drafts
    }

    fn project_dirs(
        &self,
        projects: &Path,
        skipped: &mut Vec<Skipped>,
    ) -> BTreeMap<String, Vec<ProjectDir>> {
        let disk = self.run.disk;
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
        let real_projects = self.run.real_folder(projects);
        for (name, kind) in entries.into_iter().filter(|(_, kind)| !kind.is_file()) {
            let real = real_projects.as_ref().map(|real| real.join(&name));
            let folders = by_slug.entry(slug::with_one_drive_spelling(&name));
            folders.or_default().push(ProjectDir {
                real: if kind.is_dir() { real } else { None },
                path: projects.join(name),
            });
        }
        by_slug
    }

    fn with_memory(&self, mut draft: ProjectDraft, folders: &[ProjectDir]) -> ProjectDraft {
        for folder in folders {
            let memory = folder.path.join("memory");
            match (&folder.real, self.run.disk.entry(&memory)) {
                (Some(real), Some(kind)) if kind.is_dir() && !IGNORES_CASE => {
                    let place = Place::new(memory, real.join("memory"), PlaceRole::Memory);
                    self.keep(&mut draft, place);
                }
                (_, Some(_)) => self.add(&mut draft, memory, PlaceRole::Memory),
                (_, None) => {}
            }
        }
        draft
    }

    /// Adds the repositories that Claude Code has worked in and keeps no memory folder for, and
    /// tells each repository the sub-folders in which it was launched.
    fn add_visited(&self, drafts: &mut Vec<ProjectDraft>, transcripts_only: &[ProjectDraft]) {
        let registered: Vec<PathBuf> = self.resolver.registered().collect();
        let with_transcripts = transcripts_only.iter().flat_map(ProjectDraft::paths);
        let registered = registered.iter().map(PathBuf::as_path);
        let visited: BTreeSet<&Path> = with_transcripts.chain(registered).collect();
        let mut by_path = HashMap::<PathBuf, usize>::default();
        for (at, draft) in drafts.iter().enumerate() {
            by_path.extend(draft.paths().map(|path| (path.to_owned(), at)));
        }
        let visited: Vec<&Path> = visited
            .into_par_iter()
            .filter(|path| !by_path.contains_key(*path) && self.resolver.is_real_dir(path))
            .collect();
        for folder in visited {
            let checkout = self.run.own_checkout_of(folder);
            let main = checkout.as_ref().map_or(folder, |checkout| &checkout.main);
            let at = *by_path.entry(main.to_owned()).or_insert(drafts.len());
            if at == drafts.len() {
                let slug = slug::slug(&main.to_string_lossy());
                drafts.push(self.start(slug, Repository::Resolved(main.to_owned())));
            }
            if checkout.is_some_and(|checkout| checkout.top != folder) {
                drafts[at].launch_folders.push(folder.to_owned());
            }
        }
    }

    fn look_into_git(&self, draft: &mut ProjectDraft) {
        self.run.look_into_git(draft);
        draft.is_foreign = !draft.project.repository.is_resolved() && !self.may_be_local(draft);
    }

    /// Whether a folder that is not there may have been on this machine. Outside the home folder, that
    /// takes this account's own root, no other user's home, and a top folder such as `/tmp` that exists.
    fn may_be_local(&self, draft: &ProjectDraft) -> bool {
        let slug = &draft.project.slug;
        let top = draft
            .paths()
            .filter(|path| path.is_absolute())
            .flat_map(Path::ancestors);
        let mut top = top.filter(|it| it.parent().is_some_and(|it| it.parent().is_none()));
        let has_top = !draft.near.is_empty() || top.any(|it| self.resolver.is_real_dir(it));
        let is_in_a_home = slug::below_any_home(slug).len() + "C-".len() < slug.len();
        slug::below_folder(slug, &self.run.real_home).is_some()
            || self.is_default_root && has_top && !is_in_a_home
    }

    fn lone_memory(&self) -> ProjectDraft {
        let memory = &self.root.path;
        let named = match memory.parent() {
            Some(project_dir) if memory.ends_with("memory") => project_dir,
            _ => memory,
        };
        let name = named.file_name().unwrap_or_default().to_string_lossy();
        let slug = slug::with_one_drive_spelling(&name);
        let mut draft = self.in_this_root(self.resolver.resolve(&slug, &[named], |_| false));
        self.look_into_git(&mut draft);
        self.add(&mut draft, memory.clone(), PlaceRole::Memory);
        draft
    }

    pub fn user_and_agents(&self) -> Vec<ProjectDraft> {
        if self.root.kind != RootKind::ClaudeDir {
            return Vec::new();
        }
        let start = |id: &str, name: &str, kind| {
            let mut draft = self.start(String::new(), Repository::Unknown);
            draft.project.id = self.root.project_id(id);
            draft.project.name = name.to_owned();
            draft.project.kind = kind;
            draft
        };
        let mut user = start("@user", "user", ProjectKind::User);
        self.add_user_places(&mut user, &self.root.path);
        let mut drafts = vec![user];
        let agents = self.root.path.join("agent-memory");
        for name in self.agents_in(&agents) {
            let mut draft = start(&format!("@agent/{name}"), &name, ProjectKind::Agent);
            self.add(&mut draft, agents.join(name), PlaceRole::Agent);
            drafts.push(draft);
        }
        drafts
    }

    pub fn add_promoted(&self, drafts: &mut [ProjectDraft], layout: &Layout) {
        if self.run.disk.entry(&layout.promoted).is_none() {
            return;
        }
        for draft in drafts.iter_mut().filter(|draft| draft.ignored.is_empty()) {
            if let Some(folder) = layout.promoted_folder(&draft.project) {
                self.add(draft, folder, PlaceRole::Promoted);
            }
        }
    }

    /// The other agents' folders go with the default root, unless `--root` takes their place.
    pub fn other_agents(&self) -> impl Iterator<Item = (&'static dyn Agent, &AgentFolders)> {
        let are_read = self.is_default_root && self.setup.roots.is_empty();
        let agents = self.run.agents.iter().filter(move |_| are_read);
        agents.filter_map(|&agent| Some((agent, self.setup.agent_folders.get(agent.name())?)))
    }

    pub fn start_from_a_turn(&self, slug: String, folder: Option<&Path>) -> ProjectDraft {
        let repository = match folder {
            Some(folder) if folder.is_absolute() && self.resolver.is_real_dir(folder) => {
                Repository::Resolved(folder.to_owned())
            }
            Some(folder) => Repository::Missing(folder.to_owned()),
            None => Repository::Unknown,
        };
        let mut draft = self.start(slug, repository);
        if let Some(agent) = draft.project.slug.strip_prefix(UNFILED) {
            (draft.project.name, draft.project.kind) = (agent.to_owned(), ProjectKind::Unfiled);
        }
        (draft.is_from_a_turn, draft.is_only_imported) = (true, true);
        self.look_into_git(&mut draft);
        draft
    }

    /// Finds the folder of a slug that is not under this root, as it would that of one which is.
    pub fn start_from_a_slug(&self, slug: &str) -> ProjectDraft {
        let mut draft = self.in_this_root(self.resolver.resolve(slug, &[], |_| false));
        self.look_into_git(&mut draft);
        draft
    }

    fn start(&self, slug: String, repository: Repository) -> ProjectDraft {
        self.in_this_root(ProjectDraft::new(slug, repository))
    }

    fn in_this_root(&self, mut draft: ProjectDraft) -> ProjectDraft {
        let project = &mut draft.project;
        project.id = self.root.project_id(&project.slug);
        project.label.clone_from(&self.root.label);
        project.claude_dir = self.root.claude_dir().map(Path::to_owned);
        project.settings = self.managed.clone().over(&self.user);
        draft
    }
}
