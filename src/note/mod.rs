//! Bytes to a note, with no I/O. Any input gives a note; what was wrong with it is `audit`'s to say.

mod deadline;
mod decisions;
mod entries;
mod expiry;
mod frontmatter;
mod labels;
mod links;
pub mod load_limit;
mod markdown;
mod sections;
mod source;
mod targets;
mod yaml;

use jiff::Timestamp;
use xxhash_rust::xxh3::Xxh3Default;

use crate::text;
pub use frontmatter::Frontmatter;
pub use labels::Part;
pub use links::{Link, LinkKind, link_key, links};
pub use markdown::{Block, BlockKind, blocks, prose_lines, typed_blocks, without_marker};
pub use source::Source;
pub use targets::Targets;

const MAX_NAME_CHARS: usize = 300;
const MAX_DESCRIPTION_CHARS: usize = 2000;

/// A topic file, or one section of an instruction file or of a MEMORY.md.
#[derive(Clone, Debug, Default)]
pub struct Note {
    /// `name`, else the first heading, else the file's name.
    pub name: String,
    pub description: Option<String>,
    /// `type`, in lower case.
    pub kind: Option<String>,
    pub modified: Option<Timestamp>,
    /// A `modified` value that is no date, or that can be read as two.
    pub unreadable_date: Option<String>,
    pub session: Option<String>,
    /// All other frontmatter, as written.
    pub extra: String,
    pub body: String,
    /// Where the note, its description and its body start in the file, counted from 1.
    pub line: u32,
    pub description_line: u32,
    pub body_line: u32,
}

impl Note {
    pub fn parse(text: &str, file_stem: &str) -> Self {
        let frontmatter = Frontmatter::find(text);
        let mut note = Self {
            line: 1,
            description_line: 1,
            extra: frontmatter.preamble.trim().to_owned(),
            ..Self::default()
        };
        for entry in frontmatter.entries() {
            note.take(&entry);
        }
        let body = &text[frontmatter.body_start..];
        let blank = body.len() - body.trim_start().len();
        let start = frontmatter.body_start + body[..blank].rfind('\n').map_or(0, |at| at + 1);
        note.body = text[start..].trim_end().to_owned();
        note.body_line = 1 + text::count_newlines(&text[..start]);
        if note.name.is_empty() {
            let title = sections::first_heading(&note.body).unwrap_or(file_stem);
            note.name = text::shorten(title, MAX_NAME_CHARS).into_owned();
        }
        note
    }

    /// A later value replaces an earlier one, since a tool's own block goes above the real one.
    fn take(&mut self, entry: &frontmatter::Entry<'_>) {
        let mut shown_whole = false;
        for (key, value) in entry.known_values() {
            let mut limited = |limit| {
                let shown = text::shorten(&value, limit);
                shown_whole = shown == value && entry.key.eq_ignore_ascii_case(key);
                shown.into_owned()
            };
            let bare = value
                .split(" #")
                .next()
                .unwrap_or_default()
                .trim_matches([' ', '"', '\'', '[', ']', '\u{fffd}']);
            match key {
                "name" => self.name = limited(MAX_NAME_CHARS),
                "description" => {
                    self.description = Some(limited(MAX_DESCRIPTION_CHARS));
                    self.description_line = entry.line;
                }
                "type" => self.kind = Some(text::shorten(bare, 40).to_lowercase()),
                "modified" => {
                    self.modified = text::parse_date(bare);
                    self.unreadable_date = self
                        .modified
                        .is_none()
                        .then(|| text::shorten(bare, 40).into_owned());
                }
                _ => self.session = Some(bare.to_owned()),
            }
        }
        if !shown_whole {
            self.extra.extend(["\n", entry.key, ":", entry.value]);
        }
    }

    /// The notes that a file of this `source` is searched as.
    pub fn into_searchable(self, source: Source) -> Vec<Self> {
        if source.is_topic() {
            vec![self]
        } else {
            sections::split(&self, source == Source::MemoryIndex)
        }
    }

    /// Why it was decided, in the note's own words.
    pub fn reason(&self) -> Option<&str> {
        labels::reason(&self.body).or_else(|| labels::reason_in_frontmatter(&self.extra))
    }

    pub fn how_to_apply(&self) -> Option<&str> {
        labels::how_to_apply(&self.body)
    }

    /// The body's first paragraph, where a note says what was decided.
    pub fn statement(&self) -> Option<&str> {
        labels::statement(&self.body)
    }

    /// The line on which `part`, a slice of the body, starts.
    pub fn line_of(&self, part: &str) -> u32 {
        let offset = (part.as_ptr() as usize).wrapping_sub(self.body.as_ptr() as usize);
        self.body_line + text::count_newlines(self.body.get(..offset).unwrap_or_default())
    }

    /// Equal for notes that say the same thing in the same words, wherever and whenever saved.
    pub fn identity(&self) -> u64 {
        let mut hasher = Xxh3Default::new();
        for field in [
            &self.name,
            self.description.as_deref().unwrap_or_default(),
            &self.body,
        ] {
            hasher.update(field.as_bytes());
            hasher.update(&[0]);
        }
        hasher.digest()
    }

    pub fn with_secrets_masked(mut self) -> Self {
        for field in [&mut self.name, &mut self.body, &mut self.extra]
            .into_iter()
            .chain(&mut self.description)
        {
            if let std::borrow::Cow::Owned(masked) = text::mask_secrets(field) {
                *field = masked;
            }
        }
        self
    }
}

#[cfg(test)]
mod tests;
