//! One entry of a user's log. A later entry with the same id takes the place of an earlier one.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::agents::Session;
use crate::archive::{Record, title_tombstone, tombstone};
use crate::{Identity, NoteText};
use whydex_text::note::Source;
use whydex_text::{MASKER_VERSION, sha256};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Those that its text may tell of, of which the first names it. A colleague sees it only while
    /// all are shared. A tombstone, a mark and a removal have none.
    pub projects: Vec<SyncedProject>,
    /// The version of the masker that its text has been through.
    pub masker: u32,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Content {
    Turn(Box<Record>),
    Session(Session),
    Note(SyncedNote),
    /// A tombstone of the archive. It is also the id of what it erases, which never comes back.
    Forgotten(String),
    Mark(SyncedMark),
    /// The id of a note, a turn or a session that the server is no longer to hold. It names nothing,
    /// and the entry may come back. Other machines remove such a note, and keep such a turn.
    Removed(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SyncedProject {
    /// A hash that is the same on each machine of one user. It is what a share names.
    pub key: String,
    pub name: String,
    pub identity: Option<Identity>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SyncedNote {
    /// The id of the machine that has the file.
    pub machine: String,
    pub machine_name: String,
    /// Its folder of notes on that machine, with `~` for the home folder.
    pub folder: String,
    /// Below that folder, with forward slashes.
    pub path: String,
    pub source: Source,
    /// The agent in whose own folder it is, unless that is Claude Code.
    pub agent: Option<String>,
    /// That of the file.
    pub modified: Timestamp,
    /// The whole file, masked. `None` once it has been removed.
    pub text: Option<String>,
}

/// One machine's word that a project is private or excluded. The server holds nothing of a project
/// while any of its owner's machines says so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SyncedMark {
    pub machine: String,
    /// That of the project, whose name is not sent.
    pub key: String,
    pub identity: Option<Identity>,
    pub is_lifted: bool,
}

impl Entry {
    pub const MAX_PROJECTS: usize = 256;
    /// That of a key or a name.
    pub const MAX_NAME_BYTES: usize = 1024;

    /// The text of `content` has been masked by this release.
    pub fn new(projects: Vec<SyncedProject>, content: Content) -> Self {
        Self {
            projects,
            masker: MASKER_VERSION,
            content,
        }
    }

    /// A server refuses the whole request for one entry that is not.
    pub fn is_within_limits(&self) -> bool {
        let is_name =
            |it: &&String| (1..=Self::MAX_NAME_BYTES).contains(&it.len()) && !it.contains('\0');
        let mut names = Vec::from_iter(self.projects.iter().map(|it| &it.name));
        if let Content::Turn(record) = &self.content {
            names.extend([&record.turn.key, &record.turn.agent]);
        }
        self.projects.len() <= Self::MAX_PROJECTS && names.iter().all(is_name)
    }

    pub fn id(&self) -> String {
        let hashed = |kind: &str, parts: &[&str]| format!("{kind}:{}", sha256(&parts.join("\0")));
        match &self.content {
            Content::Turn(record) => tombstone(&record.turn.key),
            Content::Session(session) => title_tombstone(&session.id),
            Content::Forgotten(id) | Content::Removed(id) => id.clone(),
            Content::Note(note) => hashed("note", &[&note.machine, &note.folder, &note.path]),
            Content::Mark(mark) => hashed("mark", &[&mark.machine, &mark.key]),
        }
    }
}

impl SyncedProject {
    /// Tells it from every other project on the server.
    pub fn id(&self, author: &str) -> String {
        format!("{}@{author}-{:.6}", self.name, self.key)
    }

    pub fn may_be(&self, repository: &Identity) -> bool {
        (self.identity.as_ref()).is_some_and(|own| own.may_be_same(repository))
    }
}

impl SyncedMark {
    pub fn covers(&self, project: &SyncedProject) -> bool {
        !self.is_lifted && self.is_about(project)
    }

    pub fn is_about(&self, project: &SyncedProject) -> bool {
        self.key == project.key || self.identity.as_ref().is_some_and(|it| project.may_be(it))
    }
}

impl SyncedNote {
    /// The `machine` of a note that was written on the server.
    pub const REMEMBERED: &str = "remembered";

    /// No note may pass for a turn, a commit or a decision record.
    pub(super) fn kept_source(&self) -> Source {
        match self.source.has_files() && !self.source.is_team_writing() {
            true => self.source,
            false => Source::Memory,
        }
    }

    /// As `scp` would name its folder. It is never a path of this machine.
    pub(super) fn folder_address(&self, author: &str) -> String {
        format!("{author}@{}:{}", self.machine_name, self.folder)
    }

    /// It stands for the note's path wherever the file itself is not.
    pub fn address(&self, author: &str) -> String {
        format!("{}/{}", self.folder_address(author), self.path)
    }

    pub fn file_name(&self) -> &Path {
        Path::new(self.path.rsplit('/').next().unwrap_or_default())
    }

    /// As if it had been read from the disk.
    pub fn read(&self) -> Option<NoteText> {
        let text = self.text.clone()?;
        Some(NoteText {
            content: xxh3_64(text.as_bytes()) | 1,
            mtime: self.modified,
            inode: 0,
            text,
        })
    }
}
