//! What the screen asks the loader for, and what it gets.

use std::path::Path;

use anyhow::Result;

use whydex_core::audit::Finding;
use whydex_core::catalog::{Filter, NoteInfo};
use whydex_core::dupes::Group;
use whydex_core::inventory::ProjectInfo;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tab {
    Notes,
    Duplicates,
    Audit,
}

impl Tab {
    pub const ALL: [Self; 3] = [Self::Notes, Self::Duplicates, Self::Audit];

    pub fn name(self) -> &'static str {
        match self {
            Self::Notes => "Notes",
            Self::Duplicates => "Duplicates",
            Self::Audit => "Audit",
        }
    }

    pub fn next(self) -> Self {
        match self {
            Self::Notes => Self::Duplicates,
            Self::Duplicates => Self::Audit,
            Self::Audit => Self::Notes,
        }
    }

    pub fn previous(self) -> Self {
        self.next().next()
    }
}

#[derive(Clone)]
pub(super) struct View {
    pub generation: u64,
    pub tab: Tab,
    pub query: String,
    pub filter: Filter,
}

pub(super) struct Answer {
    pub generation: u64,
    pub entries: Result<Vec<Entry>>,
    /// `None` if they are as they were.
    pub projects: Option<Vec<ProjectInfo>>,
}

pub(super) enum Entry {
    /// With the words to mark in it.
    Note {
        note: NoteInfo,
        words: String,
    },
    Group(Group),
    Finding(Box<Finding>),
}

impl Entry {
    /// Whether both are about the same note, group or finding.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Group(ours), Self::Group(theirs)) => ours.key == theirs.key,
            (Self::Finding(ours), Self::Finding(theirs)) => ours.key == theirs.key,
            (Self::Note { note: ours, .. }, Self::Note { note: theirs, .. }) => {
                ours.id == theirs.id
            }
            _ => self.location(0).0 == other.location(0).0,
        }
    }

    /// What `keep` calls it. A note has no key.
    pub fn key(&self) -> Option<&String> {
        match self {
            Self::Note { .. } => None,
            Self::Group(group) => Some(&group.key),
            Self::Finding(finding) => Some(&finding.key),
        }
    }

    /// The file and line that it is about. A group is about its `member`.
    pub fn location(&self, member: usize) -> (&Path, u32) {
        match self {
            Self::Note { note, .. } => (&note.path, note.line),
            Self::Group(group) => {
                let note = &group.notes[member.min(group.notes.len() - 1)].note;
                (&note.path, note.line)
            }
            Self::Finding(finding) => (&finding.path, finding.line),
        }
    }
}
