//! The sections that a file of many subjects is searched as.

use std::ops::Range;

use super::fields::MAX_NAME_CHARS;
use super::links::{Link, links};
use super::markdown::{Block, BlockKind, typed_blocks};
use super::source::Source;
use crate::Document;
use crate::{count_newlines, lines_with_offsets, shorten};

/// A longer section is searched as several, so that it competes with notes of about its own size.
const SECTION_BYTES: usize = 3000;
/// A line that mentions one of these in passing is about the repository, and is no entry.
const WELL_KNOWN_FILES: [&str; 4] = ["CLAUDE.md", "AGENTS.md", "README.md", "MEMORY.md"];

struct Section<'a> {
    title: &'a str,
    span: Range<usize>,
    /// Whether it has any words below its heading.
    has_text: bool,
}

impl Document {
    /// The notes that a file of this `source` is searched as.
    pub fn into_searchable(self, source: Source) -> Vec<Self> {
        if source.has_sections() {
            split(&self, source == Source::MemoryIndex)
        } else if source == Source::Adr {
            vec![self.into_record()]
        } else {
            vec![self]
        }
    }
}

/// Splits a file of many subjects at its headings.
fn split(file: &Document, drop_pointers: bool) -> Vec<Document> {
    let body = if drop_pointers {
        without_pointers(&file.body)
    } else {
        file.body.clone()
    };
    let mut notes = Vec::new();
    let mut counted_to = 0;
    let mut line = file.body_line;
    for section in sections(&body, &file.name) {
        if drop_pointers && !section.has_text {
            continue;
        }
        line += count_newlines(&body[counted_to..section.span.start]);
        counted_to = section.span.start;
        notes.push(Document {
            name: shorten(section.title, MAX_NAME_CHARS).into_owned(),
            kind: file.kind.clone(),
            modified: file.modified,
            body: body[section.span].to_owned(),
            line,
            description_line: line,
            body_line: line,
            ..Document::default()
        });
    }
    if let Some(first) = notes.first_mut() {
        first.description = file.description.clone();
        first.extra = file.extra.clone();
    }
    notes
}

fn sections<'a>(body: &'a str, file_title: &'a str) -> Vec<Section<'a>> {
    let is_text = |block: &Block| {
        !matches!(block.kind, BlockKind::Heading(_))
            && body[block.span.clone()].contains(char::is_alphanumeric)
    };
    let mut sections: Vec<Section<'_>> = Vec::new();
    let mut title = file_title;
    for block in typed_blocks(body) {
        let heading = block.title(body);
        title = heading.unwrap_or(title);
        match sections.last_mut() {
            Some(last) if heading.is_none() && last.span.len() < SECTION_BYTES => {
                last.span.end = block.span.end;
                last.has_text |= is_text(&block);
            }
            _ => sections.push(Section {
                title,
                has_text: is_text(&block),
                span: block.span,
            }),
        }
    }
    sections
}

/// Blanks the lines that only point at a note: the note itself is the better answer.
fn without_pointers(body: &str) -> String {
    let is_pointer = |link: &Link| {
        let is_well_known = WELL_KNOWN_FILES
            .iter()
            .any(|name| link.target.ends_with(name));
        link.is_surely_to_markdown()
            && link.is_entry(body)
            && (link.leads_its_line(body) || !is_well_known)
    };
    let mut links = links(body).into_iter().peekable();
    let mut kept = String::with_capacity(body.len());
    for (offset, line) in lines_with_offsets(body) {
        let mut has_pointer = false;
        while let Some(link) = links.next_if(|link| link.span.start <= offset + line.len()) {
            has_pointer = has_pointer || is_pointer(&link);
        }
        if !has_pointer {
            kept.push_str(line);
        }
        kept.push('\n');
    }
    kept
}
