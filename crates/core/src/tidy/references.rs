//! Everything that points at some notes: entries, links and symlinks, in any project.

use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;

use super::entries::Leads;
use crate::catalog::{Catalog, Loaded};
use whydex_sources::Place;
use whydex_sources::platform::real_path;
use whydex_text::note::{Link, LinkKind, Source, Targets, links};

/// The files that may link to the notes, with the means to tell where each link leads.
pub(super) struct References<'a> {
    notes: &'a [Loaded],
    files: Vec<Referrer<'a>>,
    /// The notes' own folders, by the id of their place.
    folders: HashMap<u64, Folder>,
    /// Our notes alone, for the paths in other folders' files.
    by_path: Targets,
}

struct Folder {
    targets: Targets,
    /// For each of the targets, its position among our notes.
    ours: Vec<Option<usize>>,
}

pub(super) struct Referrer<'a> {
    pub file: Loaded,
    pub place: &'a Place,
    pub is_index: bool,
}

impl<'a> Referrer<'a> {
    pub fn note(catalog: &'a Catalog, note: &Loaded) -> Self {
        Self {
            file: note.clone(),
            place: catalog.place(note.doc),
            is_index: false,
        }
    }
}

/// A symlink in a memory folder that leads to one of the notes.
pub(super) struct Alias<'a> {
    pub path: PathBuf,
    pub place: &'a Place,
    /// The position of its note.
    pub note: usize,
}

impl<'a> References<'a> {
    /// Looks at the files in the notes' own folders, and at every MEMORY.md.
    pub fn to(catalog: &'a Catalog, notes: &'a [Loaded]) -> Result<Self> {
        let home = &catalog.layout.home;
        let own_places: Vec<u64> = notes
            .iter()
            .map(|note| catalog.place(note.doc).id)
            .collect();
        let is_index = |doc| catalog.snapshot.row(doc).source == Source::MemoryIndex;
        // Collaborators must get no link to a personal file, and no words from one.
        let are_shared = notes.iter().all(|note| catalog.is_team_memory(note.doc));
        let docs: Vec<_> = catalog
            .files()
            .filter(|&doc| is_index(doc) || own_places.contains(&catalog.place(doc).id))
            .filter(|&doc| are_shared || !catalog.is_team_memory(doc))
            .collect();
        let referrer = |doc| {
            Some(Referrer {
                file: catalog.load_file(doc)?,
                place: catalog.place(doc),
                is_index: is_index(doc),
            })
        };
        let mut files: Vec<Referrer<'_>> = docs.into_par_iter().filter_map(referrer).collect();
        files.sort_by_cached_key(|referrer| (!referrer.is_index, referrer.file.path.clone()));

        let position = |file: &Loaded| notes.iter().position(|note| note.path == file.path);
        let mut folders = HashMap::default();
        for place in own_places {
            let inside = files.iter().filter(|referrer| referrer.place.id == place);
            let inside = inside.map(|referrer| &referrer.file);
            folders.entry(place).or_insert_with(|| Folder {
                targets: targets(inside.clone(), home),
                ours: inside.map(position).collect(),
            });
        }
        Ok(Self {
            notes,
            files,
            folders,
            by_path: targets(notes.iter(), home),
        })
    }

    /// The position of the note that a link in `from` leads to, if it is one of ours.
    pub fn note_of(&self, link: &Link, from: &Referrer<'_>) -> Option<usize> {
        if let Some(Folder { targets, ours }) = self.folders.get(&from.place.id)
            && let found @ [first, ..] = targets.of(link, &from.file.path)
        {
            // A name that also fits a note that stays is taken to mean that note.
            return ours[*first].filter(|_| found.iter().all(|&at| ours[at].is_some()));
        }
        // Only a path can lead out of its folder.
        let is_path =
            link.kind != LinkKind::Wiki && (link.is_absolute() || link.target.starts_with('.'));
        let found = self.by_path.of(link, &from.file.path);
        let note = found.first().copied().filter(|_| is_path)?;
        // Another Claude Code folder may have a file of its own under the same slug and name.
        let real = real_path(self.by_path.path_of(link, &from.file.path)).ok();
        (real.is_none() || real == real_path(&self.notes[note].path).ok()).then_some(note)
    }

    pub fn leads(&self, link: &Link, from: &Referrer<'_>) -> Leads {
        let is_known = |folder: &Folder| !folder.targets.of(link, &from.file.path).is_empty();
        if self.note_of(link, from).is_some() {
            Leads::ToForgotten
        } else if self.folders.get(&from.place.id).is_some_and(is_known) {
            Leads::ToOtherNote
        } else {
            Leads::Elsewhere
        }
    }

    /// The files, other than our notes, that have a link to one of them. Index files come first.
    pub fn linking(&self) -> impl Iterator<Item = &Referrer<'a>> {
        self.files.iter().filter(|from| {
            let is_ours = self.notes.iter().any(|note| note.path == from.file.path);
            let leads_to_ours = |link: &Link| self.note_of(link, from).is_some();
            !is_ours && links(from.file.note.file_text()).iter().any(leads_to_ours)
        })
    }
}

fn targets<'a>(files: impl Iterator<Item = &'a Loaded>, home: &Path) -> Targets {
    Targets::new(files.map(|file| (&*file.path, &*file.note.name))).with_home(home)
}

/// The index holds a file once however many symlinks lead to it, so these come from the disk.
pub(super) fn aliases<'a>(catalog: &'a Catalog, notes: &[Loaded]) -> Vec<Alias<'a>> {
    let real_paths: Vec<Option<PathBuf>> = notes
        .iter()
        .map(|note| real_path(&note.path).ok())
        .collect();
    let alias = |place: &'a Place, path: PathBuf| {
        let real = real_path(&path).ok();
        let note = real_paths
            .iter()
            .position(|ours| real.is_some() && *ours == real)?;
        // Where the note is itself a symlink, only that link goes, and its target stays.
        (!notes[note].path.is_symlink()).then_some(Alias { path, place, note })
    };
    let in_place = |place: &'a Place| {
        let is_link = |entry: &walkdir::DirEntry| entry.path().is_symlink();
        let entries = walkdir::WalkDir::new(&place.path).into_iter().flatten();
        entries
            .filter(is_link)
            .filter_map(move |entry| alias(place, entry.path().to_owned()))
    };
    let places = catalog.layout.places.par_iter();
    let mut aliases: Vec<Alias<'_>> = places.flat_map_iter(in_place).collect();
    aliases.sort_by(|a, b| a.path.cmp(&b.path));
    aliases
}
