//! What the index holds of a note.
//!
//! Terms come with counts and no positions, and the text is not stored: phrases, nearness and
//! passages are worked out on the few best notes, read from the disk.

use std::path::Path;

use tantivy::TantivyDocument;
use tantivy::schema::{
    FAST, Field, IndexRecordOption, NumericOptions, STORED, Schema, TextFieldIndexing, TextOptions,
};
use xxhash_rust::xxh3::xxh3_64;

use crate::note::{Note, Source};

/// Raise it when the schema, the analyser or the reading of notes changes.
pub(super) const FORMAT: u64 = 2;

/// The part of a note that a term stands in.
#[derive(Clone, Copy)]
pub enum Zone {
    /// The name, the description and the file's name.
    Head,
    /// The body and all other frontmatter.
    Body,
}

impl Zone {
    pub const BOTH: [Self; 2] = [Self::Head, Self::Body];

    pub(super) fn field(self) -> Field {
        Field::from_field_id(self as u32)
    }
}

pub(super) const PATH: Field = Field::from_field_id(2);
pub(super) const STAMP: Field = Field::from_field_id(FIRST_COLUMN);
pub(super) const PLACE: Field = Field::from_field_id(FIRST_COLUMN + 1);
const FIRST_COLUMN: u32 = 3;
pub(super) const COLUMNS: [&str; 9] = [
    "stamp", "place", "content", "identity", "id", "modified", "kind", "section", "lengths",
];

pub(super) fn schema() -> Schema {
    let mut schema = Schema::builder();
    let terms = TextFieldIndexing::default()
        .set_index_option(IndexRecordOption::WithFreqs)
        .set_fieldnorms(false);
    for name in ["head", "body"] {
        schema.add_text_field(
            name,
            TextOptions::default().set_indexing_options(terms.clone()),
        );
    }
    schema.add_text_field("path", STORED);
    for name in &COLUMNS[..2] {
        schema.add_u64_field(name, NumericOptions::default().set_indexed().set_fast());
    }
    for name in &COLUMNS[2..] {
        schema.add_u64_field(name, FAST);
    }
    schema.build()
}

/// What filters and scores need to know of a document without reading its file.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub stamp: u64,
    pub place: u64,
    /// A hash of the file's bytes, or zero if it could not be read.
    pub content: u64,
    /// See [`Note::identity`].
    pub identity: u64,
    /// A hash of the path: the id that people see.
    pub id: u64,
    pub modified: i64,
    pub kind: u64,
    pub source: Source,
    /// Zero for a document that only records a file with nothing to search in it.
    pub line: u32,
    /// By [`Zone`].
    pub lengths: [u32; 2],
}

impl Row {
    pub fn is_note(&self) -> bool {
        self.line != 0
    }

    fn to_columns(self) -> [u64; COLUMNS.len()] {
        let section = u64::from(self.line) << 2 | self.source as u64;
        let lengths = u64::from(self.lengths[1]) << 32 | u64::from(self.lengths[0]);
        [
            self.stamp,
            self.place,
            self.content,
            self.identity,
            self.id,
            self.modified.cast_unsigned(),
            self.kind,
            section,
            lengths,
        ]
    }

    pub(super) fn from_columns(columns: [u64; COLUMNS.len()]) -> Self {
        let [
            stamp,
            place,
            content,
            identity,
            id,
            modified,
            kind,
            section,
            lengths,
        ] = columns;
        let (source, line) = (Source::ALL[section as usize & 3], (section >> 2) as u32);
        let lengths = [lengths as u32, (lengths >> 32) as u32];
        Self {
            stamp,
            place,
            content,
            identity,
            id,
            modified: modified.cast_signed(),
            kind,
            source,
            line,
            lengths,
        }
    }

    /// The row of a file, before anything is known of what it says.
    pub(super) fn of_file(path: &str, stamp: u64, place: u64, source: Source) -> Self {
        Self {
            stamp,
            place,
            source,
            id: note_id(path),
            ..Self::from_columns([0; COLUMNS.len()])
        }
    }

    /// The row of one of this file's notes, whose texts `add_texts` indexes and measures.
    pub(super) fn of_note(
        self,
        path: &str,
        note: &Note,
        mut add_texts: impl FnMut(Zone, &[&str]) -> u32,
    ) -> Self {
        let file_stem = Path::new(path)
            .file_stem()
            .and_then(|stem| stem.to_str())
            .unwrap_or_default();
        let is_news = self.source.is_topic() && !letters(file_stem).eq(letters(&note.name));
        let head = [
            &*note.name,
            note.description.as_deref().unwrap_or_default(),
            if is_news { file_stem } else { "" },
        ];
        Self {
            identity: note.identity(),
            modified: note.modified.unwrap_or_default().as_second(),
            kind: note.kind.as_deref().map_or(0, kind_hash),
            line: note.line,
            lengths: [
                add_texts(Zone::Head, &head),
                add_texts(Zone::Body, &[&note.body, &note.extra]),
            ],
            ..self
        }
    }

    /// What tantivy stores. The postings are the inverter's.
    pub(super) fn document(self, path: &str) -> TantivyDocument {
        let mut document = TantivyDocument::with_capacity(path.len() + 128);
        document.add_text(PATH, path);
        for (field, value) in (FIRST_COLUMN..).zip(self.to_columns()) {
            document.add_u64(Field::from_field_id(field), value);
        }
        document
    }
}

/// Forty bits, shown as ten hexadecimal digits.
pub fn note_id(path: &str) -> u64 {
    xxh3_64(path.as_bytes()) >> 24
}

pub fn kind_hash(kind: &str) -> u64 {
    xxh3_64(kind.as_bytes())
}

fn letters(text: &str) -> impl Iterator<Item = u8> {
    text.bytes()
        .filter(|byte| !byte.is_ascii() || byte.is_ascii_alphanumeric())
        .map(|byte| byte.to_ascii_lowercase())
}
