//! A note whose secrets are masked. The only ways to get one are to read a file through here, and
//! to take a turn or a commit, which come masked.

use std::io;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use whydex_sources::{Commit, NoteText, read_note};
use whydex_text::Document;
use whydex_text::Secret;
use whydex_text::note::Source;

/// Whatever is quoted or cut from it is safe to show, because the whole file was masked first.
#[derive(Clone, Debug)]
pub struct Masked {
    note: Document,
    file: Arc<MaskedFile>,
}

#[derive(Debug)]
struct MaskedFile {
    text: String,
    secrets: Vec<Secret>,
}

impl Masked {
    /// Reads a file, masks it, and only then takes it apart.
    pub fn read(path: &Path) -> io::Result<Self> {
        Ok(Self::of_text(read_note(path)?, path))
    }

    pub(crate) fn of_text(mut file: NoteText, path: &Path) -> Self {
        let (note, secrets) = file.mask_and_parse(path);
        let text = file.text;
        Self {
            note,
            file: Arc::new(MaskedFile { text, secrets }),
        }
    }

    /// The archive masks a turn as it loads it.
    pub(super) fn of_turn(note: Document) -> Self {
        Self {
            file: Arc::new(MaskedFile {
                text: note.body.clone(),
                secrets: Vec::new(),
            }),
            note,
        }
    }

    pub(super) fn of_commit(commit: &Commit) -> Self {
        let text = format!("{}\n\n{}\n", commit.subject, commit.body);
        let secrets = Vec::new();
        Self {
            note: commit.document(),
            file: Arc::new(MaskedFile { text, secrets }),
        }
    }

    /// The whole file, with the offsets and line numbers that it has unmasked.
    pub fn file_text(&self) -> &str {
        &self.file.text
    }

    /// What was masked in the whole file, with spans in `file_text`.
    pub fn secrets(&self) -> &[Secret] {
        &self.file.secrets
    }

    /// Makes the description of a note with no body its body, so that it has passages.
    pub fn fill_empty_body(&mut self) -> bool {
        let Some(description) = self
            .note
            .description
            .as_ref()
            .filter(|_| self.note.body.trim().is_empty())
        else {
            return false;
        };
        (self.note.body, self.note.body_line) = (description.clone(), self.note.description_line);
        true
    }

    /// The notes that a file of this `source` is searched as.
    pub(super) fn into_searchable(self, source: Source) -> Vec<Self> {
        let Self { note, file } = self;
        let with_file = |note| Self {
            note,
            file: Arc::clone(&file),
        };
        note.into_searchable(source)
            .into_iter()
            .map(with_file)
            .collect()
    }
}

impl Deref for Masked {
    type Target = Document;

    fn deref(&self) -> &Document {
        &self.note
    }
}
