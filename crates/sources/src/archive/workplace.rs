//! Where a conversation's turn took place. It is all that the archive keeps of a project, and
//! enough to tell whose the turn is when the folders are gone.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::memory_owners::MemoryOwners;
use crate::agents::{Agent, TranscriptFile, TurnFolders, project_folder_around};
use crate::discovery::disk::Disk;
use crate::discovery::memo::RealFolders;
use crate::privacy::Restriction;
use crate::repositories::drives::Drives;
use crate::repositories::git::{Git, around_worktree};
use crate::repositories::identity::Identity;
use crate::{Setup, expand_home, platform};

/// Stands for the project of a turn whose text may be any project's.
pub const MIXED_SLUG: &str = "@mixed";
/// How the slug begins of what belongs to no repository. The name of its agent follows.
pub(crate) const UNFILED: &str = "@unfiled/";

/// As a path, every other begins with it.
pub(crate) const ANYWHERE: &str = "";

pub(crate) fn unfiled_slug(agent: &str) -> String {
    format!("{UNFILED}{agent}")
}

/// For an agent's memory of projects that cannot be told. Opening its global memory leaves this closed.
pub(crate) fn unknown_project_slug(agent: &str) -> String {
    format!("{UNFILED}unknown-{agent}")
}

/// It is stored and exported as it is serialised here. A path may be another system's, or empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Workplace {
    /// The main checkout, or else the folder in which the session began.
    pub repository: String,
    /// The working folder at the prompt.
    pub folder: String,
    pub launched_in: String,
    /// The name of the transcript's folder under Claude Code's `projects/`, or [`unfiled_slug`],
    /// or empty.
    pub slug: String,
    /// The label of the transcript's root.
    pub root: Option<String>,
    /// The other folders that the turn worked in, and their main checkouts. One may be the folder of
    /// another project's notes, which stands for that project, or an [`unfiled_slug`].
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub visited: BTreeSet<String>,
    /// The folders outside any repository below which it may have read every file. It has [`ANYWHERE`]
    /// if it read its agent's global memory.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub searched: BTreeSet<String>,
    /// By folder, what a transcript or an export says of its repository.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub identities: BTreeMap<String, Identity>,
    /// By folder, what it was on the machine that exported the turn.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub marks: BTreeMap<String, Restriction>,
    /// The accounts that may see the turn, or `None` for all. No export has this field or the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accounts: Option<BTreeSet<String>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_imported: bool,
}

impl Workplace {
    /// For a turn that took place nowhere, and that the user has given to the project at `folder`.
    pub fn of_folder(folder: &Path, setup: &Setup) -> Self {
        let main = WorkplaceFinder::new(setup).main_checkout(folder);
        let folder = folder.to_string_lossy().into_owned();
        Self {
            repository: main.unwrap_or_else(|| folder.clone()),
            launched_in: folder.clone(),
            folder,
            ..Self::default()
        }
    }

    /// Its turns come from another machine, and are that account's alone.
    pub fn import_for(&mut self, account: &str) {
        (self.accounts, self.is_imported) = (Some(BTreeSet::from([account.to_owned()])), true);
    }

    pub fn id(&self) -> u64 {
        let json = serde_json::to_vec(self).expect("every key is a string");
        xxhash_rust::xxh3::xxh3_64(&json)
    }

    /// For a turn of this one that must be withheld, since its text may be another project's.
    pub fn mixed(&self) -> Self {
        Self {
            slug: MIXED_SLUG.into(),
            accounts: self.accounts.clone(),
            ..Self::default()
        }
    }

    /// All that two readings of one turn say, whichever comes first. No folder or mark is lost, so the
    /// turn is as private as either makes it. The one that found its repository names the project.
    pub fn joined(&self, other: &Self) -> Self {
        let rank = |it: &Self| (it.slug == MIXED_SLUG, it.repository != it.launched_in);
        let (first, second) = if (rank(self), self) > (rank(other), other) {
            (self, other)
        } else {
            (other, self)
        };
        let mut joined = first.clone();
        joined.visit(second.folders().map(str::to_owned));
        joined.searched.extend(second.searched.iter().cloned());
        for (folder, identity) in &second.identities {
            let known = joined.identities.entry(folder.clone()).or_default();
            *known = identity.max(known).clone();
        }
        for (folder, &mark) in &second.marks {
            let known = joined.marks.entry(folder.clone()).or_insert(mark);
            *known = mark.max(*known);
        }
        let accounts = self.accounts.as_ref().zip(other.accounts.as_ref());
        joined.accounts = accounts.map(|(own, others)| own | others);
        joined.is_imported = self.is_imported && other.is_imported;
        joined
    }

    /// Whether its turns belong to no repository.
    pub fn is_unfiled(&self) -> bool {
        self.slug.starts_with(UNFILED)
    }

    pub fn is_of_any(&self, accounts: &BTreeSet<String>) -> bool {
        let own = self.accounts.as_ref();
        own.is_none_or(|own| !own.is_disjoint(accounts))
    }

    /// The one that names its project is first.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &str> {
        let own = [&self.repository, &self.folder, &self.launched_in];
        let all = own.into_iter().chain(&self.visited);
        all.map(String::as_str).filter(|it| !it.is_empty())
    }

    /// Whether `folder` is a sub-folder or a worktree of its repository.
    pub(crate) fn has_part(&self, folder: &str) -> bool {
        let below = folder.strip_prefix(&self.repository);
        let is_inside = below.is_some_and(|rest| rest.starts_with(['/', '\\']));
        let is_worktree = folder == self.launched_in && folder == self.folder;
        let has_repository =
            self.repository != self.launched_in || self.identities.contains_key(&self.repository);
        has_repository && folder != self.repository && (is_inside || is_worktree)
    }

    fn visit(&mut self, folders: impl Iterator<Item = String>) {
        for folder in folders {
            if !self.folders().any(|known| known == folder) {
                self.visited.insert(folder);
            }
        }
    }
}

/// Asks git now, since a worktree is usually removed long before anyone asks about it.
pub(super) struct WorkplaceFinder<'a> {
    setup: &'a Setup,
    git: Git<'static>,
    real_folders: RealFolders,
    memory_owners: OnceCell<MemoryOwners>,
}

impl<'a> WorkplaceFinder<'a> {
    pub fn new(setup: &'a Setup) -> Self {
        Self {
            setup,
            git: Git::new(Disk::UNWATCHED),
            real_folders: RealFolders::default(),
            memory_owners: OnceCell::new(),
        }
    }

    pub fn find(&self, transcript: &TranscriptFile, folders: &TurnFolders) -> Workplace {
        let drives = Drives::seen_from(Path::new(&transcript.path));
        let local = |folder: &str| drives.local(Path::new(folder));
        let main = |folder: &String| {
            let around = || around_worktree(folder).map(str::to_owned);
            self.main_checkout(&local(folder)).or_else(around)
        };
        let repository = main(&folders.at_prompt).or_else(|| main(&folders.launched_in));
        let mut workplace = Workplace {
            repository: repository.unwrap_or_else(|| folders.launched_in.clone()),
            folder: folders.at_prompt.clone(),
            launched_in: folders.launched_in.clone(),
            slug: transcript.slug.clone(),
            root: transcript.folder.root.clone(),
            accounts: (transcript.folder.account.clone()).map(|it| BTreeSet::from([it])),
            ..Workplace::default()
        };
        workplace.visit(folders.visited.iter().cloned());
        workplace.visit(folders.visited.iter().filter_map(main));
        // A file stands for its repository, or there would be a workplace for nearly every turn.
        let given = folders.given.iter().filter_map(|written| {
            let path = self.resolved(&local(written));
            let worktree = || around_worktree(path.to_str()?).map(str::to_owned);
            self.project_around(&path)
                .or_else(worktree)
                .or_else(|| self.plain_folder(&path))
        });
        workplace.visit(given);
        // Commands name many scratch folders, and one that is gone would make the turn private.
        let mentioned = folders.mentioned.iter().map(|it| self.resolved(&local(it)));
        workplace.visit(mentioned.filter_map(|path| self.project_around(&path)));
        for written in [&folders.given, &folders.mentioned, &folders.visited]
            .into_iter()
            .flatten()
        {
            let owners = self
                .memory_owners
                .get_or_init(|| MemoryOwners::find(self.setup));
            let path = self.resolved(&local(written));
            workplace.visit(owners.of(&path, transcript.folder.agent));
            if owners.is_global_memory_of(transcript.folder.agent, &path) {
                workplace.searched.insert(ANYWHERE.into());
            }
        }
        for written in folders.searched.iter().chain(&folders.given) {
            let folder = self.real(&self.resolved(&local(written)));
            let plain = folder.filter(|it| self.project_around(it).is_none());
            (workplace.searched).extend(plain.map(|it| it.to_string_lossy().into()));
        }
        let is_own =
            |it: &str| project_folder_around(it).is_some_and(|(_, slug)| slug == transcript.slug);
        workplace.visited.retain(|folder| !is_own(folder));
        if let Some(url) = &folders.remote {
            let repository = main(&folders.launched_in).unwrap_or(folders.launched_in.clone());
            workplace.visit(std::iter::once(repository.clone()));
            workplace.identities = BTreeMap::from([(repository, Identity::of_url(url))]);
        }
        if !transcript.folder.is_claudes() {
            self.unfile(&mut workplace, transcript.folder.agent);
        }
        workplace
    }

    /// A turn with no folder, or with one in its agent's own or in its workspace, belongs to no
    /// repository. Some agents keep worktrees in theirs, though.
    fn unfile(&self, workplace: &mut Workplace, agent: &dyn Agent) {
        let own = self.setup.home_of(agent);
        let is_nowhere = |folder: &String| {
            let below = Path::new(folder).strip_prefix(own).ok();
            let below = below.filter(|_| !self.setup.home.starts_with(own));
            folder.is_empty()
                || below.is_some_and(|it| {
                    !it.iter()
                        .any(|name| name == "worktrees" || name == "worktree")
                })
        };
        let folder = Path::new(&workplace.folder);
        if is_nowhere(&workplace.repository) && is_nowhere(&workplace.folder)
            || folder.is_absolute() && agent.has_workspace_at(folder)
        {
            workplace.visited.insert(workplace.repository.clone());
            workplace.visited.retain(|folder| !is_nowhere(folder));
            *workplace = Workplace {
                slug: unfiled_slug(agent.name()),
                visited: std::mem::take(&mut workplace.visited),
                accounts: workplace.accounts.take(),
                ..Workplace::default()
            };
        }
    }

    /// Without `~` and `..`. If the path is itself a symlink, it is where that leads.
    fn resolved(&self, written: &Path) -> PathBuf {
        let mut path = PathBuf::new();
        for part in expand_home(written, &self.setup.home).components() {
            if part == Component::ParentDir {
                path.pop();
            } else {
                path.push(part);
            }
        }
        if path.is_absolute() && path.is_symlink() {
            path = platform::real_path(&path).unwrap_or(path);
        }
        path
    }

    /// The folder of a project's notes that `path` lies in, or else its main checkout.
    fn project_around(&self, path: &Path) -> Option<String> {
        match project_folder_around(path.to_str()?) {
            Some((folder, _)) if self.real(Path::new(folder)).is_some() => Some(folder.into()),
            _ => self.main_checkout(path),
        }
    }

    /// `path`, or the folder that it lies in, if that is there. Outside the home folder, one that is
    /// reached through a symlink is the system's own, as `/tmp` is on macOS.
    fn plain_folder(&self, path: &Path) -> Option<String> {
        let mut nearest = path.ancestors().take(2);
        let (folder, real) = nearest.find_map(|it| Some((it, self.real(it)?)))?;
        let counts = real == folder || real.starts_with(self.real(&self.setup.home)?);
        counts.then(|| real.to_string_lossy().into())
    }

    /// It is found even if `path` itself is gone.
    fn main_checkout(&self, path: &Path) -> Option<String> {
        let nearest = path.ancestors().find_map(|folder| self.real(folder))?;
        let checkout = self.git.checkout_of(&nearest)?;
        // A home folder in git does not make one project of everything below it.
        if self
            .real(&self.setup.home)
            .is_some_and(|home| home.starts_with(&checkout.top))
        {
            return None;
        }
        checkout.main.to_str().map(str::to_owned)
    }

    /// `None` unless it is a folder of this system.
    fn real(&self, folder: &Path) -> Option<PathBuf> {
        if !folder.is_absolute() {
            return None;
        }
        self.real_folders.of(folder, Disk::UNWATCHED)
    }
}
