//! Reads a file, and turns it into the index's documents.

use std::io;
use std::path::Path;

use super::error::IndexError;
use super::schema::{Row, Zone};
use whydex_sources::{NoteFile, read_note};
use whydex_text::Document;
use whydex_text::note::Source;

/// A file to be indexed.
#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub place: u64,
    pub source: Source,
    pub file: &'a NoteFile,
}

/// Takes documents one at a time: first the texts, and then the row.
pub(super) trait DocumentSink {
    /// Returns the length of the text in positions.
    fn add_text(&mut self, zone: Zone, text: &str) -> u32;

    /// Adds to the body, once each, the terms that it does not have yet, and returns their number.
    fn add_mentions(&mut self, text: &str) -> u32;

    fn end_document(&mut self, row: Row, path: &str) -> Result<(), IndexError>;
}

/// A file that has been read and parsed, or that could not be.
pub(super) struct ReadFile<'a> {
    path: &'a str,
    row: Row,
    notes: Vec<Document>,
    /// The whole text of a MEMORY.md, whose entries lead a search to the notes that they describe.
    entries: Option<String>,
    /// A `modified` value that is not one clear date.
    pub unreadable_date: Option<String>,
    pub error: Option<io::Error>,
}

impl<'a> ReadFile<'a> {
    pub fn read(input: Input<'a>) -> Self {
        let Input {
            place,
            source,
            file,
        } = input;
        let mut read = Self {
            path: &file.path,
            row: Row::of_file(&file.path, file.stamp, place, source),
            notes: Vec::new(),
            entries: None,
            unreadable_date: None,
            error: None,
        };
        let path = Path::new(&*file.path);
        let mut text = match read_note(path) {
            Ok(text) => text,
            Err(error) => {
                read.error = Some(error);
                return read;
            }
        };
        read.row.content = text.content;
        // Another file has taken the listed one's place. If that one comes back it will have its
        // old stamp, which must not vouch for this text.
        if text.inode != file.inode {
            read.row.stamp = !file.stamp;
        }
        let (note, _) = text.mask_and_parse(path);
        read.unreadable_date.clone_from(&note.unreadable_date);
        if source == Source::MemoryIndex && !note.body.is_empty() {
            read.entries = Some(note.body.clone());
        }
        read.notes = note.into_searchable(source);
        read
    }

    pub fn add_to(&self, sink: &mut impl DocumentSink) -> Result<(), IndexError> {
        for note in &self.notes {
            let file_name = file_name_if_new(self.path, self.row.source, note);
            add_document(sink, self.row, note, file_name, self.path)?;
        }
        // A file with no note still needs a document for its stamp.
        if self.notes.is_empty() || self.entries.is_some() {
            sink.add_text(Zone::Body, self.entries.as_deref().unwrap_or_default());
            sink.end_document(self.row, self.path)?;
        }
        Ok(())
    }
}

/// A topic file's name, unless it only repeats the note's.
pub(super) fn file_name_if_new<'a>(path: &'a str, source: Source, note: &Document) -> &'a str {
    let stem = Path::new(path).file_stem().unwrap_or_default();
    let stem = stem.to_str().unwrap_or_default();
    if !source.has_sections() && !letters(stem).eq(letters(&note.name)) {
        stem
    } else {
        ""
    }
}

pub(super) fn add_document(
    sink: &mut impl DocumentSink,
    row: Row,
    document: &Document,
    file_name: &str,
    key: &str,
) -> Result<(), IndexError> {
    let mut lengths = [0; 2];
    for text in document.head().into_iter().chain([file_name]) {
        lengths[Zone::Head as usize] += sink.add_text(Zone::Head, text);
    }
    let said = document.after_prompt();
    let (said, narration) = said.split_at(said.len() - document.narration().len());
    for text in [said, &document.extra] {
        lengths[Zone::Body as usize] += sink.add_text(Zone::Body, text);
    }
    // An agent names whatever it touches between tools, again and again.
    if !narration.is_empty() {
        lengths[Zone::Body as usize] += sink.add_mentions(narration);
    }
    sink.end_document(row.of_document(document, lengths), key)
}

fn letters(text: &str) -> impl Iterator<Item = u8> {
    text.bytes()
        .filter(|byte| !byte.is_ascii() || byte.is_ascii_alphanumeric())
        .map(|byte| byte.to_ascii_lowercase())
}
