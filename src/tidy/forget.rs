//! The plan that removes notes and their entries.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::entries::{Leads, without_entries};
use super::state::State;
use super::{Action, Edit, Plan};
use crate::index::{Catalog, Loaded};
use crate::note::{Link, Source, Targets};
use crate::text::{counted, mask_secrets, shorten};

pub fn forget(catalog: &Catalog, names: &[String]) -> Result<Plan> {
    let notes = notes_named(catalog, names)?;
    Ok(Plan {
        action: Action::Change,
        summary: summary("forget", &notes),
        edits: removal(catalog, &notes)?,
        remarks: Vec::new(),
    })
}

/// Each once, in the order given.
pub(super) fn notes_named(catalog: &Catalog, names: &[String]) -> Result<Vec<Loaded>> {
    let mut notes: Vec<Loaded> = Vec::new();
    for name in names {
        let note = catalog.find(name, |_| true)?.and_then(|doc| catalog.load_file(doc));
        let note = note.with_context(|| format!("{name} is not the id or path of an indexed note"))?;
        let is_memory = catalog.snapshot.row(note.doc).source.is_topic();
        ensure!(is_memory, "{} is not a memory note; edit it by hand", note.path.display());
        if notes.iter().all(|known| known.doc != note.doc) {
            notes.push(note);
        }
    }
    Ok(notes)
}

pub(super) fn summary(verb: &str, notes: &[Loaded]) -> String {
    let first =
        notes.first().map(|first| shorten(&mask_secrets(&first.note.name), 60).into_owned()).unwrap_or_default();
    let others = (notes.len() > 1).then(|| format!(" and {}", counted(notes.len() - 1, "other note")));
    format!("{verb} {first}{}", others.unwrap_or_default())
}

/// Entries go first: a note with no entry does less harm than an entry with no note.
pub(super) fn removal(catalog: &Catalog, notes: &[Loaded]) -> Result<Vec<Edit>> {
    let mut by_place = BTreeMap::<u64, Vec<&Path>>::new();
    notes.iter().for_each(|note| by_place.entry(catalog.place(note.doc).id).or_default().push(&note.path));
    let mut edits = Vec::new();
    for (place, forgotten) in by_place {
        let mut docs = catalog.snapshot.docs_in(place)?;
        docs.dedup_by_key(|doc| catalog.snapshot.row(*doc).stamp);
        let files: Vec<Loaded> = docs.into_iter().filter_map(|doc| catalog.load_file(doc)).collect();
        let targets = Targets::new(files.iter().map(|file| (&*file.path, &*file.note.name)));
        for index in files.iter().filter(|file| catalog.snapshot.row(file.doc).source == Source::MemoryIndex) {
            let leads = |link: &Link| match targets.of(link, &index.path) {
                [] => Leads::Elsewhere,
                found if found.iter().all(|&at| forgotten.contains(&&*files[at].path)) => Leads::ToForgotten,
                _ => Leads::ToOtherNote,
            };
            // A MEMORY.md that is a symlink stays one.
            let path = if index.path.is_symlink() { index.path.canonicalize()? } else { index.path.clone() };
            let before = State::at(&path)?;
            let after = before.with_bytes(without_entries(before.bytes().unwrap_or_default(), leads));
            edits.extend((!after.is_same(&before)).then_some(Edit { path, before, after }));
        }
    }
    for note in notes {
        edits.push(Edit { path: note.path.clone(), before: State::at(&note.path)?, after: State::Absent });
    }
    Ok(edits)
}
