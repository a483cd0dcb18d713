//! The turns, commits and notes that a question about code is answered from.

use std::cmp::Reverse;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::scope::Scope;
use crate::catalog::{DocumentInfo, Loaded};
use crate::index::Doc;
use crate::why::Connection;
use whydex_sources::Commit;
use whydex_text::note::Source;
use whydex_text::{is_stop_word, shorten, stem, words};

const MAX_TURNS: usize = 12;
const MAX_COMMITS: usize = 5;
/// The messages share so many, which is half a page of evidence.
const MAX_MESSAGE_CHARS: usize = 4000;
const MAX_NOTES: usize = 3;
const MAX_NOTES_READ: usize = 40;

/// What is said of the code itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trace {
    /// As it was typed.
    pub name: String,
    /// The start of the lines, masked.
    pub code: String,
    /// Whether it is about a whole file, whose story is told in the order of time.
    pub is_story: bool,
    pub remarks: Vec<String>,
    /// Whether it must be kept from the judge.
    pub is_private: bool,
}

/// A turn or a note, with what it has to do with the code.
pub struct Tie {
    pub loaded: Loaded,
    pub connection: Connection,
    /// What shows that, as a sentence.
    pub basis: String,
    /// Those of the lines that it wrote.
    pub lines: Vec<usize>,
}

/// A commit's subject and body. It is read from git, and so need not be in any index.
pub struct Message {
    pub note: DocumentInfo,
    pub text: String,
}

#[derive(Default)]
pub struct Traced {
    pub trace: Trace,
    /// The words of the code, by which the passages that bear on it are known.
    pub subject: String,
    /// The most important first.
    pub ties: Vec<Tie>,
    /// The tie that wrote the most of it.
    pub author: Option<usize>,
    pub messages: Vec<Message>,
}

impl Traced {
    /// Whether a turn is known to have written the lines, or to have edited the file.
    pub fn has_a_writer(&self) -> bool {
        let has_edited = |it: &Tie| it.connection == Connection::EditedFile;
        self.author.is_some() || self.ties.iter().any(has_edited)
    }

    pub(super) fn remark(&mut self, remark: &str) {
        if !self.trace.remarks.iter().any(|it| it == remark) {
            self.trace.remarks.push(remark.to_owned());
        }
    }

    /// A reply such as "yes, do it" brings the turn before it.
    pub(super) fn add_turn(
        &mut self,
        scope: &Scope<'_>,
        doc: Doc,
        connection: Connection,
        basis: &str,
    ) -> Result<()> {
        let is_wanted = |row| scope.selection.admits(row);
        let Some(turns) = scope.turns.filter(|it| is_wanted(it.snapshot.row(doc))) else {
            return Ok(());
        };
        let is_before = |it: &Tie| it.connection == Connection::TurnBefore;
        self.ties
            .retain(|it| it.loaded.doc != doc || !is_before(it));
        if self.ties.iter().filter(|it| !is_before(it)).count() == MAX_TURNS {
            self.remark("There are more turns. `whydex log --file` lists a file's sessions.");
        } else if let Some(loaded) = turns.load(doc) {
            let before = match loaded.is_a_reply() && connection != Connection::MadeCommit {
                true => turns.turn_before(&loaded, scope.selection)?,
                false => None,
            };
            self.tie(loaded, connection, basis);
            if let Some(before) = before {
                self.tie(before, Connection::TurnBefore, "The request replies to it.");
            }
        }
        Ok(())
    }

    pub(super) fn add_commits(&mut self, scope: &Scope<'_>, commits: Vec<Commit>) {
        if commits.len() > MAX_COMMITS {
            self.remark("There are more commits.");
        }
        let (top, layout) = (scope.tree.top(), &scope.notes.layout);
        let project = layout.projects_at(top).into_iter().next();
        let project = project.map(|at| &layout.projects[at]);
        let folder = top.file_name().unwrap_or_default().to_string_lossy();
        let chars = MAX_MESSAGE_CHARS / commits.len().clamp(1, MAX_COMMITS);
        let text = |it: &Commit| format!("{}\n\n{}", it.subject, it.body);
        let message = |commit: Commit| Message {
            text: shorten(text(&commit).trim(), chars).into_owned(),
            note: DocumentInfo {
                id: format!("{:.10}", commit.hash),
                path: top.to_owned(),
                line: 1,
                project: project.map_or(&*folder, |it| &it.name).to_owned(),
                project_id: project.map_or("", |it| &it.id).to_owned(),
                project_path: Some(top.to_owned()),
                source: Source::Commit,
                kind: None,
                name: commit.subject,
                description: None,
                modified: commit.time,
                turn: None,
                commit: Some(commit.hash),
                author: Some(commit.author),
                machine: None,
                status: None,
                resume: None,
                unreadable_date: None,
            },
        };
        self.messages = commits.into_iter().take(MAX_COMMITS).map(message).collect();
    }

    /// The repository's own notes that name the file, and no other of the same name.
    pub(super) fn add_notes(&mut self, scope: &Scope<'_>, path: &str) -> Result<()> {
        let (notes, name) = (scope.notes, path.rsplit('/').next().unwrap_or(path));
        self.subject = format!("{} {name}", self.trace.code);
        let mut docs = Vec::from_iter(notes.snapshot.docs_holding_all(&terms(name))?.iter());
        docs.retain(|&doc| scope.selection.admits(notes.snapshot.row(doc)));
        docs.retain(|&doc| scope.projects.contains(&notes.place(doc).project));
        docs.sort_by_key(|&doc| Reverse(notes.snapshot.row(doc).modified));
        docs.truncate(MAX_NOTES_READ);
        let loaded = docs.into_iter().filter_map(|doc| notes.load(doc));
        let naming = loaded.filter(|it| names(&it.document.body, path));
        for note in naming.take(MAX_NOTES) {
            self.tie(note, Connection::NamesFile, "It names the file.");
        }
        Ok(())
    }

    fn tie(&mut self, loaded: Loaded, connection: Connection, basis: &str) {
        let is_it = |it: &Tie| it.loaded.doc == loaded.doc && it.loaded.path == loaded.path;
        if !self.ties.iter().any(is_it) {
            self.ties.push(Tie {
                loaded,
                connection,
                basis: basis.to_owned(),
                lines: Vec::new(),
            });
        }
    }
}

/// Whether the text has the path or its end, or the path with the folders above it.
fn names(text: &str, path: &str) -> bool {
    let own = format!("/{path}");
    let pieces = text.split(|c: char| c.is_whitespace() || "`'\"()[]<>,;:*#@?!".contains(c));
    let bare = pieces.map(|it| it.trim_start_matches("./").trim_end_matches('.'));
    let mut named = bare.map(|it| format!("/{it}"));
    named.any(|it| own.ends_with(&it) || it.ends_with(&own) && path.contains('/'))
}

pub(super) fn terms(text: &str) -> Vec<String> {
    let telling = words(text).into_iter().filter(|it| !is_stop_word(&it.text));
    telling.map(|it| stem(&it.text).into_owned()).collect()
}
