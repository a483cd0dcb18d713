//! What is on the screen. No I/O.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::loader::{Loaded, View};
use crate::audit::Finding;
use crate::catalog::{Filter, NoteInfo};
use crate::dupes::Group;
use crate::inventory::ProjectInfo;
use crate::text::fold;
use crate::tidy::{FileDiff, Plan};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tab {
    Notes,
    Duplicates,
    Audit,
}

impl Tab {
    pub const ALL: [(Self, &str); 3] = [
        (Self::Notes, "Notes"),
        (Self::Duplicates, "Duplicates"),
        (Self::Audit, "Audit"),
    ];
}

pub(super) enum Entry {
    /// With the words to mark in it.
    Note {
        note: NoteInfo,
        words: String,
    },
    Group(Group),
    Finding(Finding),
}

impl Entry {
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Facet {
    Project,
    Type,
}

pub(super) enum Overlay {
    Help,
    Pick {
        facet: Facet,
        typed: String,
        selected: usize,
    },
    Confirm {
        plan: Plan,
        diffs: Vec<FileDiff>,
        scroll: usize,
    },
}

pub(super) struct App {
    pub tab: Tab,
    pub query: String,
    pub filter: Filter,
    pub entries: Vec<Entry>,
    pub selected: usize,
    /// Which note of the selected group.
    pub member: usize,
    /// How far the list is scrolled.
    pub first_row: usize,
    /// Lines of the preview, from where it opens.
    pub scroll: isize,
    pub overlay: Option<Overlay>,
    pub status: String,
    /// Counts what has been asked for, so that a late answer is known to be late.
    pub generation: u64,
    pub is_loading: bool,
    pub home: PathBuf,
    pub has_color: bool,
    projects: Vec<ProjectInfo>,
    keeps_selection: bool,
}

impl App {
    pub fn new(query: String, filter: Filter, home: PathBuf, has_color: bool) -> Self {
        Self {
            tab: Tab::Notes,
            query,
            filter,
            entries: Vec::new(),
            selected: 0,
            member: 0,
            first_row: 0,
            scroll: 0,
            overlay: None,
            status: String::new(),
            generation: 0,
            is_loading: true,
            home,
            has_color,
            projects: Vec::new(),
            keeps_selection: false,
        }
    }

    pub fn view(&self) -> View {
        View {
            generation: self.generation,
            tab: self.tab,
            query: self.query.clone(),
            filter: self.filter.clone(),
        }
    }

    /// The same view, of files that may have changed.
    pub fn reload(&mut self) {
        (self.generation, self.is_loading) = (self.generation + 1, true);
    }

    pub fn change_view(&mut self) {
        self.reload();
        self.keeps_selection = false;
        self.select(0);
    }

    pub fn select(&mut self, row: usize) {
        (self.selected, self.member, self.scroll) =
            (row.min(self.entries.len().saturating_sub(1)), 0, 0);
    }

    pub fn show(&mut self, loaded: Loaded) {
        self.projects = loaded
            .projects
            .unwrap_or_else(|| std::mem::take(&mut self.projects));
        if loaded.generation != self.generation {
            return;
        }
        let entries = loaded.entries.unwrap_or_else(|error| {
            self.status = format!("{error:#}");
            Vec::new()
        });
        // An outside edit must not slide another note under the key that forgets.
        let was = self
            .entries
            .get(self.selected)
            .filter(|_| self.keeps_selection)
            .map(|entry| entry.location(0));
        let is_same = |at: &usize| was.is_some_and(|(path, _)| entries[*at].location(0).0 == path);
        let still = (0..entries.len())
            .filter(is_same)
            .min_by_key(|at| at.abs_diff(self.selected));
        (self.entries, self.is_loading, self.keeps_selection) = (entries, false, true);
        match still {
            Some(row) => self.selected = row,
            None => self.select(self.selected),
        }
    }

    /// Each label with its filter value. The first choice, when nothing is typed, is no filter.
    pub fn choices(&self, facet: Facet, typed: &str) -> Vec<(String, Option<String>)> {
        let all: BTreeSet<(&String, &String)> = match facet {
            Facet::Project => self
                .projects
                .iter()
                .map(|project| (&project.project, &project.project_id))
                .collect(),
            Facet::Type => self
                .projects
                .iter()
                .flat_map(|project| project.types.keys())
                .filter(|kind| *kind != "untyped")
                .map(|kind| (kind, kind))
                .collect(),
        };
        let fitting = all
            .into_iter()
            .filter(|(label, _)| fold(label).contains(&fold(typed)));
        let any = typed.is_empty().then(|| ("all".to_owned(), None));
        any.into_iter()
            .chain(fitting.map(|(label, value)| (label.clone(), Some(value.clone()))))
            .collect()
    }

    /// The filters in force, in words.
    pub fn filters(&self) -> String {
        let name = |id: &'_ String| {
            self.projects
                .iter()
                .find(|project| project.project_id == *id)
                .map_or(id.clone(), |project| project.project.clone())
        };
        let projects = self
            .filter
            .projects
            .iter()
            .map(|id| format!("project:{}", name(id)));
        projects
            .chain(self.filter.kinds.iter().map(|kind| format!("type:{kind}")))
            .collect::<Vec<_>>()
            .join(" ")
    }
}
