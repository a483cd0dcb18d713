//! Feeds an index from the notes on disk.
//!
//! The index is its own manifest: each document carries the stamp of its file. So one commit moves
//! both, and what to do is the difference between two sets of stamps.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::documents::Input;
use super::error::IndexError;
use super::lifecycle::{Feed, Index};
use super::plan::{IndexPlan, PlacedFile, Scanned, UnreadableFile, nothing_has_changed};
use super::report::{Progress, ScanReport};
use super::snapshot::Snapshot;
use super::writer;
use whydex_sources::platform::Clock;
use whydex_sources::{Aspect, Disk, Layout, Listing, NoteFile, Scope, Skipped, read_note, walk};

const PLACES_AT_ONCE: usize = 4;

/// What earlier scans have found, which the daemon keeps from one refresh to the next.
#[derive(Default)]
pub struct ScanHistory {
    /// When the last scan of everything began, in Unix seconds.
    verified_at: i64,
    /// For places that were scanned since then.
    place_verified_at: HashMap<u64, i64>,
    skipped_by_place: HashMap<u64, Vec<Skipped>>,
}

pub struct FileFeed<'a> {
    pub layout: &'a Layout,
    /// The only places that can have changed. `None` if any can have.
    pub changed: Option<&'a HashSet<u64>>,
    pub disk: Disk<'a>,
    pub clock: Clock,
    pub history: &'a mut ScanHistory,
    pub progress: Progress<'a>,
    pub report: ScanReport,
}

/// What the disk held at one time.
struct Scan {
    /// In Unix seconds.
    started_at: i64,
    is_complete: bool,
    /// Each with the id of its place.
    listings: Vec<(u64, Listing)>,
}

impl Feed for FileFeed<'_> {
    fn update(&mut self, index: &mut Index, is_rebuild: bool) -> Result<()> {
        self.report = ScanReport::default();
        if is_rebuild || self.changed.is_some() && !index.is_as_opened() {
            self.changed = None;
        }
        if self.changed.is_some_and(HashSet::is_empty) {
            return Ok(());
        }
        let mut lock = None;
        // This runs without the lock, and once more if the index moved while we waited for it.
        loop {
            let started = Instant::now();
            let scan = self.scan(index, is_rebuild);
            let mut plan = self.history.plan(&scan, &index.snapshot())?;
            self.report.walk += started.elapsed();
            self.report.places_scanned += scan.listings.len();
            self.report.files_compared += plan.compared;

            let must_write = !plan.is_empty() || !index.is_open();
            if must_write && lock.is_none() {
                let still_waiting = || (self.progress)(0, plan.add.len() as u64);
                lock = index.store.lock(&still_waiting)?;
                if lock.is_some() && !is_rebuild && has_moved(index) {
                    self.changed = None;
                    continue;
                }
            }
            if must_write {
                let unreadable = self.commit(&plan, index)?;
                plan.unreadable.extend(unreadable);
            }
            // Saving the time spares later processes the comparisons that this one made.
            let has_news = plan.compared > 0 && scan.started_at > self.history.verified_at;
            if scan.is_complete && (must_write || has_news) {
                index.store.set_verified_at(scan.started_at);
            }
            self.history.remember(&scan, plan.unreadable);
            log::debug!(
                "scanned {} places, compared {} files, indexed {} and dropped {}",
                self.report.places_scanned,
                self.report.files_compared,
                self.report.files_read,
                plan.remove.len()
            );
            if scan.is_complete {
                // Freeing the path of every file would delay the answer.
                rayon::spawn(move || drop(scan));
            }
            return Ok(());
        }
    }
}

/// Whether another process may have written the index since the plan was made. What looked like
/// damage may also have been that process at work.
fn has_moved(index: &Index) -> bool {
    if index.is_open() {
        !index.is_as_opened()
    } else {
        index.store.exists()
    }
}

impl FileFeed<'_> {
    /// A scan of everything opens the index meanwhile.
    fn scan(&mut self, index: &mut Index, is_rebuild: bool) -> Scan {
        let (layout, disk, started_at) = (self.layout, self.disk, self.clock.now().as_second());
        let places: Vec<_> = match self.changed {
            Some(ids) => ids.iter().filter_map(|&id| layout.place(id)).collect(),
            None => layout.places.iter().collect(),
        };
        let list_all = || {
            // Places differ widely in size, so a thread takes few at a time.
            let listings = places.par_iter().with_max_len(PLACES_AT_ONCE).map(|place| {
                // The files are read through the symlinks in the place's path, which can lead
                // elsewhere for a while and leave the layout as it was.
                if place.path.as_os_str() != place.real.as_os_str() {
                    (disk.within(Scope::Place(place.id))).rely(Aspect::Path, &place.path);
                }
                (place.id, walk(place, layout, disk))
            });
            listings.collect()
        };
        let listings = match self.changed {
            Some(_) => list_all(),
            None => rayon::join(list_all, || self.reopen(index, is_rebuild)).0,
        };
        Scan {
            started_at,
            is_complete: self.changed.is_none(),
            listings,
        }
    }

    fn reopen(&mut self, index: &mut Index, is_rebuild: bool) {
        if is_rebuild {
            index.close();
        } else {
            self.history.open(index, self.clock);
        }
    }

    fn commit(
        &mut self,
        plan: &IndexPlan<'_>,
        index: &mut Index,
    ) -> Result<Vec<UnreadableFile>, IndexError> {
        self.report.is_new_index = !index.is_open();
        self.report.damage = index.damage.take();
        let input = |&PlacedFile { place, file }| {
            let source = self.layout.place(place)?.source_of(Path::new(&*file.path));
            Some(Input {
                place,
                source,
                file,
            })
        };
        let inputs: Vec<Input<'_>> = plan.add.iter().filter_map(input).collect();
        let (started, report) = (Instant::now(), &mut self.report);
        let unreadable =
            index.commit(|it| writer::apply(it, &inputs, &plan.remove, self.progress, report))?;
        report.commit = started.elapsed().saturating_sub(report.read + report.index);
        Ok(unreadable)
    }
}

impl ScanHistory {
    /// Opens the index, unless it is open and untouched.
    pub fn open(&mut self, index: &mut Index, clock: Clock) {
        if !index.is_as_opened() {
            // It is read first, so that it cannot claim more than is true of what gets opened.
            let verified_at = index.store.verified_at();
            // If the clock has been set back, that time says nothing about any file's.
            let is_past = verified_at <= clock.now().as_second();
            self.verified_at = if is_past { verified_at } else { 0 };
            self.place_verified_at.clear();
            index.reopen();
        }
    }

    pub fn skipped(&self) -> impl Iterator<Item = &Skipped> {
        self.skipped_by_place.values().flatten()
    }

    fn plan<'s>(&self, scan: &'s Scan, snapshot: &Snapshot) -> Result<IndexPlan<'s>, IndexError> {
        let mut scanned = Vec::with_capacity(scan.listings.len());
        for (place, listing) in &scan.listings {
            let verified_at = self.place_verified_at.get(place);
            scanned.push(Scanned {
                place: *place,
                files: &listing.files,
                verified_at: verified_at.copied().unwrap_or(self.verified_at),
            });
        }
        let read_content = |file: &NoteFile| Ok(read_note(Path::new(&*file.path))?.content);
        if scan.is_complete {
            let rows = || snapshot.rows().map(|(_, row)| row);
            if nothing_has_changed(&scanned, rows()) {
                return Ok(IndexPlan::default());
            }
            return Ok(IndexPlan::new(&scanned, rows(), read_content));
        }
        let mut rows = Vec::new();
        for Scanned { place, .. } in &scanned {
            let docs = snapshot
                .docs_in(*place)
                .map_err(|error| IndexError::Damaged(error.to_string()))?;
            rows.extend(docs.into_iter().map(|doc| snapshot.row(doc)));
        }
        Ok(IndexPlan::new(&scanned, rows.into_iter(), read_content))
    }

    /// Records when each scanned place was verified, and what was skipped in it.
    fn remember(&mut self, scan: &Scan, unreadable: Vec<UnreadableFile>) {
        if scan.is_complete {
            self.verified_at = scan.started_at;
            self.place_verified_at.clear();
            self.skipped_by_place.clear();
        }
        for (place, listing) in &scan.listings {
            if !scan.is_complete {
                self.place_verified_at.insert(*place, scan.started_at);
                self.skipped_by_place.remove(place);
            }
            if !listing.skipped.is_empty() {
                self.skipped_by_place
                    .insert(*place, listing.skipped.clone());
            }
        }
        for UnreadableFile { place, skipped } in unreadable {
            let of_place = self.skipped_by_place.entry(place).or_default();
            of_place.push(skipped);
        }
    }
}
