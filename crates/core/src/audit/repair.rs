//! How a finding can be mended, as a value. `tidy` turns these into a plan; nothing here writes.

use std::ops::Range;
use std::path::PathBuf;

use whydex_text::shorten;

#[derive(Clone, Debug)]
pub enum Repair {
    /// Add an entry for the finding's note at the end of `index`.
    List { index: PathBuf, entry: NewEntry },
    /// Take these spans out of the finding's file: a dead entry's lines, or just a link's markup.
    Cut(Vec<Range<usize>>),
    /// Put the frontmatter value on the finding's line in quotes.
    Quote,
    /// Write over a secret in the finding's file.
    Redact(Range<usize>),
    /// Move the end of the finding's MEMORY.md to a file that it links.
    Shorten,
    /// Move a memory folder, joining it to any that is there.
    Move { from: PathBuf, to: PathBuf },
}

/// A line to add to MEMORY.md.
#[derive(Clone, Debug)]
pub struct NewEntry {
    /// Such as `- [Title](file.md)`.
    pub link: String,
    /// It holds no markup, so it can be cut anywhere.
    pub summary: String,
}

impl NewEntry {
    /// The line without its line end, and with at most so many characters of the summary.
    pub fn line(&self, summary_chars: usize) -> String {
        if self.summary.is_empty() || summary_chars == 0 {
            self.link.clone()
        } else {
            format!("{} — {}", self.link, shorten(&self.summary, summary_chars))
        }
    }
}

/// A path as the destination of a Markdown link. Only what would end a destination or change its
/// meaning is escaped, so that a name such as `café.md` stays readable.
pub(crate) fn escaped_destination(path: &str) -> String {
    let mut escaped = String::new();
    for c in path.chars() {
        if c.is_ascii_control() || " ()<>[]#%&`\\".contains(c) {
            escaped += percent_encoding::percent_encode_byte(c as u8);
        } else {
            escaped.push(c);
        }
    }
    escaped
}
