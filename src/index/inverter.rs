//! Turns one segment's texts into its postings.
//!
//! tantivy's own indexer takes stemmed tokens one at a time and looks each up again. Here one lookup
//! takes a token straight to its term, so each word is stemmed once for each segment, and a term's
//! repeats within a note are only counted. tantivy then writes the result in its own format.

use foldhash::HashMap;
use tantivy::Segment;
use tantivy::index::SegmentComponent;
use tantivy::postings::{FieldSerializer, InvertedIndexSerializer};

use super::schema::{PLACE, Row, STAMP, Zone};
use crate::text::{stem, tokenize};

type TermId = u32;

#[derive(Default)]
pub(super) struct Inverter {
    short_tokens: HashMap<[u64; 2], TermId>,
    long_tokens: HashMap<Box<str>, TermId>,
    terms: HashMap<Box<str>, TermId>,
    zones: [Postings; 2],
    /// Each document's stamp and place.
    keys: Vec<[u64; 2]>,
}

/// One zone's postings in order of document.
#[derive(Default)]
struct Postings {
    terms: Vec<TermId>,
    /// A count stops at 255, by which its score has long stopped growing.
    counts: Vec<u8>,
    /// Where each document's postings end.
    ends: Vec<u32>,
    /// For each term, where its last posting ends.
    latest: Vec<u32>,
}

impl Inverter {
    /// Adds texts to the document in hand, and returns their length.
    pub fn add_texts(&mut self, zone: Zone, texts: &[&str]) -> u32 {
        let start = self.zones[zone as usize].ends.last().copied().unwrap_or(0);
        let mut add = |text: &&str| {
            tokenize(text, |token| {
                let term = self.term_of(token.text);
                let postings = &mut self.zones[zone as usize];
                let latest = &mut postings.latest[term as usize];
                if *latest > start {
                    let count = &mut postings.counts[*latest as usize - 1];
                    *count = count.saturating_add(1);
                } else {
                    postings.terms.push(term);
                    postings.counts.push(1);
                    *latest = postings.terms.len() as u32;
                }
            })
        };
        texts.iter().map(&mut add).sum()
    }

    pub fn end_document(&mut self, row: &Row) {
        self.zones
            .iter_mut()
            .for_each(|zone| zone.ends.push(zone.terms.len() as u32));
        self.keys.push([row.stamp, row.place]);
    }

    #[inline(always)]
    fn term_of(&mut self, token: &str) -> TermId {
        let known = short_key(token.as_bytes()).map_or_else(
            || self.long_tokens.get(token),
            |key| self.short_tokens.get(&key),
        );
        known.copied().unwrap_or_else(|| self.learn(token))
    }

    #[cold]
    fn learn(&mut self, token: &str) -> TermId {
        let next = self.terms.len() as TermId;
        let term = *self.terms.entry(stem(token).into()).or_insert(next);
        self.zones
            .iter_mut()
            .for_each(|zone| zone.latest.resize(self.terms.len(), 0));
        match short_key(token.as_bytes()) {
            Some(key) => self.short_tokens.insert(key, term),
            None => self.long_tokens.insert(token.into(), term),
        };
        term
    }

    /// Takes the place of the postings that tantivy wrote for `segment`, which have no text in them.
    pub fn write(self, segment: &Segment) -> tantivy::Result<()> {
        use tantivy::Directory;
        drop((self.short_tokens, self.long_tokens));
        for component in [
            SegmentComponent::Terms,
            SegmentComponent::Postings,
            SegmentComponent::Positions,
        ] {
            segment
                .index()
                .directory()
                .delete(&segment.relative_path(component))
                .map_err(std::io::Error::other)?;
        }
        let mut terms: Vec<(u64, &str, TermId)> = self
            .terms
            .iter()
            .map(|(text, &id)| (leading_bytes(text), &**text, id))
            .collect();
        terms.sort_unstable();
        let mut serializer = InvertedIndexSerializer::open(segment)?;
        for (zone, postings) in Zone::BOTH.into_iter().zip(self.zones) {
            postings.write(&terms, serializer.new_field(zone.field(), 0, None)?)?;
        }
        for (nth, field) in [STAMP, PLACE].into_iter().enumerate() {
            let mut keyed: Vec<(u64, u32)> =
                self.keys.iter().map(|keys| keys[nth]).zip(0..).collect();
            keyed.sort_unstable();
            let mut field = serializer.new_field(field, 0, None)?;
            for docs in keyed.chunk_by(|a, b| a.0 == b.0) {
                field.new_term(&docs[0].0.to_be_bytes(), docs.len() as u32, false)?;
                docs.iter()
                    .for_each(|&(_, doc)| field.write_doc(doc, 1, &[]));
                field.close_term()?;
            }
            field.close()?;
        }
        Ok(serializer.close()?)
    }
}

impl Postings {
    /// A counting sort turns the order of documents into the order of `terms`.
    fn write(
        self,
        terms: &[(u64, &str, TermId)],
        mut field: FieldSerializer<'_>,
    ) -> std::io::Result<()> {
        let mut next = self.latest;
        next.fill(0);
        self.terms.iter().for_each(|&term| next[term as usize] += 1);
        terms.iter().fold(0, |start, &(.., term)| {
            start + std::mem::replace(&mut next[term as usize], start)
        });
        let (mut sorted, mut start) = (vec![0_u32; self.terms.len()], 0);
        assert!(
            self.ends.len() <= 1 << 24,
            "a run is too small to hold so many documents"
        );
        for (doc, end) in (0_u32..).zip(self.ends.into_iter().map(|end| end as usize)) {
            for (&term, &count) in self.terms[start..end].iter().zip(&self.counts[start..end]) {
                sorted[next[term as usize] as usize] = doc << 8 | u32::from(count);
                next[term as usize] += 1;
            }
            start = end;
        }
        let mut start = 0;
        for &(_, text, term) in terms {
            let end = next[term as usize] as usize;
            if end > start {
                field.new_term(text.as_bytes(), (end - start) as u32, true)?;
                sorted[start..end]
                    .iter()
                    .for_each(|posting| field.write_doc(posting >> 8, posting & 0xff, &[]));
                field.close_term()?;
            }
            start = end;
        }
        field.close()
    }
}

/// A token of up to 15 bytes and its length, read in two overlapping loads.
#[inline(always)]
fn short_key(token: &[u8]) -> Option<[u64; 2]> {
    let length = token.len() as u64;
    match length {
        // The overlap leaves a byte over for the length.
        8..16 => Some([
            u64::from_le_bytes(*token.first_chunk()?),
            u64::from_le_bytes(*token.last_chunk()?) & !0xff | length,
        ]),
        4..8 => Some([
            u64::from(u32::from_le_bytes(*token.first_chunk()?)) << 32
                | u64::from(u32::from_le_bytes(*token.last_chunk()?)),
            length,
        ]),
        1..4 => Some([
            u64::from_le_bytes([
                token[0],
                token[token.len() / 2],
                token[token.len() - 1],
                0,
                0,
                0,
                0,
                0,
            ]),
            length,
        ]),
        _ => None,
    }
}

/// Orders as the text does, and spares most comparisons a look at it.
fn leading_bytes(text: &str) -> u64 {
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
