//! What is on the screen.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::loader::show_turn;
use super::overlay::Overlay;
use super::view::{BrowserRow, LoadedView, Tab, View};
use crate::daemon::DaemonClient;
use whydex_core::catalog::{DocumentInfo, Filter};
use whydex_core::inventory::{ProjectInfo, Shown};

pub(super) struct App {
    pub client: Arc<DaemonClient>,
    pub view: View,
    pub rows: Vec<BrowserRow>,
    pub selected: usize,
    /// Which note of the selected group.
    pub member: usize,
    /// Another turn of the selected turn's session, which is shown in its place.
    stepped_to: Option<DocumentInfo>,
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
    pub is_loading: bool,
    pub is_quitting: bool,
    pub has_color: bool,
    pub projects: Vec<ProjectInfo>,
    /// Whether the rows are of this view, so that the selected one should stay selected.
    keeps_selection: bool,
}

impl App {
    pub fn new(client: Arc<DaemonClient>, query: String, filter: Filter, has_color: bool) -> Self {
        Self {
            client,
            view: View {
                generation: 0,
                tab: Tab::Notes,
                query,
                filter,
            },
            rows: Vec::new(),
            selected: 0,
            member: 0,
            stepped_to: None,
            first_row: 0,
            scroll: 0,
            overlay: None,
            status: String::new(),
            just_kept: Vec::new(),
            returning: None,
            is_loading: true,
            is_quitting: false,
            has_color,
            projects: Vec::new(),
            keeps_selection: false,
        }
    }

    /// Asks for the same view again, since its files may have changed.
    pub fn reload(&mut self) {
        self.view.generation += 1;
        self.is_loading = true;
    }

    pub fn change_view(&mut self) {
        self.reload();
        self.keeps_selection = false;
        self.select(0);
    }

    pub fn row(&self) -> Option<&BrowserRow> {
        self.rows.get(self.selected)
    }

    pub fn select(&mut self, row: usize) {
        self.selected = row.min(self.rows.len().saturating_sub(1));
        self.member = 0;
        self.stepped_to = None;
        self.scroll = 0;
    }

    /// The turn in the preview, if a turn is selected.
    pub fn turn(&self) -> Option<&DocumentInfo> {
        match self.row()? {
            BrowserRow::Note { note, .. } if note.turn.is_some() => {
                Some(self.stepped_to.as_ref().unwrap_or(note))
            }
            _ => None,
        }
    }

    /// Shows a neighbour of the turn in the preview, if it has one on that side.
    pub fn step(&mut self, neighbour: fn(Shown) -> Option<String>) -> Result<()> {
        let show = |id: &str| show_turn(&self.client, id)?.context("That turn is gone.");
        if let Some(turn) = self.turn()
            && let Some(id) = neighbour(show(&turn.id)?)
        {
            self.stepped_to = Some(show(&id)?.note);
            self.scroll = 0;
        }
        Ok(())
    }

    pub fn show(&mut self, loaded: LoadedView) {
        if let Some(projects) = loaded.projects {
            self.projects = projects;
        }
        if loaded.generation != self.view.generation {
            return;
        }
        let rows = loaded.rows.unwrap_or_else(|error| {
            self.status = format!("{error:#}");
            Vec::new()
        });
        let find = |key: &str| {
            let with_key = (0..rows.len()).filter(|&at| rows[at].key() == key);
            with_key.min_by_key(|at| at.abs_diff(self.selected))
        };
        let returned = self.returning.take().and_then(|key| find(&key));
        // An outside edit must not slide another note under the key that forgets.
        let new_row = match self.row() {
            Some(selected) if self.keeps_selection => find(selected.key()),
            _ => None,
        };
        self.rows = rows;
        self.is_loading = false;
        self.keeps_selection = true;
        match (returned, new_row) {
            (Some(row), _) => self.select(row),
            (None, Some(row)) => self.selected = row,
            (None, None) => self.select(self.selected),
        }
    }

    /// The filters in force, in words.
    pub fn filters(&self) -> String {
        let project = |id: &String| {
            let known = self.projects.iter().find(|it| it.project_id == *id);
            format!("project:{}", known.map_or(id, |it| &it.project))
        };
        let filter = &self.view.filter;
        let kinds = filter.kinds.iter().map(|kind| format!("type:{kind}"));
        Vec::from_iter(filter.projects.iter().map(project).chain(kinds)).join(" ")
    }
}
