//! A note whose secrets are masked. Only the catalog's loader can make one.

use std::ops::Deref;

use crate::note::{Note, Source};

/// Whatever is quoted or cut from it is safe to show, because the whole file was masked first.
#[derive(Clone, Debug)]
pub struct Masked(Note);

impl Masked {
    pub(super) fn new(note: Note) -> Self {
        Self(note.with_secrets_masked())
    }

    /// The notes that a file of this `source` is searched as.
    pub(super) fn into_searchable(self, source: Source) -> Vec<Self> {
        self.0
            .into_searchable(source)
            .into_iter()
            .map(Self)
            .collect()
    }
}

impl Deref for Masked {
    type Target = Note;

    fn deref(&self) -> &Note {
        &self.0
    }
}
