//! Notes that are written on the server itself, and have a file on no machine.

use anyhow::{Result, ensure};
use axum::http::StatusCode;
use jiff::Timestamp;

use super::shares::all_shares;
use super::{Caller, Place, Store};
use crate::Refused;
use crate::database::Sql;
use whydex_core::index::document_id;
use whydex_sources::remote::{Content, Entry, SyncedNote, SyncedProject};
use whydex_text::note::Source;
use whydex_text::{fold, sha256};

/// The id of their machine is also the name of their project, unless they are given one.
const REMEMBERED: &str = SyncedNote::REMEMBERED;

pub struct Remembered {
    pub id: String,
    pub project: String,
    /// Whether the project is none that a machine has synced.
    pub has_own_project: bool,
    pub is_shared: bool,
    pub is_new: bool,
}

impl Store {
    /// `name` can stand in a file's name, and `text` is masked.
    pub fn remember(
        &self,
        caller: &Caller,
        project: Option<&str>,
        name: &str,
        text: String,
        now: Timestamp,
    ) -> Result<Remembered> {
        let (owner, project_name) = (&caller.user, project.unwrap_or(REMEMBERED));
        let synced = self.read(|sql| synced_project(sql, owner, project_name))?;
        let has_own_project = synced.is_none();
        let project = synced.unwrap_or_else(|| own_project(project_name));
        let note = SyncedNote {
            machine: REMEMBERED.into(),
            machine_name: "server".into(),
            folder: format!("{REMEMBERED}/{:.10}", sha256(&project.key)),
            path: format!("{name}-{:.16}.md", sha256(&text)),
            source: Source::Memory,
            agent: None,
            modified: now,
            text: Some(text),
        };
        let id = format!("{:010x}", document_id(&note.address(owner)));
        let entry = Entry::new(vec![project.clone()], Content::Note(note));
        let entry_id = entry.id();
        let is_stored = || self.read(|sql| holds_document(sql, owner, &entry_id));
        let is_new = !is_stored()?;
        if is_new {
            self.append(owner, REMEMBERED, vec![entry], true)?;
            let message = "nothing was saved: one of the user's machines has that project as private or excluded";
            ensure!(is_stored()?, Refused::new(StatusCode::CONFLICT, message));
        }
        let shares = self.read(all_shares)?;
        Ok(Remembered {
            is_shared: (shares.iter())
                .any(|it| it.owner == *owner && it.project.key == project.key),
            project: project.name,
            has_own_project,
            is_new,
            id,
        })
    }
}

fn own_project(name: &str) -> SyncedProject {
    SyncedProject {
        key: sha256(&format!("{REMEMBERED}\0{}", fold(name))),
        name: name.into(),
        identity: None,
    }
}

/// Only a whole name or id counts, since a wrong guess could show the note to colleagues.
fn synced_project(sql: Sql<'_>, owner: &str, name: &str) -> Result<Option<SyncedProject>> {
    let (wanted, own_key) = (fold(name), own_project(name).key);
    let places = Place::owned_by(sql, owner)?.into_iter();
    let mut found = Vec::from_iter(places.filter_map(|it| it.projects.into_iter().next()));
    found.retain(|it| it.key != own_key && [fold(&it.name), fold(&it.id(owner))].contains(&wanted));
    found.sort_by(|a, b| a.key.cmp(&b.key));
    found.dedup_by(|a, b| a.key == b.key);
    if found.len() > 1 {
        let ids = Vec::from_iter(found.iter().map(|it| it.id(owner))).join(", ");
        return Err(Refused::malformed(format!(
            "nothing was saved: several projects have that name, so give one of {ids}"
        )));
    }
    Ok(found.pop())
}

fn holds_document(sql: Sql<'_>, owner: &str, id: &str) -> Result<bool> {
    let select = "SELECT number FROM records WHERE owner = ?1 AND id = ?2 AND document IS NOT NULL";
    Ok(!sql.query(select, &[owner.into(), id.into()])?.is_empty())
}
