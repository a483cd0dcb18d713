//! The difference between the files on disk and the documents in the index.

use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;

use super::schema::Row;
use super::snapshot::Snapshot;
use crate::sources::{Listing, NoteFile, Place, Skipped, read_note};

/// File systems keep time as coarsely as this. Two writes within one tick leave the same stamp.
pub(super) const TICK_SECONDS: i64 = 2;

pub(super) struct Scanned<'a> {
    pub place: &'a Place,
    pub listing: Listing,
    /// When the place was last compared with the index.
    pub verified_at: i64,
}

#[derive(Default)]
pub(super) struct Plan<'a> {
    pub add: Vec<(&'a Place, &'a NoteFile)>,
    /// Stamps.
    pub remove: Vec<u64>,
    /// Files that could not be read before, and still cannot, by place.
    pub unreadable: Vec<(u64, Skipped)>,
    /// How many files were read because their stamp could not vouch for them.
    pub rechecked: usize,
}

impl Scanned<'_> {
    fn is_too_recent(&self, file: &NoteFile) -> bool {
        file.changed_at >= self.verified_at - TICK_SECONDS
    }
}

/// The usual case, told from the sums of the stamps without a table of them.
fn nothing_has_changed(scan: &[Scanned<'_>], snapshot: &Snapshot) -> bool {
    let mut files = scan.iter().flat_map(|scanned| {
        scanned
            .listing
            .files
            .iter()
            .map(move |file| (scanned, file))
    });
    let on_disk = files.try_fold(0, |sum: u64, (scanned, file)| {
        (!scanned.is_too_recent(file)).then(|| sum.wrapping_add(file.stamp))
    });
    // A file's sections follow each other, under one stamp.
    let indexed = snapshot
        .rows()
        .try_fold((0, 0), |(sum, previous): (u64, u64), (_, row)| {
            (row.content != 0).then(|| {
                (
                    if row.stamp == previous {
                        sum
                    } else {
                        sum.wrapping_add(row.stamp)
                    },
                    row.stamp,
                )
            })
        });
    on_disk.is_some() && on_disk == indexed.map(|(sum, _)| sum)
}

impl<'a> Plan<'a> {
    /// Unless the scan `is_complete`, the documents of places that it left out stay as they are.
    pub fn new(scan: &'a [Scanned<'a>], is_complete: bool, snapshot: &Snapshot) -> Result<Self> {
        if is_complete && nothing_has_changed(scan, snapshot) {
            return Ok(Self::default());
        }
        let mut indexed = HashMap::<u64, &Row>::default();
        if is_complete {
            indexed.reserve(snapshot.doc_limit());
            indexed.extend(snapshot.rows().map(|(_, row)| (row.stamp, row)));
        } else {
            for scanned in scan {
                indexed.extend(
                    snapshot
                        .docs_in(scanned.place.id)?
                        .into_iter()
                        .map(|doc| snapshot.row(doc))
                        .map(|row| (row.stamp, row)),
                );
            }
        }
        let mut plan = Self::default();
        let mut doubtful = Vec::new();
        for scanned in scan {
            for file in &scanned.listing.files {
                match indexed.remove(&file.stamp) {
                    None => plan.add.push((scanned.place, file)),
                    Some(row) if row.content == 0 || scanned.is_too_recent(file) => {
                        doubtful.push((scanned.place, file, row.content));
                    }
                    Some(_) => {}
                }
            }
        }
        plan.remove.extend(indexed.into_keys());
        let contents: Vec<_> = doubtful
            .par_iter()
            .with_min_len(32)
            .map(|(_, file, _)| read_note(Path::new(&*file.path)).map(|note| note.content))
            .collect();
        for ((place, file, indexed), content) in doubtful.into_iter().zip(contents) {
            plan.rechecked += usize::from(indexed != 0);
            match content {
                Ok(content) if content == indexed => {}
                Err(error) if indexed == 0 => plan
                    .unreadable
                    .push((place.id, Skipped::new(&*file.path, error))),
                _ => {
                    plan.remove.push(file.stamp);
                    plan.add.push((place, file));
                }
            }
        }
        Ok(plan)
    }

    pub fn is_empty(&self) -> bool {
        self.add.is_empty() && self.remove.is_empty()
    }
}
