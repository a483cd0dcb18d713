//! Carries out a plan in one commit, and keeps the number of segments small.
//!
//! Each thread reads, analyses and inverts its own run of files into its own segment. Nothing is
//! handed between threads, and memory is bounded by the size of a run.

use std::path::Path;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;
use tantivy::index::SegmentId;
use tantivy::indexer::{AddOperation, IndexWriterOptions, NoMergePolicy, SegmentWriter};
use tantivy::{IndexWriter, SegmentMeta, Term};

use super::Progress;
use super::inverter::Inverter;
use super::plan::Plan;
use super::reconcile::Report;
use super::schema::{Row, STAMP, Zone};
use crate::note::Source;
use crate::sources::{NoteFile, Place, Skipped, read_note};

/// A run of files holds this much text. Less is not worth a thread, and more takes too much memory.
const RUN_BYTES: std::ops::RangeInclusive<u64> = 1 << 20..=40 << 20;
const UNDATED_NAMED: usize = 5;
const MAX_THREADS: usize = 8;
/// A segment of this many documents is left alone, so no merge takes longer as the index grows.
const SETTLED_DOCS: u32 = 8_000;
const MAX_UNSETTLED_SEGMENTS: usize = 8;

type Run<'a> = &'a [(&'a Place, &'a NoteFile)];

#[derive(Default)]
struct Built {
    segments: Vec<SegmentMeta>,
    unreadable: Vec<(u64, Skipped)>,
    undated: Vec<String>,
    reading: Duration,
    indexing: Duration,
}

/// Returns the files that could not be read, by place.
pub(super) fn apply(
    index: &tantivy::Index,
    plan: &Plan<'_>,
    progress: Progress<'_>,
    report: &mut Report,
) -> Result<Vec<(u64, Skipped)>> {
    let started = Instant::now();
    let built = build_segments(index, &plan.add, progress)?;
    // The phases alternate within each thread, so the wall time is shared out as they used it.
    let share = built.reading.as_secs_f64()
        / (built.reading + built.indexing)
            .as_secs_f64()
            .max(f64::MIN_POSITIVE);
    report.read = started.elapsed().mul_f64(share);
    report.index = started.elapsed().mul_f64(1.0 - share);

    let started = Instant::now();
    let is_first_commit = index.searchable_segment_ids()?.is_empty();
    let mut writer: IndexWriter =
        index.writer_with_options(IndexWriterOptions::builder().num_merge_threads(1).build())?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    for &stamp in &plan.remove {
        writer.delete_term(Term::from_field_u64(STAMP, stamp));
    }
    built
        .segments
        .into_iter()
        .try_for_each(|segment| writer.add_segment(segment))?;
    writer.commit()?;
    let merge = next_merge(index.searchable_segment_metas()?);
    if !is_first_commit && !merge.is_empty() {
        writer.merge(&merge).wait()?;
    }
    writer.wait_merging_threads()?;
    report.commit = started.elapsed();
    report.files_read = plan.add.len();
    report.bytes_read = plan.add.iter().map(|(_, file)| file.size).sum();
    report.files_dropped = plan.remove.len();
    let more_undated = built.undated.len().saturating_sub(UNDATED_NAMED);
    report
        .warnings
        .extend(built.undated.into_iter().take(UNDATED_NAMED));
    report.warnings.extend((more_undated > 0).then(|| {
        format!("{more_undated} more notes have no clear date; `whydex audit --check frontmatter` lists them")
    }));
    Ok(built.unreadable)
}

fn build_segments(index: &tantivy::Index, files: Run<'_>, progress: Progress<'_>) -> Result<Built> {
    let threads = rayon::current_num_threads().min(MAX_THREADS);
    let runs = split_into_runs(files, threads as u64);
    let (next_run, done) = (AtomicUsize::new(0), AtomicU64::new(0));
    let advance = |count: usize| {
        progress(
            done.fetch_add(count as u64, Ordering::Relaxed) + count as u64,
            files.len() as u64,
        )
    };
    let work = |_| {
        let mut built = Built::default();
        while let Some(run) = runs.get(next_run.fetch_add(1, Ordering::Relaxed)) {
            build_segment(index, run, &advance, &mut built)?;
        }
        Ok(built)
    };
    (0..threads.min(runs.len()))
        .into_par_iter()
        .map(work)
        .try_reduce(Built::default, |mut all, built| {
            all.segments.extend(built.segments);
            all.unreadable.extend(built.unreadable);
            all.undated.extend(built.undated);
            Ok(Built {
                reading: all.reading + built.reading,
                indexing: all.indexing + built.indexing,
                ..all
            })
        })
}

/// Runs of equal weight, as many as a multiple of the threads, so that all finish together.
fn split_into_runs(files: Run<'_>, threads: u64) -> Vec<Run<'_>> {
    let total: u64 = files.iter().map(|(_, file)| weight(file)).sum();
    let count = total
        .div_ceil(*RUN_BYTES.end())
        .next_multiple_of(threads)
        .min(total.div_ceil(*RUN_BYTES.start()))
        .max(1);
    let mut filled = 0;
    let same_run = |(_, file): &(&Place, &NoteFile), _: &_| {
        filled += weight(file);
        filled < total.div_ceil(count) || std::mem::take(&mut filled) == 0
    };
    files.chunk_by(same_run).collect()
}

/// About what indexing a file costs, in bytes of text.
fn weight(file: &NoteFile) -> u64 {
    file.size.min(8 << 20) + 256
}

fn build_segment(
    index: &tantivy::Index,
    run: Run<'_>,
    advance: &dyn Fn(usize),
    built: &mut Built,
) -> Result<()> {
    let started = Instant::now();
    let segment = index.new_segment();
    // The budget only sizes tantivy's table of terms, which has no text to hold.
    let mut writer = SegmentWriter::for_segment(1 << 20, segment.clone())?;
    let mut inverter = Inverter::default();
    let mut reading = Duration::ZERO;
    for files in run.chunks(64) {
        for (place, file) in files {
            let reading_since = Instant::now();
            let path = Path::new(&*file.path);
            let mut row = Row::of_file(&file.path, file.stamp, place.id, place.source_of(path));
            let mut entries = String::new();
            let notes = match read_note(path) {
                Ok(text) => {
                    row.content = text.content;
                    if text.inode != file.inode {
                        row.stamp = !file.stamp;
                    }
                    let note = text.parse(path);
                    let undated = |date| {
                        format!(
                            "{}: `modified: {date}` is not one clear date, so the file's own time is used; write it as YYYY-MM-DD",
                            file.path
                        )
                    };
                    built
                        .undated
                        .extend(note.unreadable_date.as_ref().map(undated));
                    if row.source == Source::MemoryIndex {
                        entries.clone_from(&note.body);
                    }
                    note.into_searchable(row.source)
                }
                Err(error) => {
                    let is_gone = error.kind() == std::io::ErrorKind::NotFound;
                    built
                        .unreadable
                        .extend((!is_gone).then(|| (place.id, Skipped::new(path, error))));
                    Vec::new()
                }
            };
            reading += reading_since.elapsed();
            for note in &notes {
                let row = row.of_note(&file.path, note, |zone, texts| {
                    inverter.add_texts(zone, texts)
                });
                inverter.end_document(&row);
                writer.add_document(AddOperation {
                    opstamp: 0,
                    document: row.document(&file.path),
                })?;
            }
            // A file with no note still needs a document for its stamp. That of a MEMORY.md also
            // holds the words of its entries, which lead a search to the notes that they describe.
            if notes.is_empty() || !entries.is_empty() {
                inverter.add_texts(Zone::Body, &[&entries]);
                inverter.end_document(&row);
                writer.add_document(AddOperation {
                    opstamp: 0,
                    document: row.document(&file.path),
                })?;
            }
        }
        advance(files.len());
    }
    let docs = writer.max_doc();
    writer.finalize()?;
    inverter.write(&segment)?;
    built
        .segments
        .push(segment.with_max_doc(docs).meta().clone());
    built.reading += reading;
    built.indexing += started.elapsed().saturating_sub(reading);
    Ok(())
}

/// A segment that is one third deleted, or else the smallest segments, while they are of like size.
fn next_merge(mut segments: Vec<SegmentMeta>) -> Vec<SegmentId> {
    segments.sort_by_key(SegmentMeta::num_docs);
    let wasteful = segments
        .iter()
        .rfind(|segment| segment.num_deleted_docs() * 3 > segment.max_doc())
        .map(SegmentMeta::id);
    segments.retain(|segment| segment.num_docs() < SETTLED_DOCS);
    if segments.len() <= MAX_UNSETTLED_SEGMENTS {
        return wasteful.into_iter().collect();
    }
    let mut docs = 0;
    let belongs = |(nth, segment): &(usize, &SegmentMeta)| {
        let belongs = *nth < 2 || (segment.num_docs() <= 2 * docs && docs < SETTLED_DOCS);
        docs += segment.num_docs();
        belongs
    };
    segments
        .iter()
        .enumerate()
        .take_while(belongs)
        .map(|(_, segment)| segment.id())
        .collect()
}
