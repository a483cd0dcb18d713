//! One commit of the index, open for reading. Deleted documents are invisible here, in postings
//! and in statistics alike, so an edited index ranks exactly as a rebuilt one does.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use tantivy::DocSet as _;
use tantivy::directory::RamDirectory;
use tantivy::directory::error::OpenReadError;
use tantivy::schema::IndexRecordOption;
use tantivy::{IndexMeta, SegmentMeta, Term};
use tantivy_fst::Automaton;

use super::doc_set::{Doc, DocSet};
use super::error::IndexError;
use super::open_segment::OpenSegment;
use super::schema::{PLACE, Row, STAMP, Zone};
use super::store::Store;
use whydex_sources::remote::Statistics;

#[derive(Default)]
pub struct Snapshot {
    /// Each with the number of its first document.
    segments: Vec<(Doc, Arc<OpenSegment>)>,
    /// Those of the larger corpus that an extract was picked from.
    statistics: Option<Statistics>,
}

/// A document that holds a term in one zone.
#[derive(Clone, Copy)]
pub struct Posting {
    pub doc: Doc,
    pub count: u32,
    /// That of the zone, or `None` if the document is no note.
    pub length: Option<u32>,
}

impl Snapshot {
    /// Opens an index that another process wrote, after checking every byte of it.
    pub(super) fn verified(index: &tantivy::Index) -> Result<Self, IndexError> {
        let commit = index.load_metas()?;
        let directory = index.directory();
        // tantivy also lists files that a segment can do without. One that it needs and that is
        // missing fails below, when the segment is opened.
        let files = commit.list_segment_files();
        files.par_iter().try_for_each(|file| {
            let damage = match directory.validate_checksum(file) {
                Ok(true) | Err(OpenReadError::FileDoesNotExist(_)) => return Ok(()),
                Ok(false) => format!("the checksum of {} is wrong", file.display()),
                Err(error) => error.to_string(),
            };
            Err(IndexError::Damaged(damage))
        })?;
        Self::default().advanced_to(index, &commit)
    }

    /// Of the one segment that `fill` adds documents to, which is never committed.
    pub(super) fn of_extract(
        statistics: Option<Statistics>,
        fill: impl FnOnce(&tantivy::Index) -> Result<SegmentMeta>,
    ) -> Result<Self> {
        let index = Store::Memory(RamDirectory::create()).create()?;
        let segment = OpenSegment::open(&index.segment(fill(&index)?), None)?;
        Ok(Self {
            segments: vec![(0, segment.into())],
            statistics,
        })
    }

    /// Opens a later commit, at a cost that depends only on the segments that changed.
    pub(super) fn advanced_to(
        &self,
        index: &tantivy::Index,
        commit: &IndexMeta,
    ) -> Result<Self, IndexError> {
        let mut next = Self::default();
        for meta in &commit.segments {
            let known = self
                .segments
                .iter()
                .map(|(_, known)| known)
                .find(|known| known.reader.segment_id() == meta.id());
            let opened = match known {
                Some(known) if known.reader.delete_opstamp() == meta.delete_opstamp() => {
                    known.clone()
                }
                _ => {
                    let table = known.map(|known| known.table.clone());
                    Arc::new(OpenSegment::open(&index.segment(meta.clone()), table)?)
                }
            };
            next.segments.push((next.doc_limit() as Doc, opened));
        }
        Ok(next)
    }

    /// One more than the highest document number.
    pub fn doc_limit(&self) -> usize {
        self.segments.last().map_or(0, |(first, segment)| {
            *first as usize + segment.table.rows.len()
        })
    }

    pub fn segment_count(&self) -> usize {
        self.segments.len()
    }

    pub(super) fn has_deletions(&self) -> bool {
        self.segments.iter().any(|(_, it)| it.reader.has_deletes())
    }

    /// How many documents can be searched.
    pub fn document_count(&self) -> u32 {
        let own = self.segments.iter().map(|(_, segment)| segment.notes).sum();
        (self.statistics.as_ref()).map_or(own, |all| all.documents.max(own))
    }

    /// How many documents hold `term`, of which `counted` are here.
    pub fn document_frequency(&self, term: &str, counted: u32) -> u32 {
        let all = self.statistics.as_ref();
        let known = all.and_then(|all| all.frequencies.get(term));
        known.map_or(counted, |&known| known.max(counted))
    }

    pub fn mean_length(&self, zone: Zone) -> f32 {
        if let Some(all) = &self.statistics {
            return all.mean_lengths[zone as usize].max(1.0);
        }
        let total: u64 = self
            .segments
            .iter()
            .map(|(_, segment)| segment.total_lengths[zone as usize])
            .sum();
        (total as f64 / f64::from(self.document_count().max(1))).max(1.0) as f32
    }

    pub fn rows(&self) -> impl Iterator<Item = (Doc, &Row)> {
        self.segments.iter().flat_map(|(first, segment)| {
            segment
                .live_rows()
                .map(move |(doc, row)| (first + doc, row))
        })
    }

    pub fn row(&self, doc: Doc) -> &Row {
        let (segment, doc) = self.locate(doc);
        &segment.table.rows[doc as usize]
    }

    pub fn path(&self, doc: Doc) -> Result<String> {
        let (segment, doc) = self.locate(doc);
        segment.path(doc)
    }

    fn locate(&self, doc: Doc) -> (&OpenSegment, Doc) {
        let (first, segment) =
            &self.segments[self.segments.partition_point(|(first, _)| *first <= doc) - 1];
        (segment, doc - first)
    }

    /// Visits each live document that holds `term`, in order.
    #[inline]
    pub fn postings(&self, zone: Zone, term: &str, mut visit: impl FnMut(Posting)) -> Result<()> {
        let term = Term::from_field_text(zone.field(), term);
        for (first, segment) in &self.segments {
            let Some(mut blocks) = segment.zones[zone as usize]
                .read_block_postings(&term, IndexRecordOption::WithFreqs)?
            else {
                continue;
            };
            let (first, alive) = (*first, segment.reader.alive_bitset());
            let length_of = segment.table.lengths(zone);
            while !blocks.docs().is_empty() {
                for (&doc, &count) in blocks.docs().iter().zip(blocks.freqs()) {
                    if alive.is_none_or(|alive| alive.is_alive(doc)) {
                        visit(Posting {
                            doc: first + doc,
                            count,
                            length: length_of(doc),
                        });
                    }
                }
                blocks.advance();
            }
        }
        Ok(())
    }

    /// The notes that hold `term` in any zone.
    pub fn docs_holding(&self, term: &str) -> Result<DocSet> {
        let mut docs = DocSet::with_limit(self.doc_limit());
        for zone in Zone::BOTH {
            self.postings(zone, term, |posting| {
                if posting.length.is_some() {
                    docs.insert(posting.doc);
                }
            })?;
        }
        Ok(docs)
    }

    /// Those of a few `docs`, which are in order, that hold `term` in `zone`.
    pub fn holding_among(&self, docs: &[Doc], zone: Zone, term: &str) -> Result<Vec<Doc>> {
        let (term, mut holding) = (Term::from_field_text(zone.field(), term), Vec::new());
        for (first, segment) in &self.segments {
            let own = *first..first + segment.reader.max_doc();
            let mut docs = docs.iter().filter(|doc| own.contains(doc)).peekable();
            if docs.peek().is_some()
                && let Some(mut postings) =
                    segment.zones[zone as usize].read_postings(&term, IndexRecordOption::Basic)?
            {
                holding.extend(docs.filter(|&doc| {
                    postings.doc() <= doc - first && postings.seek(doc - first) == doc - first
                }));
            }
        }
        Ok(holding)
    }

    /// The notes that hold every one of `terms`. With no terms there are none.
    pub fn docs_holding_all(&self, terms: &[String]) -> Result<DocSet> {
        let terms: std::collections::BTreeSet<&String> = terms.iter().collect();
        let mut terms = terms.into_iter();
        let Some(first) = terms.next() else {
            return Ok(DocSet::default());
        };
        let mut common = self.docs_holding(first)?;
        for term in terms {
            if common.len() == 0 {
                break;
            }
            common.intersect(&self.docs_holding(term)?);
        }
        Ok(common)
    }

    /// The live documents that have one of these identities, in order.
    pub fn docs_identified_by(&self, identities: &[u64]) -> Vec<Doc> {
        let mut may_be_wanted = vec![false; 1 << u16::BITS];
        for &identity in identities {
            may_be_wanted[usize::from(identity as u16)] = true;
        }
        let mut docs = Vec::new();
        for (first, segment) in &self.segments {
            for (doc, &short) in (0..).zip(&segment.table.short_identities) {
                if may_be_wanted[usize::from(short)]
                    && identities.contains(&segment.table.rows[doc as usize].identity)
                    && !segment.reader.is_deleted(doc)
                {
                    docs.push(first + doc);
                }
            }
        }
        docs
    }

    /// Whether any document, perhaps a deleted one, holds `term`. Much quicker than its postings.
    pub fn may_hold(&self, term: &str) -> bool {
        let mut zones = self.segments.iter().flat_map(|(_, segment)| &segment.zones);
        zones.any(|zone| {
            zone.terms()
                .term_ord(term)
                .is_ok_and(|ordinal| ordinal.is_some())
        })
    }

    /// The terms that `automaton` accepts, sorted. Some may be held by deleted documents only.
    pub fn terms_matching<A: Automaton<State: Clone>>(&self, automaton: &A) -> Result<Vec<String>> {
        let mut terms = Vec::new();
        for zone in self.segments.iter().flat_map(|(_, segment)| &segment.zones) {
            let mut stream = zone.terms().search(automaton).into_stream()?;
            while stream.advance() {
                terms.push(String::from_utf8_lossy(stream.key()).into_owned());
            }
        }
        terms.sort_unstable();
        terms.dedup();
        Ok(terms)
    }

    pub fn docs_in(&self, place: u64) -> Result<Vec<Doc>> {
        self.docs_with(&Term::from_field_u64(PLACE, place))
    }

    pub fn docs_stamped(&self, stamp: u64) -> Result<Vec<Doc>> {
        self.docs_with(&Term::from_field_u64(STAMP, stamp))
    }

    fn docs_with(&self, term: &Term) -> Result<Vec<Doc>> {
        let mut docs = Vec::new();
        for (first, segment) in &self.segments {
            let field = segment.reader.inverted_index(term.field())?;
            let Some(mut blocks) = field.read_block_postings(term, IndexRecordOption::Basic)?
            else {
                continue;
            };
            while !blocks.docs().is_empty() {
                docs.extend(
                    blocks
                        .docs()
                        .iter()
                        .filter(|&&doc| !segment.reader.is_deleted(doc))
                        .map(|doc| first + doc),
                );
                blocks.advance();
            }
        }
        Ok(docs)
    }
}
