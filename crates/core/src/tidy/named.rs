//! The notes that a command names.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::catalog::{Catalog, Loaded};
use whydex_text::{counted, shorten};

const MAX_NAME_CHARS: usize = 60;

/// Each once, in the order given. There is at least one, and all are memory notes.
pub(super) fn notes_named(catalog: &Catalog, names: &[String]) -> Result<Vec<Loaded>> {
    ensure!(!names.is_empty(), "no note is named");
    let mut notes: Vec<Loaded> = Vec::new();
    for name in names {
        let doc = catalog.find(name, |_| true)?;
        let note = doc
            .and_then(|doc| catalog.load_file(doc))
            .with_context(|| {
                format!(
                    "{name} is not the id or path of an indexed note; `whydex search` shows both, and `whydex archive forget` erases turns"
                )
            })?;
        let (named, indexed) = (Path::new(name), &note.path);
        let is_indexed_link = indexed.is_symlink() && named.file_name() == indexed.file_name();
        ensure!(
            !named.is_symlink() || is_indexed_link,
            "{name} is only a symlink to the note {}; name that note, or remove the link by hand",
            indexed.display()
        );
        ensure!(
            catalog.snapshot.row(note.doc).source.can_be_removed(),
            "{} is not a memory note; edit it by hand",
            indexed.display()
        );
        if notes.iter().all(|known| known.doc != note.doc) {
            notes.push(note);
        }
    }
    Ok(notes)
}

/// Such as "forget queue-choice and 2 other notes".
pub(super) fn summary(verb: &str, notes: &[Loaded]) -> String {
    let first = shorten(&notes[0].note.name, MAX_NAME_CHARS);
    match notes.len() - 1 {
        0 => format!("{verb} {first}"),
        others => format!("{verb} {first} and {}", counted(others, "other note")),
    }
}
