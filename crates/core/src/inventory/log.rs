//! The latest sessions. The index says which turns are the latest, and only their sessions are read.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::Path;

use anyhow::Result;
use foldhash::HashSet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::session::SessionInfo;
use crate::catalog::{Catalog, Selection};
use crate::index::{Doc, turn_stamp};
use whydex_sources::{RepositoryFile, Workplace, path_in_project};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Log {
    pub sessions: Vec<Logged>,
    pub has_more: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Logged {
    #[serde(flatten)]
    pub session: SessionInfo,
    /// The time of its latest turn that passes the filters, by which it is listed.
    pub active: Timestamp,
}

impl Log {
    /// The latest of both.
    pub fn joined(mut self, other: Self, limit: usize) -> Self {
        self.sessions.extend(other.sessions);
        self.sessions.sort_by_key(|it| Reverse(it.active));
        self.has_more |= other.has_more || self.sessions.len() > limit;
        self.sessions.truncate(limit);
        self
    }
}

/// A session is listed if any of its turns is selected and edited the file.
pub struct LogOptions<'a> {
    pub selection: &'a Selection,
    pub visible: &'a Selection,
    pub names_projects: bool,
    pub file: Option<&'a Path>,
    /// The asker's working folder.
    pub folder: &'a Path,
    pub limit: usize,
}

impl LogOptions<'_> {
    pub fn of(&self, catalog: Option<&Catalog>) -> Result<Log> {
        let mut log = Log::default();
        let Some((catalog, archive)) = catalog.and_then(|it| Some((it, it.archive()?))) else {
            return Ok(log);
        };
        let editing = self.file.map(|it| self.editing(it, catalog)).transpose()?;
        let mut latest: BinaryHeap<(i64, Doc)> = (catalog.snapshot.rows())
            .filter(|(_, row)| self.selection.admits(row))
            .filter(|(_, row)| editing.as_ref().is_none_or(|it| it.contains(&row.stamp)))
            .map(|(doc, row)| (row.modified, doc))
            .collect();
        let (mut listed, mut covered) = (HashSet::default(), HashSet::default());
        while let Some((second, doc)) = latest.pop() {
            let row = catalog.snapshot.row(doc);
            if covered.contains(&row.stamp) {
                continue;
            }
            let ids = archive.sessions_holding(&catalog.snapshot.path(doc)?)?;
            for id in ids.into_iter().filter(|id| listed.insert(id.clone())) {
                if log.sessions.len() == self.limit {
                    log.has_more = true;
                    return Ok(log);
                }
                let Some(seen) = catalog.session(&id, self.visible)? else {
                    continue;
                };
                // A turn that a fork repeats may be that fork's latest, and must come up again.
                let own = archive.keys_only_in(&id)?;
                covered.extend(own.iter().map(|key| turn_stamp(key)));
                let active = Timestamp::from_second(second)?;
                let session = SessionInfo::of(&seen, catalog, self.visible, self.selection);
                log.sessions
                    .extend(session.map(|session| Logged { session, active }));
            }
        }
        Ok(log)
    }

    /// The stamps of the turns that edited the file or folder. A relative path is taken from the working
    /// folder, or else as the log prints it, from the top of any project.
    fn editing(&self, path: &Path, catalog: &Catalog) -> Result<HashSet<u64>> {
        let stamps = |name: &str, is_it: &dyn Fn(&str, &Workplace) -> bool| {
            let is_shown = |it: &str| self.visible.access.shows(Path::new(it), &catalog.layout);
            let mut stamps = HashSet::default();
            let docs = catalog
                .snapshot
                .turns_that_may_have_edited(name)?
                .into_iter();
            let selected = docs.filter(|&doc| self.selection.admits(catalog.snapshot.row(doc)));
            for turn in selected.filter_map(|doc| catalog.outline(doc)) {
                if let Some(workplace) = catalog.layout.workplaces.get(&turn.workplace)
                    && (turn.work.files.keys()).any(|it| is_it(it, workplace) && is_shown(it))
                {
                    stamps.insert(turn_stamp(&turn.key));
                }
            }
            anyhow::Ok(stamps)
        };
        if !catalog.layout.is_extract {
            let here = RepositoryFile::at(&self.folder.join(path));
            // Another clone or machine has the same file under another path.
            let (layout, folder) = (&catalog.layout, self.folder.join(path));
            let checkouts = layout.projects_called(&folder.to_string_lossy(), |_| true);
            let is_in_a_checkout = |edited: &str, workplace: &Workplace| {
                let place = layout.turn_place(workplace.id());
                let both = path_in_project(edited, workplace).zip(here.below_the_top());
                place.is_some_and(|it| checkouts.contains(&it.project))
                    && both.is_some_and(|(edited, own)| {
                        Path::new(&edited.replace('\\', "/")).starts_with(own)
                    })
            };
            let found = stamps(here.name(), &|edited, workplace| {
                here.covers(Path::new(edited), workplace) || is_in_a_checkout(edited, workplace)
            })?;
            let is_meant_here =
                path.is_absolute() || here.exists_in_a_repository() && !self.names_projects;
            if is_meant_here || !found.is_empty() {
                return Ok(found);
            }
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        stamps(&name, &|edited, workplace| {
            path_in_project(edited, workplace).is_some_and(|it| Path::new(it).starts_with(path))
        })
    }
}
