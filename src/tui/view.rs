//! What the screen asks the loader for, and what it gets.

use std::path::Path;

use anyhow::Result;

use whydex_core::audit::Finding;
use whydex_core::catalog::{DocumentInfo, Filter};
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
        Self::ALL[(self as usize + 1) % Self::ALL.len()]
    }

    pub fn previous(self) -> Self {
        self.next().next()
    }
}

#[derive(Clone)]
pub(super) struct View {
    /// Counts what has been asked for, so that a late answer is known to be late.
    pub generation: u64,
    pub tab: Tab,
    pub query: String,
    pub filter: Filter,
}

pub(super) struct LoadedView {
    pub generation: u64,
    pub rows: Result<Vec<BrowserRow>>,
    /// `None` if they are as they were.
    pub projects: Option<Vec<ProjectInfo>>,
}

pub(super) enum BrowserRow {
    /// With the words to mark in it.
    Note {
        note: Box<DocumentInfo>,
        words: String,
    },
    Group(Group),
    Finding(Box<Finding>),
}

impl BrowserRow {
    /// A note's id, or what `keep` calls a group or a finding.
    pub fn key(&self) -> &str {
        match self {
            Self::Note { note, .. } => &note.id,
            Self::Group(group) => &group.key,
            Self::Finding(finding) => &finding.key,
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
