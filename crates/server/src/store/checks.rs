//! What an entry must be like to be stored. Colleagues' machines will read it, so it is held to limits.

use anyhow::Result;

use crate::Refused;
use whydex_sources::archive::is_tombstone;
use whydex_sources::remote::{Content, Entry, SyncRequest, SyncedProject};

const MAX_NAME_BYTES: usize = Entry::MAX_NAME_BYTES;
const MAX_REVOKED: usize = 100_000;

pub(super) fn check_request(request: &SyncRequest) -> Result<()> {
    if request.entries.len() > SyncRequest::MAX_ENTRIES {
        let limit = SyncRequest::MAX_ENTRIES;
        return Err(Refused::too_large(format!(
            "a request holds {limit} entries at most"
        )));
    }
    if request.revoked.len() > MAX_REVOKED {
        return Err(Refused::too_large(format!(
            "a request names {MAX_REVOKED} revoked tokens at most"
        )));
    }
    check_name(&request.machine)?;
    request.entries.iter().try_for_each(check_entry)
}

fn check_entry(entry: &Entry) -> Result<()> {
    entry.projects.iter().try_for_each(check_project)?;
    let has_projects = (1..=Entry::MAX_PROJECTS).contains(&entry.projects.len());
    let is_sound = match &entry.content {
        Content::Turn(record) => {
            check_name(&record.turn.key)?;
            check_name(&record.turn.agent)?;
            has_projects && !record.turn.parts.is_empty()
        }
        Content::Note(note) => {
            note.agent.iter().try_for_each(|it| check_name(it))?;
            has_projects && note.source.has_files()
        }
        Content::Session(_) => has_projects,
        Content::Forgotten(tombstone) => entry.projects.is_empty() && is_tombstone(tombstone),
        Content::Removed(id) => {
            entry.projects.is_empty() && is_tombstone(id.strip_prefix("note:").unwrap_or(id))
        }
        Content::Mark(_) => entry.projects.is_empty(),
    };
    if !is_sound {
        return Err(Refused::malformed("an entry lacks its project or its text"));
    }
    Ok(())
}

pub(super) fn check_project(project: &SyncedProject) -> Result<()> {
    check_name(&project.key)?;
    check_name(&project.name)
}

pub(super) fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains('\0') {
        return Err(Refused::malformed(format!(
            "a name or a key is 1 to {MAX_NAME_BYTES} bytes of text"
        )));
    }
    Ok(())
}
