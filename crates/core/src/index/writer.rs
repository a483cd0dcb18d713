//! Adds and removes files, and commits.

use std::time::Instant;

use foldhash::HashSet;
use tantivy::indexer::{IndexWriterOptions, NoMergePolicy};
use tantivy::{IndexWriter, SegmentMeta, Term};

use super::documents::Input;
use super::error::IndexError;
use super::merge::next_merge;
use super::plan::UnreadableFile;
use super::report::{Progress, ScanReport};
use super::schema::STAMP;
use super::segments::build_segments;

/// `remove` holds stamps. Returns the files that could not be read.
pub(super) fn apply(
    index: &tantivy::Index,
    add: &[Input<'_>],
    remove: &[u64],
    progress: Progress<'_>,
    report: &mut ScanReport,
) -> Result<Vec<UnreadableFile>, IndexError> {
    let started = Instant::now();
    let built = build_segments(index, add, progress)?;
    let building = started.elapsed();
    // The phases alternate within each thread, so the wall time is shared out as they used it.
    let busy = built.reading + built.indexing;
    if !busy.is_zero() {
        report.read = building.mul_f64(built.reading.div_duration_f64(busy));
    }
    report.index = building.saturating_sub(report.read);

    let removed: HashSet<u64> = remove.iter().copied().collect();
    let reuses_stamps = add.iter().any(|input| removed.contains(&input.file.stamp));
    commit(index, built.segments, remove, reuses_stamps, None)?;
    report.files_read = add.len();
    report.bytes_read = add.iter().map(|input| input.file.size).sum();
    for undated in &built.undated {
        log::info!("{} has no clear date", undated.path);
    }
    report.undated = built.undated;
    Ok(built.unreadable)
}

/// `payload` takes the place of the index's own once all of the change is committed.
pub(super) fn commit(
    index: &tantivy::Index,
    add: Vec<SegmentMeta>,
    remove: &[u64],
    reuses_stamps: bool,
    payload: Option<&str>,
) -> tantivy::Result<()> {
    let is_first_commit = index.searchable_segment_ids()?.is_empty();
    let mut writer = writer_of(index)?;
    for &stamp in remove {
        writer.delete_term(Term::from_field_u64(STAMP, stamp));
    }
    // tantivy applies a deletion to every segment of its commit, so it would take the new text of
    // a file along with the old. A kill between the two commits leaves a file to be added again.
    if reuses_stamps {
        commit_with(&mut writer, index.load_metas()?.payload.as_deref())?;
    }
    for segment in add {
        writer.add_segment(segment)?;
    }
    commit_with(&mut writer, payload)?;
    let merge = next_merge(index.searchable_segment_metas()?);
    if !is_first_commit && !merge.is_empty() {
        writer.merge(&merge).wait()?;
    }
    writer.wait_merging_threads()
}

/// Writes anew each segment that has a deleted document.
pub(super) fn purge(index: &tantivy::Index) -> tantivy::Result<()> {
    let mut writer = writer_of(index)?;
    for segment in index.searchable_segment_metas()? {
        if segment.has_deletes() {
            writer.merge(&[segment.id()]).wait()?;
        }
    }
    writer.wait_merging_threads()
}

fn writer_of(index: &tantivy::Index) -> tantivy::Result<IndexWriter> {
    let options = IndexWriterOptions::builder().num_merge_threads(1).build();
    let writer = index.writer_with_options(options)?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    Ok(writer)
}

fn commit_with(writer: &mut IndexWriter, payload: Option<&str>) -> tantivy::Result<()> {
    let mut commit = writer.prepare_commit()?;
    if let Some(payload) = payload {
        commit.set_payload(payload);
    }
    commit.commit().map(drop)
}
