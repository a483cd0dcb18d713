//! The latest sessions. The index says which turns are the latest, and only their sessions are read.

use std::collections::BinaryHeap;
use std::path::Path;

use anyhow::Result;
use foldhash::HashSet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::session::SessionInfo;
use crate::catalog::{Catalog, Selection};
use crate::index::{Doc, turn_stamp};
use whydex_sources::RepositoryFile;
use whydex_sources::archive::Archive;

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

/// A session is listed if any of its turns is selected and edited the file, and is described whole.
pub struct LogOptions<'a> {
    pub selection: &'a Selection,
    pub visible: &'a Selection,
    pub file: Option<&'a Path>,
    pub limit: usize,
}

impl LogOptions<'_> {
    pub fn of(&self, catalog: Option<&Catalog>) -> Result<Log> {
        let mut log = Log::default();
        let Some((catalog, archive)) = catalog.and_then(|it| Some((it, it.archive()?))) else {
            return Ok(log);
        };
        let editing = self
            .file
            .map(|it| self.editing(it, catalog, archive))
            .transpose()?;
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
                let session = SessionInfo::of(&seen, catalog, self.visible);
                log.sessions
                    .extend(session.map(|session| Logged { session, active }));
            }
        }
        Ok(log)
    }

    /// The stamps of the turns that edited the file.
    fn editing(&self, path: &Path, catalog: &Catalog, archive: &Archive) -> Result<HashSet<u64>> {
        let (file, name) = (
            RepositoryFile::at(path),
            path.file_name().unwrap_or_default(),
        );
        let mut stamps = HashSet::default();
        for turn in archive.turns_editing(&name.to_string_lossy())? {
            if self.selection.admits_turns_of(turn.workplace)
                && let Some(workplace) = catalog.layout.workplaces.get(&turn.workplace)
                && (catalog.files_of(&turn, self.visible).iter()).any(|it| file.is(it, workplace))
            {
                stamps.insert(turn_stamp(&turn.key));
            }
        }
        Ok(stamps)
    }
}
