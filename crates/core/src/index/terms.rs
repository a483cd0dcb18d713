//! The terms of one document, for an index that is not ours.

use std::collections::BTreeMap;

use super::documents::DocumentSink;
use super::error::IndexError;
use super::schema::{Row, Zone};
use whydex_text::{Stemmer, tokenize};

/// Each array is by [`Zone`].
#[derive(Default)]
pub struct Terms {
    /// A count stops at 255, as in our own postings.
    pub counts: [BTreeMap<String, u8>; 2],
    /// In positions.
    pub lengths: [u32; 2],
}

pub(super) struct TermSink<'a> {
    pub terms: Terms,
    pub stemmer: &'a mut Stemmer,
}

impl TermSink<'_> {
    /// A term that is there already gains `step`.
    fn count(&mut self, zone: Zone, text: &str, step: u8) -> u32 {
        let counts = &mut self.terms.counts[zone as usize];
        tokenize(text, |token| {
            let term = self.stemmer.stem(token.text);
            match counts.get_mut(term) {
                Some(count) => *count = count.saturating_add(step),
                None => _ = counts.insert(term.to_owned(), 1),
            }
        })
    }
}

impl DocumentSink for TermSink<'_> {
    fn add_text(&mut self, zone: Zone, text: &str) -> u32 {
        self.count(zone, text, 1)
    }

    fn add_mentions(&mut self, text: &str) -> u32 {
        let before = self.terms.counts[Zone::Body as usize].len();
        self.count(Zone::Body, text, 0);
        (self.terms.counts[Zone::Body as usize].len() - before) as u32
    }

    fn end_document(&mut self, row: Row, _: &str) -> Result<(), IndexError> {
        self.terms.lengths = row.lengths;
        Ok(())
    }
}
