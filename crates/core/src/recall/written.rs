//! What an agent should hear about the note that it has just written.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Loaded, Selection};
use crate::dupes::{self, DEFAULT_THRESHOLD, Match, Relation, Subject};
use crate::search::{self, Collection, Query};
use whydex_text::{count_newlines, shorten};

const CANDIDATES: usize = 20;
const QUERY_CHARS: usize = 400;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Remarks {
    /// The lines on which a secret begins.
    pub secret_lines: Vec<u32>,
    /// The notes that it contradicts, and then those that it repeats.
    pub matches: Vec<Match>,
}

/// There is nothing to say of a `path` that is no note, or one that `selection` hides.
pub fn written(catalog: &Catalog, path: &str, selection: &Selection) -> Result<Remarks> {
    let is_visible = |doc| selection.admits_place(catalog.snapshot.row(doc).place);
    let doc = catalog.find(path, is_visible)?;
    let Some(file) = doc.and_then(|doc| catalog.load_file(doc)) else {
        return Ok(Remarks::default());
    };
    let mut remarks = Remarks {
        secret_lines: secret_lines(&file),
        matches: Vec::new(),
    };
    if catalog.snapshot.row(file.doc).source.holds_one_subject() {
        remarks.matches = matches(catalog, &file, selection)?;
    }
    Ok(remarks)
}

fn secret_lines(file: &Loaded) -> Vec<u32> {
    let text = file.document.file_text();
    let (mut line, mut counted_to) = (1, 0);
    let mut lines = Vec::new();
    for secret in file.document.secrets() {
        line += count_newlines(&text[counted_to..secret.span.start]);
        counted_to = secret.span.start;
        lines.push(line);
    }
    lines.dedup();
    lines
}

/// By words alone, since a note that is a moment old has no vector.
fn matches(catalog: &Catalog, file: &Loaded, selection: &Selection) -> Result<Vec<Match>> {
    let note = &file.document;
    let description = note.description.as_deref().unwrap_or_default();
    let rule = [description, note.statement().unwrap_or(&note.name)].join(" ");
    let query = Query::plain(&shorten(&rule, QUERY_CHARS), Default::default())?;
    let found = search::hits_with_notes(
        &Collection::by_words(catalog, selection),
        &query,
        CANDIDATES,
    )?;
    let others: Vec<&Loaded> = found
        .iter()
        .map(|(_, loaded)| loaded)
        .filter(|loaded| loaded.doc != file.doc && !catalog.is_mirrored(loaded.doc))
        .collect();
    let subject = Subject::Note(file);
    let mut matches = dupes::matches(catalog, &subject, &others, None, DEFAULT_THRESHOLD);
    matches.sort_by_key(|found| found.relation != Relation::Conflict);
    Ok(matches)
}
