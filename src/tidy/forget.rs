//! The plan that removes notes and their entries.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::entries::{Leads, without_entries};
use super::state::State;
use super::{Action, Edit, Plan};
use crate::catalog::{Catalog, Loaded};
use crate::note::{Link, Source, Targets, links};
use crate::text::{counted, shorten};

const MENTIONS_NAMED: usize = 5;

pub fn forget(catalog: &Catalog, names: &[String]) -> Result<Plan> {
    let notes = notes_named(catalog, names)?;
    let mut remarks = Vec::new();
    let edits = removal(catalog, &notes, &mut remarks)?;
    Ok(Plan {
        action: Action::Change,
        summary: summary("forget", &notes),
        edits,
        remarks,
    })
}

/// Each once, in the order given.
pub(super) fn notes_named(catalog: &Catalog, names: &[String]) -> Result<Vec<Loaded>> {
    let mut notes: Vec<Loaded> = Vec::new();
    for name in names {
        let note = catalog
            .find(name, |_| true)?
            .and_then(|doc| catalog.load_file(doc));
        let note = note.with_context(|| {
            format!("{name} is not the id or path of an indexed note; `whydex search` shows both")
        })?;
        let (named, indexed) = (Path::new(name), &note.path);
        let is_alias = named.is_symlink()
            && !(indexed.is_symlink() && named.file_name() == indexed.file_name());
        ensure!(
            !is_alias,
            "{name} is only a symlink to the note {}; name that note, or remove the link by hand",
            indexed.display()
        );
        let is_memory = catalog.snapshot.row(note.doc).source.is_topic();
        ensure!(
            is_memory,
            "{} is not a memory note; edit it by hand",
            note.path.display()
        );
        if notes.iter().all(|known| known.doc != note.doc) {
            notes.push(note);
        }
    }
    Ok(notes)
}

pub(super) fn summary(verb: &str, notes: &[Loaded]) -> String {
    let first = notes
        .first()
        .map(|first| shorten(&first.note.name, 60).into_owned())
        .unwrap_or_default();
    let others =
        (notes.len() > 1).then(|| format!(" and {}", counted(notes.len() - 1, "other note")));
    format!("{verb} {first}{}", others.unwrap_or_default())
}

/// Entries go first: a note with no entry does less harm than an entry with no note.
pub(super) fn removal(
    catalog: &Catalog,
    notes: &[Loaded],
    remarks: &mut Vec<String>,
) -> Result<Vec<Edit>> {
    let mut by_place = BTreeMap::<u64, Vec<&Path>>::new();
    notes.iter().for_each(|note| {
        by_place
            .entry(catalog.place(note.doc).id)
            .or_default()
            .push(&note.path)
    });
    let (mut edits, mut mentions) = (Vec::new(), Vec::new());
    for (place, forgotten) in by_place {
        let mut docs = catalog.snapshot.docs_in(place)?;
        docs.dedup_by_key(|doc| catalog.snapshot.row(*doc).stamp);
        let files: Vec<Loaded> = docs
            .into_iter()
            .filter_map(|doc| catalog.load_file(doc))
            .collect();
        let targets = Targets::new(files.iter().map(|file| (&*file.path, &*file.note.name)));
        for file in files
            .iter()
            .filter(|file| !forgotten.contains(&&*file.path))
        {
            let leads = |link: &Link| match targets.of(link, &file.path) {
                [] => Leads::Elsewhere,
                found
                    if found
                        .iter()
                        .all(|&at| forgotten.contains(&&*files[at].path)) =>
                {
                    Leads::ToForgotten
                }
                _ => Leads::ToOtherNote,
            };
            if catalog.snapshot.row(file.doc).source != Source::MemoryIndex {
                let mention = links(&file.note.body)
                    .into_iter()
                    .find(|link| leads(link) == Leads::ToForgotten);
                mentions.extend(mention.map(|link| {
                    (
                        file.path.clone(),
                        file.note.line_of(&file.note.body[link.span]),
                    )
                }));
                continue;
            }
            // A MEMORY.md that is a symlink stays one.
            let path = if file.path.is_symlink() {
                file.path.canonicalize()?
            } else {
                file.path.clone()
            };
            let before = State::at(&path)?;
            let (bytes, kept_lines) = without_entries(before.bytes().unwrap_or_default(), leads);
            mentions.splice(
                ..0,
                kept_lines.into_iter().map(|line| (file.path.clone(), line)),
            );
            let after = before.with_bytes(bytes);
            edits.extend((!after.is_same(&before)).then_some(Edit {
                path,
                before,
                after,
            }));
        }
    }
    let more = mentions.split_off(mentions.len().min(MENTIONS_NAMED)).len();
    remarks.extend(mentions.iter().map(|(path, line)| {
        format!(
            "{}:{line} also speaks of it, and may need editing.",
            path.display()
        )
    }));
    remarks.extend((more > 0).then(|| format!("{more} more places speak of it.")));
    for note in notes {
        edits.push(Edit {
            path: note.path.clone(),
            before: State::at(&note.path)?,
            after: State::Absent,
        });
    }
    Ok(edits)
}
