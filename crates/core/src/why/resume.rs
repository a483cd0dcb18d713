//! The command that reopens the conversation in which a note was written.

use crate::catalog::{Catalog, Loaded};
use whydex_sources::agents::ClaudeCode;

pub fn resume_command(catalog: &Catalog, answer: &Loaded) -> Option<String> {
    ClaudeCode::resume_for_note(
        catalog.project(answer.doc),
        answer.document.session.as_deref()?,
    )
}
