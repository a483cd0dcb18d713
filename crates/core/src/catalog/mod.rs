//! A corpus with its layout and a snapshot of its index: all that a request needs to be answered.

mod access;
mod commits;
mod filter;
mod find;
mod links;
mod masked;
mod mirrored;
mod promotion;
mod records;
mod replacement;
mod sessions;
mod suggestion;
mod turns;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::index::{Doc, Row, Snapshot, turn_document};
use crate::weights::Weights;
pub use access::Access;
pub use commits::may_be_a_hash;
pub use filter::{Dates, Filter, Selection};
pub use masked::Masked;
pub use sessions::{SeenSession, session_number, short_session_id, starts_session_id};
pub use suggestion::Suggestion;
use turns::load_turn;
pub use turns::{LoadedTurn, TurnInfo};
use whydex_sources::archive::Archive;
use whydex_sources::{Commit, Layout, Place, Project};
use whydex_text::note::Source;
use whydex_text::shorten;

const MAX_COLLEAGUES_PROJECT_CHARS: usize = 30;

#[derive(Clone)]
pub struct Catalog {
    pub layout: Arc<Layout>,
    pub snapshot: Arc<Snapshot>,
    pub weights: &'static Weights,
    pub corpus: Corpus,
    /// The notes of an extract, by their addresses. They have no files here.
    pub(crate) held_notes: Arc<HashMap<String, Masked>>,
}

/// Documents that are ranked together. Turns outnumber notes a hundredfold, and in one
/// index with them they would decide which words are rare.
#[derive(Clone)]
pub enum Corpus {
    Notes,
    Turns(Arc<Archive>),
    /// Decision records. They are files, and so share the index of notes.
    Records,
    Commits,
}

impl Corpus {
    /// It names the corpus's sections in weights.toml.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Notes => "notes",
            Self::Turns(_) => "turns",
            Self::Records => "records",
            Self::Commits => "commits",
        }
    }
}

/// A document's note, as it is on disk now.
#[derive(Clone)]
pub struct Loaded {
    pub doc: Doc,
    pub path: PathBuf,
    pub document: Masked,
    pub turn: Option<Arc<LoadedTurn>>,
    pub commit: Option<Arc<Commit>>,
}

/// The fields that every command reports of a note, with secrets masked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DocumentInfo {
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
    /// The hash of a commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// That of a commit, or the colleague whose text it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// The machine that has a note, if that is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// That of a decision record.
    pub status: Option<String>,
    /// A shell command that reopens the conversation of a turn, or of the note that answers `why`.
    pub resume: Option<String>,
    #[serde(skip)]
    pub unreadable_date: Option<String>,
}

impl DocumentInfo {
    /// For a turn of an imported chat, whose path is no file's.
    pub fn address(&self) -> Option<&str> {
        self.path.to_str().filter(|it| it.starts_with("https://"))
    }

    /// The time to show for it, which differs from `modified` if that is a bare date.
    pub fn time(&self) -> Timestamp {
        match self.source.has_files() {
            true => whydex_text::note_time(self.modified),
            false => self.modified,
        }
    }

    pub fn is_rewound(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.rewound)
    }

    /// The colleague whose text it is.
    pub fn colleague(&self) -> Option<&str> {
        self.author.as_deref().filter(|_| self.commit.is_none())
    }

    /// As "shop", "shop on laptop" or "shop by USER".
    pub fn whose(&self) -> String {
        match (self.colleague(), &self.machine) {
            (None, Some(machine)) => format!("{} on {machine}", self.project),
            (author, _) => with_author(&self.project, author),
        }
    }

    /// For a command that would change its file.
    pub fn ensure_is_here(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.machine.is_none(),
            "{} is a note of {}, and cannot be changed on this machine",
            self.name,
            self.whose()
        );
        Ok(())
    }

    pub fn noun(&self) -> &'static str {
        match self.source {
            Source::Conversation => "turn",
            Source::Adr => "record",
            Source::Commit => "commit",
            _ => "note",
        }
    }
}

/// A colleague chose the project's name, and must not be able to push their own out of sight with it.
pub(crate) fn with_author(project: &str, author: Option<&str>) -> String {
    match author {
        Some(author) => format!(
            "{} by {author}",
            shorten(project, MAX_COLLEAGUES_PROJECT_CHARS)
        ),
        None => project.to_owned(),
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

    pub fn is_a_reply(&self) -> bool {
        turn_document::is_a_reply(&self.document)
    }

    /// The line to report for one of the note's. All of a turn is at the line of its prompt.
    pub fn reported_line(&self, line: u32) -> u32 {
        if self.turn.is_some() || self.commit.is_some() {
            self.document.line
        } else {
            line
        }
    }
}

impl Catalog {
    pub fn new(corpus: Corpus, snapshot: Arc<Snapshot>, layout: Arc<Layout>) -> Self {
        Self {
            weights: Weights::of_corpus(corpus.name()),
            layout,
            snapshot,
            corpus,
            held_notes: Arc::default(),
        }
    }

    pub fn archive(&self) -> Option<&Arc<Archive>> {
        match &self.corpus {
            Corpus::Turns(archive) => Some(archive),
            _ => None,
        }
    }

    pub fn holds_turns(&self) -> bool {
        self.archive().is_some()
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
        let key = self.snapshot.path(doc).ok()?;
        match &self.corpus {
            Corpus::Turns(archive) => load_turn(archive, &key, doc, None),
            Corpus::Commits => self.load_commit(&key, doc),
            Corpus::Notes | Corpus::Records => {
                let file = match self.layout.is_extract {
                    true => self.held_notes.get(&key)?.clone(),
                    false => Masked::read(Path::new(&key)).ok()?,
                };
                Some(Loaded {
                    doc,
                    document: match self.snapshot.row(doc).source {
                        Source::Adr => file.into_searchable(Source::Adr).pop()?,
                        _ => file,
                    },
                    path: key.into(),
                    turn: None,
                    commit: None,
                })
            }
        }
    }

    /// Where a document is, without loading it. A commit is in its repository's folder.
    pub fn path(&self, doc: Doc) -> anyhow::Result<PathBuf> {
        match self.corpus {
            Corpus::Commits => Ok(self.place(doc).path.clone()),
            _ => Ok(self.snapshot.path(doc)?.into()),
        }
    }

    /// Only the document's own section, where its file has several.
    pub fn load(&self, doc: Doc) -> Option<Loaded> {
        self.load_sections(&[doc])?.pop()
    }

    /// `docs` are all of one file.
    fn load_sections(&self, docs: &[Doc]) -> Option<Vec<Loaded>> {
        let (file, source) = (self.load_file(docs[0])?, self.snapshot.row(docs[0]).source);
        if !source.has_sections() {
            return Some(vec![file]);
        }
        let sections = file.document.into_searchable(source);
        let section = |&doc: &Doc| {
            let line = self.snapshot.row(doc).line;
            let before = sections.partition_point(|section| section.line < line);
            Some(Loaded {
                doc,
                path: file.path.clone(),
                document: sections.get(before).or(sections.last())?.clone(),
                turn: None,
                commit: None,
            })
        };
        docs.iter().map(section).collect()
    }

    /// As [`Self::load`] for each of the different `docs`, in parallel. A file of many sections is read once.
    pub fn load_all(&self, docs: &[Doc]) -> Vec<Option<Loaded>> {
        let stamp = |doc: &Doc| self.snapshot.row(*doc).stamp;
        let mut sorted = docs.to_vec();
        sorted.sort_by_key(stamp);
        let files: Vec<&[Doc]> = sorted.chunk_by(|a, b| stamp(a) == stamp(b)).collect();
        let loaded = (files.par_iter().with_min_len(4)).filter_map(|it| self.load_sections(it));
        let mut by_doc: HashMap<Doc, Loaded> =
            loaded.flatten_iter().map(|it| (it.doc, it)).collect();
        docs.iter().map(|doc| by_doc.remove(doc)).collect()
    }

    pub fn info(&self, loaded: &Loaded) -> DocumentInfo {
        let (note, turn) = (&loaded.document, &loaded.turn);
        let (row, project) = (self.snapshot.row(loaded.doc), self.project(loaded.doc));
        let (place, commit) = (self.place(loaded.doc), loaded.commit.as_deref());
        DocumentInfo {
            id: self.id(loaded.doc),
            path: loaded.path.clone(),
            line: note.line,
            project: project.name.clone(),
            project_id: project.id.clone(),
            project_path: project.repository.path().map(Path::to_owned),
            source: row.source,
            kind: note.kind.clone().filter(|_| turn.is_none()),
            name: note.name.clone(),
            description: note.description.clone(),
            modified: note.modified.unwrap_or_default(),
            unreadable_date: note.unreadable_date.clone(),
            turn: turn.as_deref().map(LoadedTurn::info),
            commit: commit.map(|it| it.hash.clone()),
            author: commit
                .map(|it| &it.author)
                .or(place.author.as_ref())
                .cloned(),
            machine: place.machine.clone(),
            status: note.status.clone(),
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
