//! Builds new segments from files.
//!
//! Each thread reads, analyses and inverts its own batch of files into its own segment. Memory is
//! bounded by the size of a batch, and a thread that is done early takes files from another's.

use std::iter::from_fn;
use std::sync::Mutex;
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
/// So much is read before any of it is analysed, which keeps each stage's tables in the cache.
const STEP_BYTES: u64 = 128 << 10;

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
            while let Some(own) = batches.get(next_batch.fetch_add(1, Ordering::Relaxed)) {
                // Some scripts take twice as long as others, so equal batches do not end together.
                let from_others = || {
                    let are_all_begun = next_batch.load(Ordering::Relaxed) >= batches.len();
                    (batches.iter().filter(|_| are_all_begun)).find_map(Batch::take_last)
                };
                let most_taken = (own.cost / 2 / STEP_BYTES) as usize;
                let steps =
                    from_fn(|| own.take_first()).chain(from_fn(from_others).take(most_taken));
                built.add_segment(index, own.cost, steps, &advance)?;
            }
            Ok(built)
        })
        .try_reduce(Built::default, |all, more| Ok(all.joined(more)))
}

/// Neighbouring files share their words, so a batch is worked on from its two ends.
struct Batch<'a, 'f> {
    cost: u64,
    steps_left: Mutex<std::vec::IntoIter<&'a [Input<'f>]>>,
}

impl<'a, 'f> Batch<'a, 'f> {
    fn take_first(&self) -> Option<&'a [Input<'f>]> {
        self.steps_left.lock().ok()?.next()
    }

    fn take_last(&self) -> Option<&'a [Input<'f>]> {
        self.steps_left.lock().ok()?.next_back()
    }
}

fn cost_of(input: &Input<'_>) -> u64 {
    input.file.size.min(MAX_NOTE_BYTES) + FILE_OVERHEAD
}

/// Batches of equal cost, as many as a multiple of the threads.
fn split_into_batches<'a, 'f>(inputs: &'a [Input<'f>], threads: u64) -> Vec<Batch<'a, 'f>> {
    let total: u64 = inputs.iter().map(cost_of).sum();
    let fewest = total.div_ceil(MAX_BATCH_BYTES).next_multiple_of(threads);
    let most = total.div_ceil(MIN_BATCH_BYTES);
    let batch = |inputs: &'a [Input<'f>]| Batch {
        cost: inputs.iter().map(cost_of).sum(),
        steps_left: Vec::from_iter(split_by_cost(inputs, STEP_BYTES))
            .into_iter()
            .into(),
    };
    let cost_of_batch = total.div_ceil(fewest.min(most).max(1));
    split_by_cost(inputs, cost_of_batch).map(batch).collect()
}

/// Each part but the last costs at least `least`.
fn split_by_cost<'a, 'f>(
    inputs: &'a [Input<'f>],
    least: u64,
) -> impl Iterator<Item = &'a [Input<'f>]> {
    let mut filled = 0;
    inputs.split_inclusive(move |input| {
        filled += cost_of(input);
        let is_full = filled >= least;
        if is_full {
            filled = 0;
        }
        is_full
    })
}

impl Built {
    fn add_segment<'a, 'f: 'a>(
        &mut self,
        index: &tantivy::Index,
        bytes: u64,
        steps: impl Iterator<Item = &'a [Input<'f>]>,
        advance: &dyn Fn(usize),
    ) -> Result<(), IndexError> {
        let mut steps = steps.peekable();
        if steps.peek().is_none() {
            return Ok(());
        }
        let started = Instant::now();
        let mut builder = SegmentBuilder::new(index)?;
        builder.postings.reserve(bytes as usize);
        let mut reading = Duration::ZERO;
        for inputs in steps {
            let reading_since = Instant::now();
            let files = Vec::from_iter(inputs.iter().copied().map(ReadFile::read));
            reading += reading_since.elapsed();
            for (&input, file) in inputs.iter().zip(files) {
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
