//! One row for each file and each turn.

use std::cmp::Reverse;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, DocumentInfo, Filter, Selection};
use crate::index::Doc;
use whydex_text::fold;
use whydex_text::note::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Order {
    /// The newest first
    Date,
    /// From A to Z
    Name,
    /// The largest first
    Size,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    #[serde(flatten)]
    pub note: DocumentInfo,
    /// The size of its text.
    pub bytes: usize,
}

pub struct ListOptions<'a> {
    pub filter: &'a Filter,
    pub selection: &'a Selection,
    /// Without one, notes come by project and path, and then turns by project and time.
    pub order: Option<Order>,
    pub limit: Option<usize>,
}

impl ListOptions<'_> {
    pub fn of<'a>(&self, catalogs: impl Iterator<Item = &'a Catalog>) -> Vec<Listed> {
        let mut rows: Vec<Listed> = catalogs.flat_map(|catalog| self.rows_of(catalog)).collect();
        match self.order {
            None => {}
            Some(Order::Date) => rows.sort_by_key(|row| Reverse(row.note.modified)),
            Some(Order::Name) => rows.sort_by_cached_key(|row| fold(&row.note.name)),
            Some(Order::Size) => rows.sort_by_key(|row| Reverse(row.bytes)),
        }
        rows.truncate(self.limit.unwrap_or(usize::MAX));
        rows
    }

    /// A MEMORY.md, a record and a commit are listed only when they are asked for.
    fn rows_of(&self, catalog: &Catalog) -> Vec<Listed> {
        let mut commits = foldhash::HashSet::default();
        let is_listed = |&doc: &Doc| {
            let row = catalog.snapshot.row(doc);
            let is_usual = row.source != Source::MemoryIndex && !row.source.is_team_writing();
            self.selection.admits(row)
                && (is_usual || !self.filter.sources.is_empty())
                && (row.source != Source::Commit || commits.insert(row.content))
        };
        let mut docs: Vec<Doc> = catalog.files().filter(is_listed).collect();
        catalog.drop_mirrored_copies(&mut docs);
        if let (Some(Order::Date), Some(limit)) = (self.order, self.limit) {
            keep_newest(&mut docs, limit, catalog);
        }
        let listed = |&doc: &Doc| {
            let loaded = catalog.load_file(doc)?;
            Some(Listed {
                note: catalog.info(&loaded),
                bytes: loaded.document.file_text().len(),
            })
        };
        let mut rows: Vec<Listed> = docs.par_iter().filter_map(listed).collect();
        rows.sort_by(|a, b| position(&a.note).cmp(&position(&b.note)));
        rows
    }
}

/// The index knows dates to the second, so all of the last second are kept.
fn keep_newest(docs: &mut Vec<Doc>, limit: usize, catalog: &Catalog) {
    let date = |doc: Doc| catalog.snapshot.row(doc).modified;
    if limit < docs.len() {
        let (_, &mut last, _) = docs.select_nth_unstable_by_key(limit, |&doc| Reverse(date(doc)));
        docs.retain(|&doc| date(doc) >= date(last));
    }
}

fn position(note: &DocumentInfo) -> impl Ord {
    let time = (!note.source.has_files()).then_some(note.modified);
    (&note.project_id, time, note.path.as_os_str(), note.line)
}
