//! A folder of notes or one instruction file, and what is passed over on the way to them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::read::is_index_file;
use crate::config::settings::SwitchedOff;
use crate::repositories::git::Worktree;
use whydex_text::note::Source;

pub(crate) const OUT_OF_BOUNDS: &str =
    "a repository points here, outside itself; `allow_folders` in config.toml can permit that";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PlaceRole {
    /// `projects/<slug>/memory`
    #[default]
    Memory,
    Agent,
    Instructions,
    /// A folder that `autoMemoryDirectory` names.
    ConfiguredMemory,
    /// `<config>/memory`, or a folder that a relative setting names. Claude Code reads neither.
    StrayMemory,
    /// A workplace, whose turns are in the archive. It is never walked.
    Conversations,
    /// A repository's decision records.
    Records,
    /// A repository's history. Its path is the checkout, and its real path is git's `HEAD`.
    Commits,
    /// The notes of a project that have become user rules. It is in the data folder.
    Promoted,
    /// The notes of an agent other than Claude Code. Its rules for them are not known, so they are
    /// neither audited nor changed.
    OtherMemory,
    /// Copies of another machine's notes, in the data folder. Only a sync changes them.
    Mirrored,
}

#[derive(Debug, Default)]
pub struct Place {
    pub id: u64,
    pub path: PathBuf,
    pub real: PathBuf,
    pub is_file: bool,
    pub role: PlaceRole,
    pub project: usize,
    /// An agent is given it only while it works in all of these projects.
    pub private_to: Vec<usize>,
    /// The instruction file whose `@path` brings this one in.
    pub imported_by: Option<PathBuf>,
    /// The sub-folder or worktree that has this place, if the repository as a whole does not.
    pub launched_in: Option<PathBuf>,
    /// For instructions other than the user's: the folder at and below which they apply.
    pub instructs: Option<PathBuf>,
    /// Whether every agent below that folder is given it, as Claude Code loads it for them anyway.
    pub is_inherited: bool,
    /// The agent in whose own folder it is, unless that is Claude Code.
    pub agent: Option<&'static str>,
    /// The colleague whose text it holds.
    pub author: Option<String>,
    /// The name of the machine that has its notes, if that is another.
    pub machine: Option<String>,
    /// That of all its files, where their place on this machine does not tell it.
    pub(crate) source: Option<Source>,
    /// The paths below it that are not read.
    pub(crate) left_out: &'static [&'static str],
    /// Whether a symlink leads to it from a Claude Code folder, into its project's repository.
    pub(crate) is_linked_into_repository: bool,
    /// Whether it lies in a root that may be any folder, and so may be in another project's.
    pub(crate) is_guarded: bool,
    /// For a place that a repository controls: where its symlinks may lead.
    pub(crate) bounds: Option<Arc<Bounds>>,
    /// For a worktree's folder: the same one in the main checkout, whose files git may have copied.
    pub(crate) original: Option<PathBuf>,
    pub(crate) switched_off: Option<Arc<SwitchedOff>>,
    /// For a history: the linked worktrees whose commits are read too.
    pub(crate) worktrees: Vec<Worktree>,
}

/// Whoever wrote a repository chose its settings, imports and symlinks, which could lead anywhere.
#[derive(Debug, Hash)]
pub(crate) struct Bounds {
    /// The repository's checkouts.
    pub own: Vec<PathBuf>,
    /// The Claude Code folder, and the folders that config.toml allows.
    pub allowed: Vec<PathBuf>,
}

impl Bounds {
    pub fn is_own(&self, real: &Path) -> bool {
        self.own.iter().any(|folder| real.starts_with(folder))
    }

    /// Outside the repository only Markdown is in reach, and no transcript or credentials file.
    pub fn allow(&self, real: &Path, is_file: bool) -> bool {
        let allowed = self.allowed.iter().find(|folder| real.starts_with(folder));
        match allowed {
            None => self.is_own(real),
            Some(_) if !is_file || is_markdown(real.as_os_str()) => true,
            Some(folder) => self.is_own(real) && !self.is_own(folder),
        }
    }
}

impl Place {
    pub(crate) fn new(path: PathBuf, real: PathBuf, role: PlaceRole) -> Self {
        let hash = |path: &Path, seed| xxh3_64_with_seed(path.as_os_str().as_encoded_bytes(), seed);
        Self {
            id: hash(&real, hash(&path, role as u64)),
            path,
            real,
            role,
            ..Self::default()
        }
    }

    pub fn is_private(&self) -> bool {
        !self.private_to.is_empty()
    }

    /// Whether Claude Code syncs a file of this place to all collaborators.
    pub fn is_team_memory(&self, file: &Path) -> bool {
        let below = file.strip_prefix(&self.path).unwrap_or(file);
        let first = below.parent().and_then(|folder| folder.iter().next());
        matches!(self.role, PlaceRole::Memory | PlaceRole::ConfiguredMemory)
            && first.is_some_and(|name| name.eq_ignore_ascii_case("team"))
    }

    pub fn source_of(&self, file: &Path) -> Source {
        match self.role {
            PlaceRole::Instructions => Source::Instructions,
            PlaceRole::Conversations => Source::Conversation,
            PlaceRole::Records => Source::Adr,
            PlaceRole::Commits => Source::Commit,
            PlaceRole::Promoted => Source::Promoted,
            PlaceRole::Mirrored => self.source.unwrap_or(Source::Memory),
            _ if is_index_file(file) => Source::MemoryIndex,
            PlaceRole::Agent => Source::Agent,
            PlaceRole::Memory
            | PlaceRole::ConfiguredMemory
            | PlaceRole::StrayMemory
            | PlaceRole::OtherMemory => Source::Memory,
        }
    }

    /// Whether it is a folder of notes that an agent saves, which the audit checks as one.
    pub fn is_memory(&self) -> bool {
        use PlaceRole::{Agent, ConfiguredMemory, Memory, StrayMemory};
        matches!(self.role, Memory | Agent | ConfiguredMemory | StrayMemory)
    }

    pub(crate) fn leaves_out(&self, path: &Path) -> bool {
        (self.left_out.iter()).any(|below| path.starts_with(self.path.join(below)))
    }

    /// Cursor's rules are Markdown under an ending of their own.
    pub(crate) fn reads_file_named(&self, name: &OsStr) -> bool {
        is_markdown(name)
            || name.as_encoded_bytes().ends_with(b".mdc") && self.path.ends_with(".cursor/rules")
    }

    pub(crate) fn may_lead_to(&self, real: &Path, is_file: bool) -> bool {
        self.bounds
            .as_ref()
            .is_none_or(|bounds| bounds.allow(real, is_file))
    }

    /// Whether `claudeMdExcludes` keeps Claude Code from loading one of its files.
    pub(crate) fn settings_exclude(&self, file: &Path) -> bool {
        self.switched_off
            .as_ref()
            .is_some_and(|switched_off| switched_off.covers(file))
    }

    /// False for a place outside a repository that only a setting or a link in that repository leads to.
    pub(crate) fn is_owned_outright(&self) -> bool {
        let is_inside = |bounds: &Arc<Bounds>| bounds.is_own(&self.real);
        self.bounds.as_ref().is_none_or(is_inside)
    }
}

pub(crate) fn is_markdown(name: &OsStr) -> bool {
    name.as_encoded_bytes()
        .last_chunk::<3>()
        .is_some_and(|ending| ending.eq_ignore_ascii_case(b".md"))
}

/// A file or folder that is not indexed, though it looks as if it should be.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
    /// Whether the cause can pass with no change to the file.
    #[serde(skip)]
    pub is_transient: bool,
}

impl Skipped {
    pub fn new(path: impl AsRef<Path>, reason: impl ToString) -> Self {
        Self {
            path: path.as_ref().display().to_string(),
            reason: reason.to_string(),
            is_transient: false,
        }
    }

    pub fn of_error(path: impl AsRef<Path>, error: &std::io::Error) -> Self {
        Self {
            is_transient: crate::platform::is_transient(error),
            ..Self::new(path, error)
        }
    }
}
