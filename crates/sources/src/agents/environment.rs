//! Where an agent keeps its files, and what it may ask in order to say so.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::config::setup::{absolute, expand_home};
use crate::discovery::disk::Disk;

#[derive(Clone, Debug, Default)]
pub struct AgentFolders {
    /// Holds its settings and the user's instructions. It is there if the agent has ever run.
    pub home: PathBuf,
    /// [`Agent::transcripts`](super::Agent::transcripts) is asked about each. They need not exist.
    pub transcripts: Vec<PathBuf>,
}

impl AgentFolders {
    pub(crate) fn exist(&self, disk: Disk<'_>) -> bool {
        let mut apart = self
            .transcripts
            .iter()
            .filter(|it| !it.starts_with(&self.home));
        disk.exists(&self.home) || apart.any(|it| disk.exists(it))
    }

    /// Names whose turns a folder of transcripts holds. The name survives a new home folder.
    pub(crate) fn account_of(&self, agent: &str, transcripts: &Path, users_home: &Path) -> String {
        let folder = if transcripts.starts_with(&self.home) {
            &self.home
        } else {
            transcripts
        };
        let below = folder
            .strip_prefix(users_home)
            .map(|it| Path::new("~").join(it));
        format!("{agent}:{}", below.as_deref().unwrap_or(folder).display())
    }
}

/// Notes that an agent keeps. They are Markdown files.
pub struct AgentMemory {
    /// A folder, or one file.
    pub path: PathBuf,
    pub about: MemoryScope,
    /// Paths below it that hold no notes of its own, such as copies of another agent's.
    pub left_out: &'static [&'static str],
}

/// What an agent's notes are about.
pub enum MemoryScope {
    /// Any project, so they belong to no repository.
    Global,
    Folder(PathBuf),
    /// The folder with this slug, which is made as Claude Code's are.
    Slug(String),
    /// One project, but nothing says which.
    Unknown,
}

impl MemoryScope {
    pub(super) fn of_folder(folder: Option<impl Into<PathBuf>>) -> Self {
        folder.map_or(Self::Unknown, |it| Self::Folder(it.into()))
    }
}

/// The user's folders and variables. It never touches the disk, since every command makes one.
pub struct Environment<'a> {
    pub home: &'a Path,
    config_home: &'a Path,
    /// Those that were asked for and are set. Another whydex process is given the same.
    pub(crate) variables: BTreeMap<&'static str, PathBuf>,
}

impl<'a> Environment<'a> {
    pub(crate) fn new(home: &'a Path, config_home: &'a Path) -> Self {
        Self {
            home,
            config_home,
            variables: BTreeMap::new(),
        }
    }

    /// The path in a variable, made absolute.
    pub fn path(&mut self, variable: &'static str) -> Option<PathBuf> {
        self.path_from(variable, Path::new(""))
    }

    /// The same for a variable whose relative path is found from `folder`.
    pub fn path_from(&mut self, variable: &'static str, folder: &Path) -> Option<PathBuf> {
        let value = std::env::var_os(variable).filter(|it| !it.is_empty())?;
        let path = folder.join(expand_home(Path::new(&value), self.home));
        let path = absolute(&path).unwrap_or(path);
        self.variables.insert(variable, path.clone());
        Some(path)
    }

    /// The path in a variable, or else `usual` below the home folder.
    pub fn path_or(&mut self, variable: &'static str, usual: &str) -> PathBuf {
        let usual = usual
            .split('/')
            .fold(self.home.to_owned(), |all, it| all.join(it));
        self.path(variable).unwrap_or(usual)
    }

    /// Where this system keeps the `User` folder of VS Code, or of an editor that is built on it.
    pub fn editor(&self, name: &str) -> PathBuf {
        self.config_home.join(name).join("User")
    }
}
