//! Reads a note's file as a document.

use super::frontmatter::{self, Frontmatter};
use super::labels::{self, LabelledBody, Part};
use super::links::TYPE_PREFIXES;
use super::markdown::first_heading;
use crate::Document;

pub(super) const MAX_NAME_CHARS: usize = 300;
const MAX_DESCRIPTION_CHARS: usize = 2000;
/// For a type, and for a date that is quoted in a warning.
const MAX_WORD_CHARS: usize = 40;

impl Document {
    pub fn parse(text: &str, file_stem: &str) -> Self {
        let frontmatter = Frontmatter::find(text);
        let mut note = Self {
            line: 1,
            description_line: 1,
            extra: frontmatter::without_conflict_markers(frontmatter.preamble().trim()).into(),
            ..Self::default()
        };
        let is_conflicted = frontmatter.conflict_line().is_some();
        for entry in frontmatter.entries() {
            let earlier_date = note.modified;
            note.take(&entry);
            // Both sides of a merge have saved the note, and the later save is its date.
            if is_conflicted {
                note.modified = note.modified.max(earlier_date);
            }
        }
        note.kind = note.kind.or_else(|| type_in_node_type(&frontmatter));
        let body = &text[frontmatter.body_start..];
        let blank = body.len() - body.trim_start().len();
        let start = frontmatter.body_start + body[..blank].rfind('\n').map_or(0, |at| at + 1);
        note.body = text[start..].trim_end().to_owned();
        note.body_line = 1 + crate::count_newlines(&text[..start]);
        if note.name.is_empty() {
            let title = first_heading(&note.body).unwrap_or(file_stem);
            note.name = crate::shorten(title, MAX_NAME_CHARS).into_owned();
        }
        note
    }

    /// A later value replaces an earlier one, since a tool's own block goes above the real one.
    fn take(&mut self, entry: &frontmatter::KeyValue<'_>) {
        let mut is_kept_whole = false;
        for (key, value) in entry.known_values() {
            let is_own_entry = entry.key.eq_ignore_ascii_case(key);
            let uncommented = value.split(" #").next().unwrap_or_default();
            let bare = uncommented.trim_matches([' ', '"', '\'', '[', ']', '\u{fffd}']);
            match key {
                "name" => {
                    self.name = crate::shorten(&value, MAX_NAME_CHARS).into_owned();
                    is_kept_whole = is_own_entry && self.name == value;
                }
                "description" => {
                    let description = crate::shorten(&value, MAX_DESCRIPTION_CHARS);
                    is_kept_whole = is_own_entry && description == value;
                    self.description = Some(description.into_owned());
                    self.description_line = entry.line;
                }
                "type" => self.kind = Some(crate::shorten(bare, MAX_WORD_CHARS).to_lowercase()),
                "modified" => {
                    self.modified = crate::parse_date(bare);
                    // The index quotes this in a warning, and reads files without masking them.
                    let quoted =
                        || crate::shorten(&crate::mask_secrets(bare), MAX_WORD_CHARS).into();
                    self.unreadable_date = self.modified.is_none().then(quoted);
                }
                _ => self.session = Some(bare.to_owned()),
            }
        }
        if !is_kept_whole {
            self.extra += &entry.searchable();
        }
    }

    /// Why it was decided, in the note's own words.
    pub fn reason(&self) -> Option<&str> {
        self.reason_in(&self.labelled())
    }

    pub(super) fn reason_in<'a>(&'a self, body: &LabelledBody<'a>) -> Option<&'a str> {
        let in_body = body.first(Part::Why);
        in_body.or_else(|| labels::reason_in_frontmatter(&self.extra))
    }

    pub fn how_to_apply(&self) -> Option<&str> {
        LabelledBody::of(&self.body).first(Part::HowToApply)
    }

    /// The body's first paragraph, where a note says what was decided.
    pub fn statement(&self) -> Option<&str> {
        LabelledBody::of(&self.body).statement()
    }
}

/// Claude Code writes `node_type: memory`, and Claude sometimes puts the type there instead.
fn type_in_node_type(frontmatter: &Frontmatter<'_>) -> Option<String> {
    let mut entries = frontmatter.entries().into_iter();
    let entry = entries.rfind(|entry| entry.key.eq_ignore_ascii_case("node_type"))?;
    let kind = entry.value.trim().trim_matches(['"', '\'']).to_lowercase();
    TYPE_PREFIXES.contains(&kind.as_str()).then_some(kind)
}
