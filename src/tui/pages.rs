//! The files that previews show. Each is read and parsed once, until the loader answers again.

use std::ops::Range;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::catalog::Masked;
use crate::note::Part;

/// Walking down a long list must not keep every file that it has passed.
const MAX_PAGES: usize = 32;

/// A file with its secrets masked. One that cannot be read is empty.
#[derive(Default)]
pub(super) struct Page {
    pub lines: Vec<String>,
    pub description: Option<String>,
    pub body_line: u32,
    /// The numbers of the lines on which the note gives its reasons.
    pub reasons: Vec<Range<u32>>,
}

#[derive(Default)]
pub(super) struct Pages(HashMap<PathBuf, Page>);

impl Pages {
    pub fn get(&mut self, path: &Path) -> &Page {
        if self.0.len() >= MAX_PAGES && !self.0.contains_key(path) {
            self.clear();
        }
        let read = || Masked::read(path).map(Page::of).unwrap_or_default();
        self.0.entry(path.to_owned()).or_insert_with(read)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl Page {
    fn of(note: Masked) -> Self {
        let parts = note.labelled_parts().into_iter();
        let reasons = parts
            .filter(|(part, _)| *part == Part::Why)
            .map(|(_, span)| note.line_at(span.start)..note.line_at(span.end) + 1);
        Self {
            lines: note.file_text().lines().map(str::to_owned).collect(),
            description: note.description.clone(),
            body_line: note.body_line,
            reasons: reasons.collect(),
        }
    }
}
