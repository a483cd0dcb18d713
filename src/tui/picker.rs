//! The list from which a filter is chosen.

use std::collections::BTreeSet;

use ratatui::crossterm::event::KeyCode;

use whydex_core::catalog::Filter;
use whydex_core::inventory::ProjectInfo;
use whydex_text::fold;

#[derive(Clone, Copy)]
pub(super) enum Facet {
    Project,
    Type,
}

pub(super) struct Picker {
    pub facet: Facet,
    pub typed: String,
    pub selected: usize,
}

impl Picker {
    pub fn new(facet: Facet) -> Self {
        Self {
            facet,
            typed: String::new(),
            selected: 0,
        }
    }

    /// Each label with its value. While nothing is typed, the first one switches the filter off.
    pub fn choices<'a>(&self, projects: &'a [ProjectInfo]) -> Vec<(&'a str, Option<&'a String>)> {
        let projects = projects.iter();
        let mut all: BTreeSet<_> = match self.facet {
            Facet::Project => projects
                .map(|project| (&*project.project, Some(&project.project_id)))
                .collect(),
            Facet::Type => projects
                .flat_map(|project| project.types.keys())
                .filter(|kind| *kind != "untyped")
                .map(|kind| (&**kind, Some(kind)))
                .collect(),
        };
        all.retain(|(label, _)| fold(label).contains(&fold(&self.typed)));
        let off = self.typed.is_empty().then_some(("all", None));
        off.into_iter().chain(all).collect()
    }

    pub fn press(&mut self, key: KeyCode) {
        match key {
            KeyCode::Up => self.selected = self.selected.saturating_sub(1),
            KeyCode::Down => self.selected += 1,
            KeyCode::Char(letter) => {
                self.typed.push(letter);
                self.selected = 0;
            }
            KeyCode::Backspace => drop(self.typed.pop()),
            _ => {}
        }
    }

    /// Puts the selected choice into `filter`. Returns whether there was one.
    pub fn choose(&self, projects: &[ProjectInfo], filter: &mut Filter) -> bool {
        let choices = self.choices(projects);
        let Some((_, value)) = choices.get(self.selected).or(choices.last()) else {
            return false;
        };
        match self.facet {
            Facet::Project => filter.projects = Vec::from_iter(value.cloned()),
            Facet::Type => filter.kinds = Vec::from_iter(value.cloned()),
        }
        true
    }
}
