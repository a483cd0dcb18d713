//! Turns one segment's texts into its postings.
//!
//! tantivy's own indexer takes stemmed tokens one at a time and looks each up again. Here one
//! lookup takes a token straight to its term, so each word is stemmed once for each segment, and a
//! term's repeats within a note are only counted. tantivy then writes the result in its own format.
//!
//! `tests.rs` checks the result against tantivy's own writer, and `benches/indexers.rs` the saving.

use std::io;

use foldhash::HashMap;
use tantivy::index::SegmentComponent;
use tantivy::postings::{FieldSerializer, InvertedIndexSerializer};
use tantivy::{Directory, DocId, Segment};

use super::schema::{PLACE, Row, STAMP, Zone};
use crate::text::{stem, tokenize};

type TermId = u32;

/// A posting is sorted as one word, with its count in this many bits below its document.
const COUNT_BITS: u32 = u8::BITS;
const MAX_DOCUMENTS: usize = 1 << (u32::BITS - COUNT_BITS);

#[derive(Default)]
pub(super) struct Inverter {
    /// By [`short_key`].
    short_tokens: HashMap<[u64; 2], TermId>,
    long_tokens: HashMap<Box<str>, TermId>,
    terms: HashMap<Box<str>, TermId>,
    zones: [Postings; 2],
    /// By document, as is `places`.
    stamps: Vec<u64>,
    places: Vec<u64>,
}

/// One zone's postings in order of document.
#[derive(Default)]
struct Postings {
    terms: Vec<TermId>,
    /// A count stops at 255, by which its score has long stopped growing.
    counts: Vec<u8>,
    /// Where each document's postings end.
    document_ends: Vec<u32>,
    /// For each term, where its last posting ends, or zero if it has none.
    latest_ends: Vec<u32>,
}

/// Ordered as tantivy's dictionary is.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortedTerm<'a> {
    /// The first bytes of the text, which spare most comparisons a look at it.
    prefix: u64,
    text: &'a str,
    id: TermId,
}

impl Inverter {
    /// Adds a text to the current document, and returns its length in positions.
    pub fn add_text(&mut self, zone: Zone, text: &str) -> u32 {
        let ends = &self.zones[zone as usize].document_ends;
        let document_start = ends.last().copied().unwrap_or(0);
        tokenize(text, |token| {
            let term = self.term_of(token.text);
            self.zones[zone as usize].count(term, document_start);
        })
    }

    pub fn end_document(&mut self, row: &Row) {
        for zone in &mut self.zones {
            zone.document_ends.push(zone.terms.len() as u32);
        }
        self.stamps.push(row.stamp);
        self.places.push(row.place);
    }

    #[inline(always)]
    fn term_of(&mut self, token: &str) -> TermId {
        let known = match short_key(token.as_bytes()) {
            Some(key) => self.short_tokens.get(&key),
            None => self.long_tokens.get(token),
        };
        match known {
            Some(&term) => term,
            None => self.add_token(token),
        }
    }

    #[cold]
    fn add_token(&mut self, token: &str) -> TermId {
        let next = self.terms.len() as TermId;
        let term = *self.terms.entry(stem(token).into()).or_insert(next);
        for zone in &mut self.zones {
            zone.latest_ends.resize(self.terms.len(), 0);
        }
        match short_key(token.as_bytes()) {
            Some(key) => self.short_tokens.insert(key, term),
            None => self.long_tokens.insert(token.into(), term),
        };
        term
    }

    /// Replaces the postings that tantivy wrote for `segment`, which have no text in them.
    pub fn write(self, segment: &Segment) -> tantivy::Result<()> {
        // Sorting the postings is the peak of memory, so these are freed first.
        drop(self.short_tokens);
        drop(self.long_tokens);
        let directory = segment.index().directory();
        for component in [
            SegmentComponent::Terms,
            SegmentComponent::Postings,
            SegmentComponent::Positions,
        ] {
            let file = segment.relative_path(component);
            directory.delete(&file).map_err(io::Error::other)?;
        }
        let mut terms: Vec<SortedTerm<'_>> = self
            .terms
            .iter()
            .map(|(text, &id)| SortedTerm {
                prefix: prefix_of(text),
                text,
                id,
            })
            .collect();
        terms.sort_unstable();
        let mut serializer = InvertedIndexSerializer::open(segment)?;
        for (zone, postings) in Zone::BOTH.into_iter().zip(self.zones) {
            postings.write(&terms, serializer.new_field(zone.field(), 0, None)?)?;
        }
        write_numbers(self.stamps, serializer.new_field(STAMP, 0, None)?)?;
        write_numbers(self.places, serializer.new_field(PLACE, 0, None)?)?;
        Ok(serializer.close()?)
    }
}

impl Postings {
    #[inline(always)]
    fn count(&mut self, term: TermId, document_start: u32) {
        let latest_end = &mut self.latest_ends[term as usize];
        if *latest_end > document_start {
            let count = &mut self.counts[*latest_end as usize - 1];
            *count = count.saturating_add(1);
        } else {
            self.terms.push(term);
            self.counts.push(1);
            *latest_end = self.terms.len() as u32;
        }
    }

    /// A counting sort turns the order of documents into the order of `terms`.
    fn write(self, terms: &[SortedTerm<'_>], mut field: FieldSerializer<'_>) -> io::Result<()> {
        assert!(
            self.document_ends.len() <= MAX_DOCUMENTS,
            "a batch is too small to hold so many documents"
        );
        // Each term's number of postings, which then becomes the place of its next one.
        let mut cursors = self.latest_ends;
        cursors.fill(0);
        for &term in &self.terms {
            cursors[term as usize] += 1;
        }
        let mut total = 0;
        for term in terms {
            let frequency = cursors[term.id as usize];
            cursors[term.id as usize] = total;
            total += frequency;
        }

        let mut sorted = vec![0_u32; self.terms.len()];
        let mut start = 0;
        for (doc, end) in (0_u32..).zip(self.document_ends) {
            let end = end as usize;
            for (&term, &count) in self.terms[start..end].iter().zip(&self.counts[start..end]) {
                let cursor = &mut cursors[term as usize];
                sorted[*cursor as usize] = (doc << COUNT_BITS) | u32::from(count);
                *cursor += 1;
            }
            start = end;
        }

        let mut start = 0;
        for term in terms {
            let end = cursors[term.id as usize] as usize;
            if end > start {
                field.new_term(term.text.as_bytes(), (end - start) as u32, true)?;
                for &posting in &sorted[start..end] {
                    field.write_doc(posting >> COUNT_BITS, u32::from(posting as u8), &[]);
                }
                field.close_term()?;
            }
            start = end;
        }
        field.close()
    }
}

/// Writes a field that has one number for each document.
fn write_numbers(by_document: Vec<u64>, mut field: FieldSerializer<'_>) -> io::Result<()> {
    let mut postings: Vec<(u64, DocId)> = by_document.into_iter().zip(0..).collect();
    postings.sort_unstable();
    for alike in postings.chunk_by(|(one, _), (next, _)| one == next) {
        let (number, _) = alike[0];
        field.new_term(&number.to_be_bytes(), alike.len() as u32, false)?;
        for &(_, doc) in alike {
            field.write_doc(doc, 1, &[]);
        }
        field.close_term()?;
    }
    field.close()
}

/// Packs a token of up to 15 bytes and its length into two words, which hash and compare faster
/// than a string. Its first and last bytes are loaded whole, and overlap in the middle.
#[inline(always)]
fn short_key(token: &[u8]) -> Option<[u64; 2]> {
    let length = token.len() as u64;
    match length {
        8..16 => {
            let first = u64::from_le_bytes(*token.first_chunk()?);
            let last = u64::from_le_bytes(*token.last_chunk()?);
            // The lowest byte of `last` is also in `first`, so the length can take its place.
            Some([first, (last & !0xff) | length])
        }
        4..8 => {
            let first = u64::from(u32::from_le_bytes(*token.first_chunk()?));
            let last = u64::from(u32::from_le_bytes(*token.last_chunk()?));
            Some([(first << 32) | last, length])
        }
        1..4 => {
            let bytes = [token[0], token[token.len() / 2], token[token.len() - 1], 0];
            Some([u64::from(u32::from_le_bytes(bytes)), length])
        }
        _ => None,
    }
}

fn prefix_of(text: &str) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|at| {
        text.as_bytes().get(at).copied().unwrap_or(0)
    }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn tokens_that_differ_in_one_byte_or_in_length_have_different_keys() {
        let token = |length: usize, changed: usize| {
            (0..length)
                .map(|at| if at == changed { b'b' } else { b'a' })
                .collect::<Vec<_>>()
        };
        let tokens: Vec<_> = (1..16)
            .flat_map(|length| (0..=length).map(move |changed| token(length, changed)))
            .collect();
        let keys: foldhash::HashSet<_> = tokens
            .iter()
            .map(|token| super::short_key(token).unwrap())
            .collect();
        assert_eq!(keys.len(), tokens.len());
    }
}
