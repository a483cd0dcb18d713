//! The command that reopens the conversation in which a note was written.

use crate::catalog::{Catalog, Loaded};
use whydex_sources::find_session;
use whydex_sources::platform::Shell;

pub fn resume_command(catalog: &Catalog, answer: &Loaded) -> Option<String> {
    let id = answer.note.session.as_deref()?;
    let session = find_session(catalog.project(answer.doc), id)?;
    let folder = session.folder.as_deref().and_then(|folder| folder.to_str());
    let command = format!("claude --resume {id}");
    Some(match folder {
        Some(folder) => Shell::NATIVE.in_folder(folder, &command),
        None => command,
    })
}
