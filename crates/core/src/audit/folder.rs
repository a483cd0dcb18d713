//! One place's files, read once for all the checks. What only some checks need is made on demand.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::PathBuf;

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::Check;
use super::finding::{Fault, Finding};
use super::run::AuditRun;
use crate::catalog::{Loaded, Masked};
use crate::index::{Doc, Row};
use whydex_sources::{CONTINUED_INDEX_FILE, Place, Project};
use whydex_text::lines_with_offsets;
use whydex_text::note::{Link, Source, Targets, links};

/// Of a longer line, only so much on either side of a fault goes into its key.
const CONTEXT_BYTES: usize = 1000;
/// The folders of other agents, whose memory has no index to keep and no limit on what loads.
const OTHER_AGENTS: [&str; 3] = [".codex", ".gemini", "memories"];

pub(super) struct AuditedFolder<'a> {
    pub run: &'a AuditRun<'a>,
    pub place: &'a Place,
    pub project: &'a Project,
    pub files: Vec<AuditedFile>,
    /// The notes that MEMORY.md tells Claude about.
    pub listed: OnceCell<HashSet<Doc>>,
    /// The position of the MEMORY.md at its top.
    index: Option<usize>,
    targets: OnceCell<Targets>,
}

pub(super) struct AuditedFile {
    pub path: PathBuf,
    pub doc: Doc,
    pub source: Source,
    pub note: Masked,
    /// Whether the filter asks about it. The others are still what links lead to.
    pub is_checked: bool,
    links: OnceCell<Vec<Link>>,
    line_starts: OnceCell<Vec<usize>>,
}

impl<'a> AuditedFolder<'a> {
    pub fn read(run: &'a AuditRun<'a>, place: &'a Place) -> Self {
        let catalog = run.catalog;
        let read = |&doc: &Doc| {
            let Loaded {
                path,
                document: note,
                ..
            } = catalog.load_file(doc)?;
            // A MEMORY.md with only entries has no text to search, so its row has no date for
            // `--since` to go by.
            let row = Row {
                line: 1,
                modified: note.modified.unwrap_or_default().as_second(),
                ..*catalog.snapshot.row(doc)
            };
            Some(AuditedFile {
                path,
                doc,
                source: row.source,
                note,
                is_checked: run.selection.admits(&row),
                links: OnceCell::new(),
                line_starts: OnceCell::new(),
            })
        };
        let files: Vec<_> = run.files_in(place).iter().filter_map(read).collect();
        let is_index = |file: &AuditedFile| {
            file.source == Source::MemoryIndex
                && file.path.parent() == Some(&place.path)
                && !file.path.ends_with(CONTINUED_INDEX_FILE)
        };
        Self {
            run,
            place,
            project: catalog.layout.project_of(place),
            index: files.iter().position(is_index),
            files,
            listed: OnceCell::new(),
            targets: OnceCell::new(),
        }
    }

    /// Whether it is a folder whose MEMORY.md Claude Code would load.
    pub fn is_claude_memory(&self) -> bool {
        let is_another_agents = self.project.claude_dir.is_none()
            && (self.place.path.iter()).any(|part| OTHER_AGENTS.iter().any(|name| part == *name));
        self.place.is_memory() && !is_another_agents
    }

    /// The MEMORY.md that Claude Code loads, and not one in a sub-folder.
    pub fn index(&self) -> Option<&AuditedFile> {
        let index = &self.files[self.index?];
        self.is_claude_memory().then_some(index)
    }

    pub fn loads_as_index(&self, file: &AuditedFile) -> bool {
        self.index().is_some_and(|index| index.doc == file.doc)
    }

    /// Its positions are those of `files`.
    pub fn targets(&self) -> &Targets {
        self.targets.get_or_init(|| {
            let files = self.files.iter();
            let home = &self.run.catalog.layout.home;
            Targets::new(files.map(|file| (&*file.path, &*file.note.name))).with_home(home)
        })
    }

    /// Whether a link in the file `from` leads to one of the folder's files.
    pub fn resolves(&self, link: &Link, from: &AuditedFile) -> bool {
        !self.targets().of(link, &from.path).is_empty()
    }

    pub fn findings(&self, check: Check, file: &AuditedFile, faults: Vec<Fault>) -> Vec<Finding> {
        if faults.is_empty() {
            return Vec::new();
        }
        let text_hash = xxh3_64(file.text().as_bytes());
        let finding = |fault| Finding {
            id: (file.source.is_memory_note()).then(|| self.run.catalog.id(file.doc)),
            text_hash,
            ..Finding::new(check, fault, self.project, &file.path)
        };
        faults.into_iter().map(finding).collect()
    }

    /// As a line of MEMORY.md would name it.
    pub fn name_of(&self, file: &AuditedFile) -> String {
        let path = file.path.strip_prefix(&self.place.path);
        let parts = path.unwrap_or(&file.path).iter();
        let parts: Vec<_> = parts.map(|part| part.to_string_lossy()).collect();
        parts.join("/")
    }
}

impl AuditedFile {
    /// The whole file with its secrets masked. All offsets here are into this.
    pub fn text(&self) -> &str {
        self.note.file_text()
    }

    pub fn links(&self) -> &[Link] {
        self.links.get_or_init(|| links(self.text()))
    }

    /// The links that start within `span`.
    pub fn links_in(&self, span: &Range<usize>) -> &[Link] {
        let before = |offset| (self.links()).partition_point(|link| link.span.start < offset);
        &self.links()[before(span.start)..before(span.end)]
    }

    pub fn line_at(&self, offset: usize) -> u32 {
        let starts = self.line_starts();
        starts.partition_point(|&start| start <= offset).max(1) as u32
    }

    /// The span of a line, counted from 1, with its line end.
    pub fn line(&self, line: u32) -> Range<usize> {
        let start_of = |nth: usize| match self.line_starts().get(nth) {
            Some(&start) => start,
            None => self.text().len(),
        };
        start_of(line.saturating_sub(1) as usize)..start_of(line as usize)
    }

    /// The text of the line that holds `offset`, or of a long line the part that is near.
    pub fn line_around(&self, offset: usize) -> &str {
        let (text, line) = (self.text(), self.line(self.line_at(offset)));
        let start = text.ceil_char_boundary(offset.saturating_sub(CONTEXT_BYTES));
        let end = text.floor_char_boundary(offset + CONTEXT_BYTES);
        text[start.max(line.start)..end.min(line.end)].trim()
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let lines = lines_with_offsets(self.text());
            lines.map(|(start, _)| start).collect()
        })
    }
}
