//! Turns one segment's texts into its postings.
//!
//! tantivy's own indexer takes stemmed tokens one at a time and looks each up again. Here one
//! lookup takes a word straight to its terms, so each word is analysed once for each segment, and a
//! term's repeats within a note are only counted. tantivy then writes the result in its own format.
//!
//! `tests/` checks the result against tantivy's own writer.

use std::io;

use tantivy::index::SegmentComponent;
use tantivy::postings::{FieldSerializer, InvertedIndexSerializer};
use tantivy::{Directory, DocId, Segment};

use super::schema::{PLACE, Row, STAMP, Zone};
use super::vocabulary::{TermId, Vocabulary};

/// A posting is sorted as one word, with its count in this many bits below its document.
const COUNT_BITS: u32 = u8::BITS;
/// Chinese comes near this, and English needs half as many postings.
const BYTES_PER_POSTING: usize = 4;
const MAX_DOCUMENTS: usize = 1 << (u32::BITS - COUNT_BITS);

#[derive(Default)]
pub(super) struct Inverter {
    vocabulary: Vocabulary,
    zones: [Postings; 2],
    /// The terms of the text that is being added, in no order.
    found: Vec<TermId>,
    stamps: Vec<(u64, DocId)>,
    places: Vec<(u64, DocId)>,
}

/// One zone's postings in order of document.
#[derive(Default)]
struct Postings {
    terms: Vec<TermId>,
    /// A count stops at 255, by which its score has long stopped growing.
    counts: Vec<u8>,
    /// Where each document's postings end.
    document_ends: Vec<u32>,
    /// For each term, its count in the current document.
    open_counts: Vec<u8>,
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
    /// Spares the postings of so much text from being moved as they grow.
    pub fn reserve(&mut self, bytes: usize) {
        let body = &mut self.zones[Zone::Body as usize];
        body.terms.reserve(bytes / BYTES_PER_POSTING);
        body.counts.reserve(bytes / BYTES_PER_POSTING);
    }

    /// Adds a text to the current document, and returns its length in positions.
    pub fn add_text(&mut self, zone: Zone, text: &str) -> u32 {
        let length = self.vocabulary.analyse(text, &mut self.found);
        self.zones[zone as usize].count(&self.found, self.vocabulary.len());
        self.found.clear();
        length
    }

    /// Adds to the body, once each, the terms that it does not have yet, and returns their number.
    pub fn add_mentions(&mut self, text: &str) -> u32 {
        let body = &self.zones[Zone::Body as usize];
        let count_of = |&term: &TermId| body.open_counts[term as usize];
        let before = Vec::from_iter(body.terms[body.counts.len()..].iter().map(count_of));
        self.add_text(Zone::Body, text);
        let body = &mut self.zones[Zone::Body as usize];
        let terms = &body.terms[body.counts.len()..];
        for (nth, &term) in terms.iter().enumerate() {
            body.open_counts[term as usize] = before.get(nth).copied().unwrap_or(1);
        }
        (terms.len() - before.len()) as u32
    }

    /// Lets the current document be found by each of these different numbers, as by its place.
    pub fn add_numbers(&mut self, numbers: impl Iterator<Item = u64>) {
        let doc = self.stamps.len() as DocId;
        self.places.extend(numbers.map(|it| (it, doc)));
    }

    pub fn end_document(&mut self, row: &Row) {
        let doc = self.stamps.len() as DocId;
        self.zones.iter_mut().for_each(Postings::end_document);
        self.stamps.push((row.stamp, doc));
        self.places.push((row.place, doc));
    }

    /// Replaces the postings that tantivy wrote for `segment`, which have no text in them.
    pub fn write(self, segment: &Segment) -> tantivy::Result<()> {
        // Sorting the postings is the peak of memory, so the other tables are freed first.
        let ids = self.vocabulary.into_terms();
        let directory = segment.index().directory();
        for component in [
            SegmentComponent::Terms,
            SegmentComponent::Postings,
            SegmentComponent::Positions,
        ] {
            let file = segment.relative_path(component);
            directory.delete(&file).map_err(io::Error::other)?;
        }
        let mut terms: Vec<SortedTerm<'_>> = ids
            .iter()
            .map(|(text, id)| SortedTerm {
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
    fn count(&mut self, terms: &[TermId], known_terms: usize) {
        self.open_counts.resize(known_terms, 0);
        // No processor can guess whether a term is a repeat. So each is written, and kept only if
        // it is new.
        let mut end = self.terms.len();
        self.terms.resize(end + terms.len(), 0);
        for &term in terms {
            let count = &mut self.open_counts[term as usize];
            self.terms[end] = term;
            end += usize::from(*count == 0);
            *count = count.saturating_add(1);
        }
        self.terms.truncate(end);
    }

    fn end_document(&mut self) {
        let take_count = |&term: &TermId| std::mem::take(&mut self.open_counts[term as usize]);
        let terms = &self.terms[self.counts.len()..];
        self.counts.extend(terms.iter().map(take_count));
        self.document_ends.push(self.terms.len() as u32);
    }

    /// A counting sort turns the order of documents into the order of `terms`.
    fn write(self, terms: &[SortedTerm<'_>], mut field: FieldSerializer<'_>) -> io::Result<()> {
        assert!(
            self.document_ends.len() <= MAX_DOCUMENTS,
            "a batch is too small to hold so many documents"
        );
        // Each term's number of postings, which then becomes the place of its next one.
        let mut cursors = vec![0_u32; terms.len()];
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

fn write_numbers(
    mut postings: Vec<(u64, DocId)>,
    mut field: FieldSerializer<'_>,
) -> io::Result<()> {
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

fn prefix_of(text: &str) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|at| {
        text.as_bytes().get(at).copied().unwrap_or(0)
    }))
}
