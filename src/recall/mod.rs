//! The few notes that are worth an agent's attention before it reads a prompt. Usually there are none.

mod like;
mod written;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Loaded, NoteInfo, Selection};
use crate::dupes;
use crate::note::Source;
use crate::search::{self, Meaning, Query};

pub use like::{LikeHit, like};
pub use written::{Remarks, written};

const MAX_NOTES: usize = 3;
/// Enough for the best few to be left when their repeats are taken out.
const CANDIDATES: usize = 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recalled {
    pub note: NoteInfo,
    pub summary: String,
    pub reason: Option<String>,
    /// The phrase by which it has expired.
    pub expired: Option<String>,
    /// The ids of the note and its duplicates, and the hashes of their texts.
    pub keys: Vec<String>,
}

pub fn recall(
    catalog: &Catalog,
    prompt: &Query,
    selection: &Selection,
    meaning: Option<&Meaning<'_>>,
    now: Timestamp,
) -> Result<Vec<Recalled>> {
    let own = prompt
        .filter
        .agent_in
        .as_ref()
        .map(|folder| catalog.layout.projects_at(folder))
        .unwrap_or_default();
    let is_loaded_already = |found: &Loaded| {
        catalog.snapshot.row(found.doc).source == Source::MemoryIndex
            && own.contains(&catalog.place(found.doc).project)
    };
    let mut found = search::likely_to_help(catalog, prompt, selection, meaning, CANDIDATES)?;
    found.retain(|(_, loaded)| !is_loaded_already(loaded));
    if !found.iter().any(|(helps, _)| *helps) {
        return Ok(Vec::new());
    }
    let firsts = dupes::repeats(
        catalog,
        &found.iter().map(|(_, loaded)| loaded).collect::<Vec<_>>(),
    );
    let recalled = |at: usize| {
        let (_, loaded) = &found[at];
        let note = &loaded.note;
        let repeats = found.iter().zip(&firsts).filter(|(_, first)| **first == at);
        Recalled {
            note: catalog.info(loaded),
            summary: note
                .description
                .as_deref()
                .or(note.statement())
                .unwrap_or(&note.name)
                .to_owned(),
            reason: note.reason().map(str::to_owned),
            expired: note.expiry(now).map(|expiry| expiry.phrase),
            keys: repeats
                .flat_map(|((_, same), _)| {
                    [
                        catalog.id(same.doc),
                        format!("{:016x}", catalog.snapshot.row(same.doc).identity),
                    ]
                })
                .collect(),
        }
    };
    Ok((0..found.len())
        .filter(|&at| firsts[at] == at && found[at].0)
        .take(MAX_NOTES)
        .map(recalled)
        .collect())
}
