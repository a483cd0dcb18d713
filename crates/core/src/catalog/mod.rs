//! A layout and the snapshot that agrees with it: all that a request needs to be answered. The notes
//! have one catalog, and the turns of conversations another.

mod access;
mod filter;
mod find;
mod links;
mod masked;
mod promotion;
mod replacement;
mod suggestion;
mod turn_feed;
mod turn_note;
mod turns;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::index::{Doc, Row, Snapshot};
use crate::weights::Weights;
pub use access::Access;
pub use filter::{Filter, Selection};
pub use masked::Masked;
pub use suggestion::Suggestion;
pub use turn_feed::ArchiveFeed;
pub use turns::{LoadedTurn, TurnInfo};
use whydex_sources::archive::Archive;
use whydex_sources::{Layout, Place, Project};
use whydex_text::note::Source;

#[derive(Clone)]
pub struct Catalog {
    pub layout: Arc<Layout>,
    pub snapshot: Arc<Snapshot>,
    pub weights: &'static Weights,
    /// Where the documents are read from, if they are turns.
    pub archive: Option<Arc<Archive>>,
}

/// A document's note, as it is on disk now.
#[derive(Clone)]
pub struct Loaded {
    pub doc: Doc,
    pub path: PathBuf,
    pub note: Masked,
    pub turn: Option<Arc<LoadedTurn>>,
}

/// The fields that every command reports of a note, with secrets masked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NoteInfo {
    pub id: String,
    pub path: PathBuf,
    pub line: u32,
    pub project: String,
    pub project_id: String,
    pub project_path: Option<PathBuf>,
    pub source: Source,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub name: String,
    pub description: Option<String>,
    pub modified: Timestamp,
    #[serde(flatten)]
    pub turn: Option<TurnInfo>,
    /// A shell command that reopens the conversation of a turn, or of the note that answers `why`.
    pub resume: Option<String>,
    #[serde(skip)]
    pub unreadable_date: Option<String>,
}

impl NoteInfo {
    pub fn noun(&self) -> &'static str {
        if self.turn.is_some() { "turn" } else { "note" }
    }
}

impl Loaded {
    /// What `eval/`'s labels call it: a note's path, or a turn's key.
    pub fn label(&self) -> String {
        match &self.turn {
            Some(loaded) => loaded.record.turn.key.clone(),
            None => self.path.display().to_string(),
        }
    }

    /// Whether it is a turn whose prompt means little without the turn before it.
    pub fn is_a_reply(&self) -> bool {
        (self.turn.as_ref()).is_some_and(|loaded| turn_note::is_a_reply(&loaded.record.turn))
    }

    /// It is empty for a note.
    pub fn prompt(&self) -> &str {
        (self.turn.as_ref()).map_or("", |loaded| loaded.record.turn.prompt())
    }

    /// The line to report for one of the note's. All of a turn is at the line of its prompt.
    pub fn reported_line(&self, line: u32) -> u32 {
        if self.turn.is_some() {
            self.note.line
        } else {
            line
        }
    }
}

impl Catalog {
    pub fn holds_turns(&self) -> bool {
        self.archive.is_some()
    }

    /// The turns of excluded projects have no place, and no selection admits them.
    pub fn place(&self, doc: Doc) -> &Place {
        self.layout
            .any_place(self.snapshot.row(doc).place)
            .expect("every note, and every admitted turn, has a place in the layout")
    }

    pub fn project(&self, doc: Doc) -> &Project {
        self.layout.project_of(self.place(doc))
    }

    /// The whole file, or `None` if it has gone since the snapshot was taken.
    pub fn load_file(&self, doc: Doc) -> Option<Loaded> {
        if let Some(archive) = &self.archive {
            return self.load_turn(archive, doc);
        }
        let path = PathBuf::from(self.snapshot.path(doc).ok()?);
        Some(Loaded {
            doc,
            note: Masked::read(&path).ok()?,
            path,
            turn: None,
        })
    }

    /// Only the document's own section, where its file has several.
    pub fn load(&self, doc: Doc) -> Option<Loaded> {
        let (file, row) = (self.load_file(doc)?, self.snapshot.row(doc));
        if self.holds_turns() {
            return Some(file);
        }
        let note = file
            .note
            .into_searchable(row.source)
            .into_iter()
            .min_by_key(|section| section.line.abs_diff(row.line))?;
        Some(Loaded { note, ..file })
    }

    /// As [`Self::load`] for each, in parallel. A file of many sections is read once.
    pub fn load_all(&self, docs: &[Doc]) -> Vec<Option<Loaded>> {
        let row = |at: usize| self.snapshot.row(docs[at]);
        let mut order: Vec<usize> = (0..docs.len()).collect();
        order.sort_by_key(|&at| row(at).stamp);
        let files: Vec<&[usize]> = order
            .chunk_by(|&a, &b| row(a).stamp == row(b).stamp)
            .collect();
        let load_sections = |wanted: &&[usize]| -> Vec<Option<Loaded>> {
            if let [only] = wanted {
                return vec![self.load(docs[*only])];
            }
            let Some(file) = self.load_file(docs[wanted[0]]) else {
                return vec![None; wanted.len()];
            };
            let sections = file.note.into_searchable(row(wanted[0]).source);
            let section = |&at: &usize| {
                let before = sections.partition_point(|section| section.line < row(at).line);
                let note = sections.get(before).or(sections.last())?.clone();
                Some(Loaded {
                    doc: docs[at],
                    path: file.path.clone(),
                    note,
                    turn: None,
                })
            };
            wanted.iter().map(section).collect()
        };
        let sorted: Vec<_> = files
            .par_iter()
            .with_min_len(4)
            .flat_map_iter(load_sections)
            .collect();
        let mut loaded = vec![None; docs.len()];
        for (&at, note) in order.iter().zip(sorted) {
            loaded[at] = note;
        }
        loaded
    }

    pub fn info(
        &self,
        Loaded {
            doc,
            path,
            note,
            turn,
        }: &Loaded,
    ) -> NoteInfo {
        let (row, project) = (self.snapshot.row(*doc), self.project(*doc));
        NoteInfo {
            id: self.id(*doc),
            path: path.clone(),
            line: note.line,
            project: project.name.clone(),
            project_id: project.id.clone(),
            project_path: project.repository.path().map(Path::to_owned),
            source: row.source,
            kind: note.kind.clone(),
            name: note.name.clone(),
            description: note.description.clone(),
            modified: note.modified.unwrap_or_default(),
            unreadable_date: note.unreadable_date.clone(),
            turn: turn.as_deref().map(LoadedTurn::info),
            resume: turn.as_deref().and_then(LoadedTurn::resume_command),
        }
    }

    pub fn id(&self, doc: Doc) -> String {
        format!("{:010x}", self.snapshot.row(doc).id)
    }

    /// One document for each readable file.
    pub fn files(&self) -> impl Iterator<Item = Doc> {
        let mut previous = None;
        let starts_file = move |(_, row): &(Doc, &Row)| {
            row.content != 0 && previous.replace(row.stamp) != Some(row.stamp)
        };
        self.snapshot.rows().filter(starts_file).map(|(doc, _)| doc)
    }
}
