//! Reads one note's file, within the stated limits.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use jiff::Timestamp;

use crate::platform;
use whydex_text::Document;
use whydex_text::{Secret, find_secrets, mask, mask_secrets};

pub const INDEX_FILE: &str = "MEMORY.md";
/// Where `audit --fix` puts the lines of an index that is too long. No client loads it by itself.
pub const CONTINUED_INDEX_FILE: &str = "MEMORY-continued.md";
pub const MAX_NOTE_BYTES: u64 = 8 << 20;

pub struct NoteText {
    pub text: String,
    /// A hash of the file's bytes. Never zero.
    pub content: u64,
    pub mtime: Timestamp,
    pub inode: u64,
}

impl NoteText {
    /// Masks the whole text, and only then takes it apart. Also returns what was masked.
    pub fn mask_and_parse(&mut self, path: &Path) -> (Document, Vec<Secret>) {
        let secrets = find_secrets(&self.text);
        if let Cow::Owned(masked) = mask(&self.text, &secrets) {
            self.text = masked;
        }
        let mut note = self.parse(path);
        // YAML's escapes and folded lines can spell a secret that the file's own text does not.
        for field in std::iter::once(&mut note.name).chain(&mut note.description) {
            if !self.holds(field) {
                *field = mask_secrets(field).into_owned();
            }
        }
        (note, secrets)
    }

    /// A field stands near the top, and is found there sooner than a searcher is built.
    fn holds(&self, field: &str) -> bool {
        const TRIES: usize = 32;
        let (text, field) = (self.text.as_bytes(), field.as_bytes());
        let mut starts = memchr::memchr_iter(*field.first().unwrap_or(&0), text).take(TRIES);
        starts.any(|at| text[at..].starts_with(field))
            || memchr::memmem::find(text, field).is_some()
    }

    /// The note, dated by the file where it gives no date of its own.
    pub fn parse(&self, path: &Path) -> Document {
        let mut note = Document::parse(
            &self.text,
            &path.file_stem().unwrap_or_default().to_string_lossy(),
        );
        note.modified.get_or_insert(self.mtime);
        note
    }
}

pub fn is_index_file(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.eq_ignore_ascii_case(INDEX_FILE) || name == CONTINUED_INDEX_FILE)
}

pub fn read_note(path: &Path) -> io::Result<NoteText> {
    let (file, metadata) = platform::open_regular(path)?;
    let bytes = platform::read_opened(&file, &metadata, MAX_NOTE_BYTES)?;
    let text = whydex_text::decode(&bytes).into_owned();
    if memchr::memchr_iter(0, text.as_bytes()).count() * 10 > text.len() {
        return Err(io::Error::other(
            "binary, or UTF-16 with no byte order mark; save it as UTF-8",
        ));
    }
    let mtime = Timestamp::try_from(metadata.modified()?)
        .and_then(|time| Timestamp::from_second(time.as_second()));
    Ok(NoteText {
        text,
        content: xxhash_rust::xxh3::xxh3_64(&bytes) | 1,
        mtime: mtime.unwrap_or_default(),
        inode: platform::inode(&file, &metadata)?,
    })
}
