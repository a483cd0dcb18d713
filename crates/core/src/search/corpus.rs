//! The seam between ranking and what is ranked. Each corpus has its own index and statistics.

use anyhow::Result;

use crate::index::{Doc, Row, Snapshot};

/// All that ranking reads of a document.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub body: &'a str,
    /// Further words that are searched as the body is, such as a note's other frontmatter.
    pub metadata: &'a str,
}

pub trait Document: Send + Sync {
    fn text(&self) -> Text<'_>;
}

/// Documents are known by their number in the corpus's index.
pub trait Corpus: Sync {
    type Document: Document;

    fn index(&self) -> &Snapshot;

    /// Whether the asker wants the document, and may see it.
    fn admits(&self, row: &Row) -> bool;

    /// Whether another corpus of the same search shows that `term` is spelled right.
    fn is_a_word_elsewhere(&self, term: &str) -> Result<bool>;

    /// What the document's score is multiplied by, whatever the query's words are.
    fn prior(&self, row: &Row) -> f32;

    /// No document's prior is higher.
    fn max_prior(&self) -> f32;

    /// A number for the document's project. Copies of one text in several projects are one hit.
    fn project(&self, doc: Doc) -> usize;

    /// The documents of the projects that have `word` in their name.
    fn in_projects_named(&self, word: &str) -> Result<Vec<Doc>>;

    /// The documents whose entry in the table of contents `contents` holds `term`.
    fn listed_with(&self, contents: Doc, term: &str) -> Result<Vec<Doc>>;

    /// Equal scores are ordered by this, which is cheap, and then by [`Self::position`].
    fn folder(&self, doc: Doc) -> &[u8];

    /// Its path and line.
    fn position(&self, doc: Doc) -> (String, u32);

    /// Each document as it is now, or `None` if it has gone.
    fn load(&self, docs: &[Doc]) -> Vec<Option<Self::Document>>;
}
