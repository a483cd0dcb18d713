//! Builds new segments from files.
//!
//! Each thread reads, analyses and inverts its own batch of files into its own segment. Nothing is
//! handed between threads, and memory is bounded by the size of a batch.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use tantivy::SegmentMeta;
use tantivy::indexer::{AddOperation, SegmentWriter};

use super::documents::{DocumentSink, Input, ReadFile};
use super::error::IndexError;
use super::inverter::Inverter;
use super::plan::UnreadableFile;
use super::report::{Progress, Undated};
use super::schema::{Row, Zone};
use whydex_sources::{MAX_NOTE_BYTES, Skipped};

/// Less text than this is not worth a thread.
const MIN_BATCH_BYTES: u64 = 1 << 20;
/// More text than this takes too much memory.
const MAX_BATCH_BYTES: u64 = 40 << 20;
/// What a file costs to index beyond its text, in bytes of text.
const FILE_OVERHEAD: u64 = 256;
const MAX_THREADS: usize = 8;
const FILES_PER_REPORT: usize = 64;

#[derive(Default)]
pub(super) struct Built {
    pub segments: Vec<SegmentMeta>,
    pub unreadable: Vec<UnreadableFile>,
    pub undated: Vec<Undated>,
    /// Summed over the threads, as is `indexing`.
    pub reading: Duration,
    pub indexing: Duration,
}

pub(super) fn thread_count() -> usize {
    rayon::current_num_threads().min(MAX_THREADS)
}

pub(super) fn build_segments(
    index: &tantivy::Index,
    inputs: &[Input<'_>],
    progress: Progress<'_>,
) -> Result<Built, IndexError> {
    let batches = split_into_batches(inputs, thread_count() as u64);
    let next_batch = AtomicUsize::new(0);
    let done = AtomicU64::new(0);
    let advance = |files: usize| {
        let before = done.fetch_add(files as u64, Ordering::Relaxed);
        progress(before + files as u64, inputs.len() as u64);
    };
    (0..thread_count().min(batches.len()))
        .into_par_iter()
        .map(|_| {
            let mut built = Built::default();
            while let Some(batch) = batches.get(next_batch.fetch_add(1, Ordering::Relaxed)) {
                built.add_segment(index, batch, &advance)?;
            }
            Ok(built)
        })
        .try_reduce(Built::default, |all, more| Ok(all.joined(more)))
}

/// Batches of equal cost, as many as a multiple of the threads, so that all finish together.
fn split_into_batches<'a, 'f>(inputs: &'a [Input<'f>], threads: u64) -> Vec<&'a [Input<'f>]> {
    let cost = |input: &Input<'_>| input.file.size.min(MAX_NOTE_BYTES) + FILE_OVERHEAD;
    let total: u64 = inputs.iter().map(cost).sum();
    let fewest = total.div_ceil(MAX_BATCH_BYTES).next_multiple_of(threads);
    let most = total.div_ceil(MIN_BATCH_BYTES);
    let cost_of_batch = total.div_ceil(fewest.min(most).max(1));

    let mut batches = Vec::new();
    let mut start = 0;
    let mut filled = 0;
    for (at, input) in inputs.iter().enumerate() {
        filled += cost(input);
        if filled >= cost_of_batch || at + 1 == inputs.len() {
            batches.push(&inputs[start..=at]);
            start = at + 1;
            filled = 0;
        }
    }
    batches
}

impl Built {
    fn add_segment(
        &mut self,
        index: &tantivy::Index,
        batch: &[Input<'_>],
        advance: &dyn Fn(usize),
    ) -> Result<(), IndexError> {
        let started = Instant::now();
        let mut builder = SegmentBuilder::new(index)?;
        let mut reading = Duration::ZERO;
        for inputs in batch.chunks(FILES_PER_REPORT) {
            for &input in inputs {
                let reading_since = Instant::now();
                let file = ReadFile::read(input);
                reading += reading_since.elapsed();
                file.add_to(&mut builder)?;
                self.record_problems(input, file);
            }
            advance(inputs.len());
        }
        self.segments.push(builder.finish()?);
        self.reading += reading;
        self.indexing += started.elapsed().saturating_sub(reading);
        Ok(())
    }

    fn record_problems(&mut self, input: Input<'_>, file: ReadFile<'_>) {
        if let Some(value) = file.unreadable_date {
            let path = input.file.path.clone();
            self.undated.push(Undated { path, value });
        }
        if let Some(error) = file.error
            && error.kind() != std::io::ErrorKind::NotFound
        {
            self.unreadable.push(UnreadableFile {
                place: input.place,
                skipped: Skipped::of_error(&*input.file.path, &error),
            });
        }
    }

    fn joined(mut self, other: Self) -> Self {
        self.segments.extend(other.segments);
        self.unreadable.extend(other.unreadable);
        self.undated.extend(other.undated);
        self.reading += other.reading;
        self.indexing += other.indexing;
        self
    }
}

/// tantivy writes a segment's columns and paths, and the inverter writes its postings.
pub(super) struct SegmentBuilder {
    segment: tantivy::Segment,
    columns: SegmentWriter,
    pub postings: Inverter,
}

impl SegmentBuilder {
    pub fn new(index: &tantivy::Index) -> Result<Self, IndexError> {
        let segment = index.new_segment();
        Ok(Self {
            // The budget only sizes tantivy's table of terms, which has no text to hold.
            columns: SegmentWriter::for_segment(1 << 20, segment.clone())?,
            postings: Inverter::default(),
            segment,
        })
    }

    pub fn finish(self) -> Result<SegmentMeta, IndexError> {
        let documents = self.columns.max_doc();
        self.columns.finalize()?;
        self.postings.write(&self.segment)?;
        Ok(self.segment.with_max_doc(documents).meta().clone())
    }
}

impl DocumentSink for SegmentBuilder {
    fn add_text(&mut self, zone: Zone, text: &str) -> u32 {
        self.postings.add_text(zone, text)
    }

    fn add_mentions(&mut self, text: &str) -> u32 {
        self.postings.add_mentions(text)
    }

    fn end_document(&mut self, row: Row, path: &str) -> Result<(), IndexError> {
        self.postings.end_document(&row);
        Ok(self.columns.add_document(AddOperation {
            opstamp: 0,
            document: row.document(path),
        })?)
    }
}
