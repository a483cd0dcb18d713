//! What there is, unranked: the notes, one note, the projects.

mod projects;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Filter, NoteInfo, Selection};
use crate::index::Doc;
use crate::note::Source;
use crate::sources::read_note;
pub use projects::{ProjectInfo, projects, projects_with_excluded};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shown {
    #[serde(flatten)]
    pub note: NoteInfo,
    pub body: String,
    /// The whole file, frontmatter and all.
    pub text: String,
}

/// One row a file, by project and path. A MEMORY.md is listed only when asked for.
pub fn list(catalog: &Catalog, filter: &Filter, selection: &Selection) -> Vec<NoteInfo> {
    let is_listed = |&doc: &Doc| {
        let row = catalog.snapshot.row(doc);
        selection.admits(row) && (row.source != Source::MemoryIndex || !filter.sources.is_empty())
    };
    let docs: Vec<Doc> = catalog.files().filter(is_listed).collect();
    let mut notes: Vec<NoteInfo> = docs
        .par_iter()
        .filter_map(|&doc| Some(catalog.info(&catalog.load_file(doc)?)))
        .collect();
    notes.sort_by(|a, b| {
        (&a.project_id, a.path.as_os_str()).cmp(&(&b.project_id, b.path.as_os_str()))
    });
    notes
}

pub fn show(catalog: &Catalog, name: &str, selection: &Selection) -> Result<Option<Shown>> {
    let Some(doc) = catalog.find(name, |doc| {
        selection.admits_place(catalog.snapshot.row(doc).place)
    })?
    else {
        return Ok(None);
    };
    let Some(loaded) = catalog.load_file(doc) else {
        return Ok(None);
    };
    let read = read_note(&loaded.path)?;
    let as_written = read.parse(&loaded.path);
    let note = NoteInfo {
        name: as_written.name,
        description: as_written.description,
        ..catalog.info(&loaded)
    };
    Ok(Some(Shown {
        note,
        body: as_written.body,
        text: read.text,
    }))
}
