//! What is on the screen. No I/O.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::view::{Answer, Entry, Tab, View};
use whydex_core::catalog::Filter;
use whydex_core::inventory::ProjectInfo;
use whydex_core::tidy::{FileDiff, Plan};
use whydex_text::fold;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verb {
    Merge,
    Promote,
}

/// Notes to make one of, by path.
#[derive(Clone)]
pub(super) struct Combination {
    pub verb: Verb,
    pub chosen: String,
    pub others: Vec<String>,
}

/// A row of the list of filters. With no value, it switches the filter off.
pub(super) struct Choice {
    pub label: String,
    pub value: Option<String>,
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
        /// What the plan was made from, if its text can be edited.
        editable: Option<Combination>,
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
    /// The keys kept since the last change to a file. Undo takes these back first.
    pub just_kept: Vec<String>,
    /// The key of a row that is no longer kept, to be selected once it is listed again.
    pub returning: Option<String>,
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
            just_kept: Vec::new(),
            returning: None,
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
        self.generation += 1;
        self.is_loading = true;
    }

    pub fn change_view(&mut self) {
        self.reload();
        self.keeps_selection = false;
        self.select(0);
    }

    pub fn entry(&self) -> Option<&Entry> {
        self.entries.get(self.selected)
    }

    pub fn select(&mut self, row: usize) {
        self.selected = row.min(self.entries.len().saturating_sub(1));
        self.member = 0;
        self.scroll = 0;
    }

    /// Moves on at once, so that the next key acts on the next row and need not wait for the
    /// loader.
    pub fn dismiss_entry(&mut self) {
        self.entries.remove(self.selected);
        self.select(self.selected);
        self.reload();
    }

    pub fn show(&mut self, answer: Answer) {
        if let Some(projects) = answer.projects {
            self.projects = projects;
        }
        if answer.generation != self.generation {
            return;
        }
        let entries = match answer.entries {
            Ok(entries) => entries,
            Err(error) => {
                self.status = format!("{error:#}");
                Vec::new()
            }
        };
        // An outside edit must not slide another note under the key that forgets.
        let selected = self.entry().filter(|_| self.keeps_selection);
        let new_row = (0..entries.len())
            .filter(|&row| selected.is_some_and(|entry| entry.is_same(&entries[row])))
            .min_by_key(|row| row.abs_diff(self.selected));
        let returning = self.returning.take();
        let returned =
            returning.and_then(|key| entries.iter().position(|entry| entry.key() == Some(&key)));
        self.entries = entries;
        self.is_loading = false;
        self.keeps_selection = true;
        match (returned, new_row) {
            (Some(row), _) => self.select(row),
            (None, Some(row)) => self.selected = row,
            (None, None) => self.select(self.selected),
        }
    }

    /// The first choice, when nothing is typed, is no filter.
    pub fn choices(&self, facet: Facet, typed: &str) -> Vec<Choice> {
        let projects = self.projects.iter();
        let all: BTreeSet<(&String, &String)> = match facet {
            Facet::Project => projects
                .map(|project| (&project.project, &project.project_id))
                .collect(),
            Facet::Type => projects
                .flat_map(|project| project.types.keys())
                .filter(|kind| *kind != "untyped")
                .map(|kind| (kind, kind))
                .collect(),
        };
        let mut choices = Vec::new();
        if typed.is_empty() {
            choices.push(Choice {
                label: "all".into(),
                value: None,
            });
        }
        for (label, value) in all {
            if fold(label).contains(&fold(typed)) {
                choices.push(Choice {
                    label: label.clone(),
                    value: Some(value.clone()),
                });
            }
        }
        choices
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
