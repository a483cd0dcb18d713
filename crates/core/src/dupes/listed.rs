//! Which notes have an entry in the part of their MEMORY.md that loads.

use foldhash::{HashMap, HashSet};

use super::group::Member;
use crate::catalog::Catalog;
use crate::index::Doc;
use whydex_text::lines_with_offsets;
use whydex_text::note::load_limit::Load;
use whydex_text::note::{Source, Targets, links};

/// Those of `notes` that are listed. Each MEMORY.md is read once.
pub(super) fn listed<'a>(
    catalog: &Catalog,
    notes: impl Iterator<Item = &'a Member>,
) -> HashSet<Doc> {
    let mut by_place = HashMap::<u64, Vec<&Member>>::default();
    for note in notes {
        let place = catalog.snapshot.row(note.doc).place;
        by_place.entry(place).or_default().push(note);
    }
    let mut listed = HashSet::default();
    for doc in catalog.files() {
        let row = catalog.snapshot.row(doc);
        if row.source == Source::MemoryIndex
            && let Some(notes) = by_place.get(&row.place)
        {
            listed.extend(listed_in(catalog, doc, notes));
        }
    }
    listed
}

fn listed_in(catalog: &Catalog, index: Doc, notes: &[&Member]) -> Vec<Doc> {
    let Some(index) = catalog.load_file(index) else {
        return Vec::new();
    };
    let text = index.document.file_text();
    let cut = Load::of(text)
        .cut_at
        .and_then(|line| lines_with_offsets(text).nth(line as usize - 1))
        .map_or(text.len(), |(offset, _)| offset);
    let named = notes.iter().map(|note| &note.note);
    let targets = Targets::new(named.map(|note| (note.path.as_path(), note.name.as_str())))
        .with_home(&catalog.layout.home);
    links(&text[..cut])
        .iter()
        .flat_map(|link| targets.of(link, &index.path))
        .map(|&at| notes[at].doc)
        .collect()
}
