//! A layout and the snapshot that agrees with it: all that a request needs to be answered.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::schema::note_id;
use super::snapshot::{Doc, Snapshot};
use crate::note::{Note, Source};
use crate::sources::{Layout, Place, Project, read_note};
use crate::text::mask_secrets;

#[derive(Clone)]
pub struct Catalog {
    pub layout: Arc<Layout>,
    pub snapshot: Arc<Snapshot>,
}

/// A document's note, as it is on disk now.
#[derive(Clone)]
pub struct Loaded {
    pub doc: Doc,
    pub path: PathBuf,
    pub note: Note,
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
}

impl Catalog {
    pub fn place(&self, doc: Doc) -> &Place {
        self.layout.place(self.snapshot.row(doc).place).expect("reconciling leaves no document outside the layout")
    }

    pub fn project(&self, doc: Doc) -> &Project {
        self.layout.project_of(self.place(doc))
    }

    /// The whole file, or `None` if it has gone since the snapshot was taken.
    pub fn load_file(&self, doc: Doc) -> Option<Loaded> {
        let path = PathBuf::from(self.snapshot.path(doc).ok()?);
        Some(Loaded { doc, note: read_note(&path).ok()?.parse(&path), path })
    }

    /// Only the document's own section, where its file has several.
    pub fn load(&self, doc: Doc) -> Option<Loaded> {
        let (file, row) = (self.load_file(doc)?, self.snapshot.row(doc));
        let note =
            file.note.into_searchable(row.source).into_iter().min_by_key(|section| section.line.abs_diff(row.line))?;
        Some(Loaded { note, ..file })
    }

    pub fn info(&self, Loaded { doc, path, note }: &Loaded) -> NoteInfo {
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
            name: mask_secrets(&note.name).into_owned(),
            description: note.description.as_deref().map(|text| mask_secrets(text).into_owned()),
            modified: note.modified.unwrap_or_default(),
        }
    }

    pub fn id(&self, doc: Doc) -> String {
        format!("{:010x}", self.snapshot.row(doc).id)
    }

    /// One document for each readable file.
    pub fn files(&self) -> impl Iterator<Item = Doc> {
        let mut previous = None;
        let starts_file =
            move |(_, row): &(Doc, &super::Row)| row.content != 0 && previous.replace(row.stamp) != Some(row.stamp);
        self.snapshot.rows().filter(starts_file).map(|(doc, _)| doc)
    }

    /// The indexed file that an id, the start of an id or an absolute path names, among those `admitted`.
    pub fn find(&self, name: &str, admitted: impl Fn(Doc) -> bool) -> Result<Option<Doc>> {
        let files = || self.files().filter(|&doc| admitted(doc));
        let id_of = |doc| self.snapshot.row(doc).id;
        if let (4..=10, Ok(start)) = (name.len(), u64::from_str_radix(name, 16)) {
            let found: Vec<Doc> =
                files().filter(|&doc| id_of(doc) >> (4 * (10 - name.len())) == start).take(2).collect();
            if found.len() > 1 {
                bail!("more than one note has the id {name}; give the whole id or the path");
            }
            return Ok(found.first().copied());
        }
        // Hits are printed as `path:line`, and get pasted that way.
        let path = name.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok()).map_or(name, |(path, _)| path);
        let id = note_id(path);
        if let Some(doc) =
            files().find(|&doc| id_of(doc) == id && self.snapshot.path(doc).is_ok_and(|found| found == path))
        {
            return Ok(Some(doc));
        }
        let Ok(real) = Path::new(path).canonicalize() else { return Ok(None) };
        let is_same_file = |doc| {
            self.snapshot.path(doc).is_ok_and(|found| Path::new(&found).canonicalize().is_ok_and(|found| found == real))
        };
        Ok(files().find(|&doc| real.starts_with(&self.place(doc).real) && is_same_file(doc)))
    }
}
