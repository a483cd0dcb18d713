//! The notes that a command names, and all that points at them: entries, links and symlinks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;
use rayon::prelude::*;

use super::entries::{IndexEntry, entries};
use crate::catalog::{Catalog, Loaded};
use crate::index::Doc;
use whydex_sources::Place;
use whydex_sources::platform::real_path;
use whydex_text::note::{Link, LinkKind, Source, Targets, links};
use whydex_text::{counted, shorten};

const MAX_NAME_CHARS: usize = 60;

pub(super) struct NamedNotes<'a> {
    pub catalog: &'a Catalog,
    /// Each once, in the order given. There is at least one, and all are memory notes.
    pub notes: Vec<Loaded>,
    /// The other files that have a link to one of the notes. Index files come first.
    pub linking: Vec<Loaded>,
    pub aliases: Vec<Alias<'a>>,
    /// The notes' own folders, by the id of their place.
    folders: HashMap<u64, FolderTargets>,
    /// The notes alone, for the paths in other folders' files.
    by_path: Targets,
}

struct FolderTargets {
    targets: Targets,
    /// For each of the targets, its position among the named notes.
    named: Vec<Option<usize>>,
}

/// A symlink in a memory folder that leads to one of the notes.
pub(super) struct Alias<'a> {
    pub path: PathBuf,
    pub place: &'a Place,
    /// The position of its note.
    pub note: usize,
}

impl<'a> NamedNotes<'a> {
    pub fn find(catalog: &'a Catalog, names: &[String]) -> Result<Self> {
        ensure!(!names.is_empty(), "no note is named");
        let mut notes: Vec<Loaded> = Vec::new();
        for name in names {
            let note = note_named(catalog, name)?;
            if notes.iter().all(|known| known.doc != note.doc) {
                notes.push(note);
            }
        }
        let place_of = |file: &Loaded| catalog.place(file.doc).id;
        let position = |file: &Loaded| notes.iter().position(|note| note.path == file.path);
        let mut files = files_that_may_link(catalog, &notes);
        let mut folders = HashMap::default();
        for place in notes.iter().map(place_of) {
            let inside = files.iter().filter(|file| place_of(file) == place);
            folders.entry(place).or_insert_with(|| FolderTargets {
                targets: catalog.targets(inside.clone()),
                named: inside.map(position).collect(),
            });
        }
        files.retain(|file| position(file).is_none());
        let mut named = Self {
            catalog,
            linking: Vec::new(),
            aliases: aliases(catalog, &notes),
            folders,
            by_path: catalog.targets(&notes),
            notes,
        };
        files.retain(|file| {
            let links = links(file.document.file_text());
            links.iter().any(|link| named.note_of(link, file).is_some())
        });
        named.linking = files;
        Ok(named)
    }

    /// Such as "forget queue-choice and 2 other notes".
    pub fn summary(&self, verb: &str) -> String {
        let first = shorten(&self.notes[0].document.name, MAX_NAME_CHARS);
        match self.notes.len() - 1 {
            0 => format!("{verb} {first}"),
            others => format!("{verb} {first} and {}", counted(others, "other note")),
        }
    }

    /// The position of the note that a link in `from` leads to, if it is one of the named.
    pub fn note_of(&self, link: &Link, from: &Loaded) -> Option<usize> {
        if let Some(folder) = self.folder_of(from)
            && let found @ [first, ..] = folder.targets.of(link, &from.path)
        {
            // A name that also fits a note that stays is taken to mean that note.
            let fits_another = found.iter().any(|&at| folder.named[at].is_none());
            return if fits_another {
                None
            } else {
                folder.named[*first]
            };
        }
        // Only a path can lead out of its folder.
        if link.kind == LinkKind::Wiki || !link.is_absolute() && !link.target.starts_with('.') {
            return None;
        }
        let note = *self.by_path.of(link, &from.path).first()?;
        // Another Claude Code folder may have a file of its own under the same slug and name.
        let real = real_path(self.by_path.path_of(link, &from.path)).ok();
        (real.is_none() || real == real_path(&self.notes[note].path).ok()).then_some(note)
    }

    /// The entries that list the named notes in `text`, which is the file `from` as planned so far.
    /// Only an index has any.
    pub fn entries_in(&self, text: &str, from: &Loaded) -> Vec<IndexEntry> {
        if !is_index(self.catalog, from.doc) {
            return Vec::new();
        }
        let is_named = |link: &Link| self.note_of(link, from).is_some();
        let is_beside = |link: &Link| {
            let folder = self.folder_of(from);
            folder.is_some_and(|folder| !folder.targets.of(link, &from.path).is_empty())
        };
        let mut found = entries(text, |link| is_named(link) || is_beside(link));
        found.retain(|entry| is_named(&entry.link));
        found
    }

    fn folder_of(&self, file: &Loaded) -> Option<&FolderTargets> {
        self.folders.get(&self.catalog.snapshot.row(file.doc).place)
    }
}

pub(super) fn is_index(catalog: &Catalog, doc: Doc) -> bool {
    catalog.snapshot.row(doc).source == Source::MemoryIndex
}

fn note_named(catalog: &Catalog, name: &str) -> Result<Loaded> {
    let doc = catalog.find(name, |_| true)?;
    let note = doc
        .and_then(|doc| catalog.load_file(doc))
        .with_context(|| {
            format!(
                "{name} is not the id or path of an indexed note; `whydex search` shows both, and \
             `whydex archive forget` erases turns"
            )
        })?;
    catalog.info(&note).ensure_is_here()?;
    let (named, indexed) = (Path::new(name), &note.path);
    let is_indexed_link = indexed.is_symlink() && named.file_name() == indexed.file_name();
    ensure!(
        !named.is_symlink() || is_indexed_link,
        "{name} is only a symlink to the note {}; name that note, or remove the link by hand",
        indexed.display()
    );
    ensure!(
        catalog.snapshot.row(note.doc).source.is_memory_note(),
        "{} is not a memory note; edit it by hand",
        indexed.display()
    );
    if let Some(agent) = catalog.place(note.doc).agent {
        bail!(
            "{} is the memory of {agent}, whose rules for it whydex does not know; edit it by hand",
            indexed.display()
        );
    }
    Ok(note)
}

/// Every MEMORY.md, and then the files in the notes' own folders.
fn files_that_may_link(catalog: &Catalog, notes: &[Loaded]) -> Vec<Loaded> {
    let place_of = |doc| catalog.place(doc).id;
    let own_places: Vec<u64> = notes.iter().map(|note| place_of(note.doc)).collect();
    // Collaborators must get no link to a personal file, and no words from one.
    let are_shared = notes.iter().all(|note| catalog.is_team_memory(note.doc));
    let docs: Vec<Doc> = catalog
        .files()
        .filter(|&doc| is_index(catalog, doc) || own_places.contains(&place_of(doc)))
        .filter(|&doc| catalog.place(doc).agent.is_none() && !catalog.is_mirrored(doc))
        .filter(|&doc| are_shared || !catalog.is_team_memory(doc))
        .collect();
    let load = |doc| catalog.load_file(doc);
    let mut files: Vec<Loaded> = docs.into_par_iter().filter_map(load).collect();
    files.sort_by_cached_key(|file| (!is_index(catalog, file.doc), file.path.clone()));
    files
}

/// The index holds a file once however many symlinks lead to it, so these come from the disk.
fn aliases<'a>(catalog: &'a Catalog, notes: &[Loaded]) -> Vec<Alias<'a>> {
    let real = |path: &Path| real_path(path).ok();
    let real_paths: Vec<_> = notes.iter().map(|note| real(&note.path)).collect();
    let alias = |place: &'a Place, path: PathBuf| {
        let target = Some(real(&path)?);
        let note = real_paths.iter().position(|ours| *ours == target)?;
        // Where the note is itself a symlink, only that link goes, and its target stays.
        (!notes[note].path.is_symlink()).then_some(Alias { path, place, note })
    };
    let in_place = |place: &'a Place| {
        let entries = walkdir::WalkDir::new(&place.path).into_iter().flatten();
        let links = entries.filter(|entry| entry.path().is_symlink());
        links.filter_map(move |entry| alias(place, entry.path().to_owned()))
    };
    let places = catalog.layout.places.par_iter();
    let mut aliases: Vec<Alias<'_>> = places.flat_map_iter(in_place).collect();
    aliases.sort_by(|a, b| a.path.cmp(&b.path));
    aliases
}
