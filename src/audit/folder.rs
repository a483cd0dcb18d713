//! One place's files, read once for all the checks.

use std::path::PathBuf;

use super::{Check, Finding};
use crate::catalog::{Catalog, Selection};
use crate::index::{Doc, Row};
use crate::note::{Link, Note, Source, Targets, links};
use crate::sources::{Place, Project, read_note};
use crate::text::count_newlines;

pub(super) struct Folder<'a> {
    pub place: &'a Place,
    pub project: &'a Project,
    pub files: Vec<File>,
    pub targets: Targets,
}

pub(super) struct File {
    pub path: PathBuf,
    id: String,
    pub source: Source,
    pub text: String,
    /// With secrets masked, so that no quotation cuts one in two and lets it through.
    pub note: Note,
    pub links: Vec<Link>,
    /// Whether the filter asks about it. The others are still what links lead to.
    pub is_checked: bool,
}

impl<'a> Folder<'a> {
    pub fn read(
        catalog: &'a Catalog,
        selection: &Selection,
        place: &'a Place,
        docs: &[Doc],
    ) -> Self {
        let read = |&doc: &Doc| {
            let (path, row) = (
                PathBuf::from(catalog.snapshot.path(doc).ok()?),
                catalog.snapshot.row(doc),
            );
            let read = read_note(&path).ok()?;
            let note = read.parse(&path).with_secrets_masked();
            // A MEMORY.md of pointers alone has nothing to search, and so no date in the index.
            let modified = note.modified.unwrap_or_default().as_second();
            Some(File {
                id: catalog.id(doc),
                source: row.source,
                is_checked: selection.admits(&Row {
                    line: 1,
                    modified,
                    ..*row
                }),
                links: links(&read.text),
                text: read.text,
                note,
                path,
            })
        };
        let files: Vec<File> = docs.iter().filter_map(read).collect();
        let targets = Targets::new(files.iter().map(|file| (&*file.path, &*file.note.name)));
        Self {
            place,
            project: catalog.layout.project_of(place),
            files,
            targets,
        }
    }

    pub fn checked(&self) -> impl Iterator<Item = &File> {
        self.files.iter().filter(|file| file.is_checked)
    }

    pub fn finding(
        &self,
        check: Check,
        file: &File,
        line: u32,
        message: &str,
        fix: &str,
    ) -> Finding {
        let id = file.source.is_topic().then(|| file.id.clone());
        Finding {
            id,
            ..Finding::new(check, self.project, &file.path, line, message, fix)
        }
    }

    /// As a line of MEMORY.md would name it.
    pub fn name_of(&self, file: &File) -> String {
        file.path
            .strip_prefix(&self.place.path)
            .unwrap_or(&file.path)
            .display()
            .to_string()
    }
}

impl File {
    pub fn line_at(&self, offset: usize) -> u32 {
        1 + count_newlines(&self.text[..offset])
    }
}
