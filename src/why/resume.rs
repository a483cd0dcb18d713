//! The command that reopens the conversation in which a note was written.

use crate::catalog::{Catalog, Loaded};
use crate::sources::find_session;

pub fn resume_command(catalog: &Catalog, answer: &Loaded) -> Option<String> {
    let id = answer.note.session.as_deref()?;
    let session = find_session(catalog.project(answer.doc), id)?;
    let folder = session.folder.as_deref().and_then(|folder| folder.to_str());
    Some(
        match folder.and_then(|folder| shlex::try_quote(folder).ok()) {
            Some(folder) => format!("cd {folder} && claude --resume {id}"),
            None => format!("claude --resume {id}"),
        },
    )
}
