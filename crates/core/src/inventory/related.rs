//! The notes that one note has to do with. The index picks the few that are read.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, DocumentInfo, Loaded, Selection};
use crate::dupes::Match;
use crate::recall::matches_of;

const MAX_COPIES: usize = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Related {
    pub links: Vec<DocumentInfo>,
    pub backlinks: Vec<DocumentInfo>,
    /// The notes that have the very same text.
    pub copies: Vec<DocumentInfo>,
    /// The notes that it contradicts, and then those that it repeats.
    pub matches: Vec<Match>,
}

pub fn related(notes: &Catalog, id: &str, visible: &Selection) -> Result<Related> {
    let doc = notes.find(id, |doc| visible.may_see(notes.snapshot.row(doc)))?;
    let Some(note) = doc.and_then(|doc| notes.load_file(doc)) else {
        return Ok(Related::default());
    };
    let infos = |found: Vec<Loaded>| found.iter().map(|it| notes.info(it)).collect();
    let row = |doc| notes.snapshot.row(doc);
    let mut copies = notes.snapshot.docs_identified_by(&[row(note.doc).identity]);
    copies.retain(|&doc| row(doc).id != row(note.doc).id && visible.admits(row(doc)));
    Ok(Related {
        copies: infos(
            copies
                .into_iter()
                .take(MAX_COPIES)
                .filter_map(|doc| notes.load(doc))
                .collect(),
        ),
        links: infos(notes.linked_from(&note, &note.document.body, visible)?),
        backlinks: infos(notes.linking_to(&note, visible)?),
        matches: matches_of(notes, &note, visible)?,
    })
}
