//! The third stage: one hit for each file, and one for a text that several projects or machines hold.

use foldhash::{HashMap, HashSet};

use super::collection::Collection;
use crate::index::Doc;
use whydex_text::note::Source;

pub struct Collapser<'a> {
    collection: &'a Collection<'a>,
    files: HashSet<u64>,
    /// The project in which each text was first seen.
    texts: HashMap<u64, usize>,
}

impl<'a> Collapser<'a> {
    pub fn new(collection: &'a Collection<'a>) -> Self {
        Self {
            collection,
            files: HashSet::default(),
            texts: HashMap::default(),
        }
    }

    /// Whether a document that was accepted stands for this one.
    pub fn covers(&self, doc: Doc) -> bool {
        let row = self.collection.index().row(doc);
        let first_project = self.texts.get(&row.identity);
        let is_elsewhere = |&project| project != self.collection.catalog.place(doc).project;
        let (catalog, selection) = (self.collection.catalog, self.collection.selection);
        let is_copy = || {
            catalog.is_mirrored(doc)
                && (first_project.is_some() || catalog.has_original(doc, selection))
        };
        // A worktree may still stand on a commit that was rebased in another.
        self.files.contains(&row.stamp)
            || first_project.is_some_and(|it| row.source == Source::Commit || is_elsewhere(it))
            || is_copy()
    }

    /// Accepts the document unless it is covered, and says whether it did.
    pub fn accept(&mut self, doc: Doc) -> bool {
        if self.covers(doc) {
            return false;
        }
        let row = self.collection.index().row(doc);
        self.files.insert(row.stamp);
        self.texts
            .insert(row.identity, self.collection.catalog.place(doc).project);
        true
    }
}
