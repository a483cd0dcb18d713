//! Which notes a request is about, and which of them an agent may be given.

use std::path::PathBuf;

use foldhash::HashSet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::index::{Row, kind_hash};
use crate::note::Source;
use crate::sources::Layout;

/// A note must pass every part, and passes a part by matching any of its values.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Filter {
    pub kinds: Vec<String>,
    /// Names, ids and absolute paths.
    pub projects: Vec<String>,
    pub sources: Vec<Source>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// The folder in which the asking agent works. Other projects' private notes are hidden from it.
    pub agent_in: Option<PathBuf>,
}

/// A filter made ready for one layout.
pub struct Selection {
    kinds: Vec<u64>,
    sources: Vec<Source>,
    seconds: std::ops::RangeInclusive<i64>,
    places: Option<HashSet<u64>>,
    pub unknown_projects: Vec<String>,
}

impl Filter {
    /// Turns paths such as `.` into absolute ones, which mean the same to the daemon.
    pub fn anchor_projects(&mut self) {
        for project in self.projects.iter_mut().filter(|name| {
            matches!(name.as_str(), "." | "..")
                || name.contains('/') && !name.contains('@') && !name.starts_with('~')
        }) {
            *project = std::path::absolute(&project)
                .map_or_else(|_| project.clone(), |path| path.display().to_string());
        }
    }

    pub fn select(&self, layout: &Layout) -> Selection {
        let own = self
            .agent_in
            .as_ref()
            .map(|folder| layout.projects_at(folder));
        let visible = || {
            layout.places.iter().filter(|place| {
                !place.is_private || own.as_ref().is_none_or(|own| own.contains(&place.project))
            })
        };
        let mut wanted = HashSet::default();
        let mut unknown_projects = Vec::new();
        for name in &self.projects {
            let found = layout.projects_called(name);
            if !visible().any(|place| found.contains(&place.project)) {
                unknown_projects.push(name.clone());
            }
            wanted.extend(found);
        }
        let places = || {
            visible()
                .filter(|place| self.projects.is_empty() || wanted.contains(&place.project))
                .map(|place| place.id)
                .collect()
        };
        Selection {
            kinds: self
                .kinds
                .iter()
                .map(|kind| kind_hash(&kind.to_lowercase()))
                .collect(),
            sources: self.sources.clone(),
            seconds: self.since.map_or(i64::MIN, Timestamp::as_second)
                ..=self.until.map_or(i64::MAX, Timestamp::as_second),
            places: (own.is_some() || !self.projects.is_empty()).then(places),
            unknown_projects,
        }
    }
}

impl Selection {
    pub fn admits(&self, row: &Row) -> bool {
        row.is_note()
            && self.admits_place(row.place)
            && (self.kinds.is_empty() || self.kinds.contains(&row.kind))
            && (self.sources.is_empty() || self.sources.contains(&row.source))
            && self.seconds.contains(&row.modified)
    }

    pub fn admits_place(&self, place: u64) -> bool {
        self.places
            .as_ref()
            .is_none_or(|places| places.contains(&place))
    }

    pub fn admits_all_places(&self) -> bool {
        self.places.is_none()
    }

    /// Whether it picks among the notes of a place, and not only among places.
    pub fn picks_notes(&self) -> bool {
        !self.kinds.is_empty() || !self.sources.is_empty() || self.seconds != (i64::MIN..=i64::MAX)
    }
}
