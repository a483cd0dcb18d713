//! How a finding can be mended, as a value. `tidy` turns these into a plan; nothing here writes.

use std::ops::Range;
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

use whydex_text::shorten;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Repair {
    /// Add an entry for the finding's note at the end of `index`.
    List { index: PathBuf, entry: Entry },
    /// Take these spans out of the finding's file: a dead entry's lines, or just a link's markup.
    Cut {
        spans: Vec<Range<usize>>,
        of: Version,
    },
    /// Put the frontmatter value on the finding's line in quotes.
    Quote,
    /// Write over a secret in the finding's file.
    Redact { span: Range<usize>, of: Version },
    /// Move a memory folder, joining it to any that is there.
    Move { from: PathBuf, to: PathBuf },
}

/// The parts of a line of MEMORY.md, none of which holds any markup.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub title: String,
    pub destination: String,
    pub summary: String,
}

/// Identifies the masked text that a repair's spans point into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(u64);

impl Version {
    pub fn of(masked_text: &str) -> Self {
        Self(xxh3_64(masked_text.as_bytes()))
    }
}

impl Entry {
    /// The line without its line end, and with at most so many characters of the summary.
    pub fn line(&self, summary_chars: usize) -> String {
        let link = format!("- [{}]({})", self.title, self.destination);
        if self.summary.is_empty() || summary_chars == 0 {
            link
        } else {
            format!("{link} — {}", shorten(&self.summary, summary_chars))
        }
    }
}
