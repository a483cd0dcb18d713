//! Disk against index, then one commit. Damage is repaired and an unusable cache is done without.

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use tantivy::directory::RamDirectory;

use super::documents::Input;
use super::error::{IndexError, Recovery};
use super::lock::WriterLock;
use super::plan::{PlacedFile, Plan, Scanned, Unreadable, nothing_has_changed};
use super::report::{Progress, Report};
use super::snapshot::Snapshot;
use super::store::{Store, Usage};
use super::writer;
use whydex_sources::platform::Clock;
use whydex_sources::{
    Aspect, Disk, Layout, Listing, NoteFile, Place, Scope, Skipped, read_note, walk,
};

#[derive(Clone, Copy)]
pub enum Extent<'a> {
    /// Only these places can have changed.
    Places(&'a HashSet<u64>),
    Everything,
    /// Everything, into a new index.
    Rebuild,
}

pub struct Index {
    home: PathBuf,
    clock: Clock,
    store: Store,
    open: Option<Open>,
    /// What was wrong with the index that the next commit replaces.
    damage: Option<String>,
    cache_failure: Option<CacheFailure>,
    /// When the last scan of everything began, in Unix seconds.
    verified_at: i64,
    /// For places that were scanned since then.
    place_verified_at: HashMap<u64, i64>,
    skipped_by_place: HashMap<u64, Vec<Skipped>>,
}

struct Open {
    index: tantivy::Index,
    snapshot: Arc<Snapshot>,
    fingerprint: u64,
}

/// Why the index is in memory, and until when.
struct CacheFailure {
    message: String,
    retry_at: Instant,
}

#[derive(Clone, Copy)]
struct Job<'a> {
    layout: &'a Layout,
    disk: Disk<'a>,
    progress: Progress<'a>,
}

/// What the disk held at one time.
struct Scan {
    /// In Unix seconds.
    started_at: i64,
    is_complete: bool,
    /// Each with the id of its place.
    listings: Vec<(u64, Listing)>,
}

impl Index {
    pub fn new(home: PathBuf, clock: Clock) -> Self {
        Self {
            store: Store::Cache(home.clone()),
            home,
            clock,
            open: None,
            damage: None,
            cache_failure: None,
            verified_at: 0,
            place_verified_at: HashMap::default(),
            skipped_by_place: HashMap::default(),
        }
    }

    pub fn reconcile(
        &mut self,
        layout: &Layout,
        mut extent: Extent<'_>,
        disk: Disk<'_>,
        progress: Progress<'_>,
    ) -> Result<Report, IndexError> {
        if let Some(failure) = &self.cache_failure
            && (Instant::now() >= failure.retry_at || matches!(extent, Extent::Rebuild))
        {
            self.reset();
        }
        let job = Job {
            layout,
            disk,
            progress,
        };
        let mut has_rebuilt = false;
        loop {
            match self.attempt(job, extent) {
                Ok(report) => return Ok(report),
                Err(error) => self.recover(error, has_rebuilt)?,
            }
            extent = Extent::Rebuild;
            has_rebuilt = true;
        }
    }

    fn reset(&mut self) {
        *self = Self::new(self.home.clone(), self.clock);
    }

    /// Prepares for a rebuild that can succeed, or gives the error back.
    fn recover(&mut self, error: IndexError, has_rebuilt: bool) -> Result<(), IndexError> {
        let was_in_memory = self.cache_failure.is_some();
        self.reset();
        match error.recovery(has_rebuilt) {
            Recovery::Rebuild if !was_in_memory => self.damage = Some(error.to_string()),
            Recovery::UseMemory(retry_after) if !was_in_memory => {
                let message = format!("cannot write the index in {}: {error}", self.home.display());
                log::warn!("{message}; answering from an index in memory");
                self.store = Store::Memory(RamDirectory::create());
                self.cache_failure = Some(CacheFailure {
                    message,
                    retry_at: Instant::now() + retry_after,
                });
            }
            _ => return Err(error),
        }
        Ok(())
    }

    fn attempt(&mut self, job: Job<'_>, mut extent: Extent<'_>) -> Result<Report, IndexError> {
        let mut report = Report::default();
        if let Extent::Places(places) = extent {
            if !self.is_as_opened() {
                extent = Extent::Everything;
            } else if places.is_empty() {
                return Ok(report);
            }
        }
        let mut lock: Option<WriterLock> = None;
        // This runs without the lock, and once more if the index moved while we waited for it.
        loop {
            let started = Instant::now();
            let scan = self.scan(job, extent);
            let mut plan = self.plan(&scan)?;
            report.walk += started.elapsed();
            report.places_scanned += scan.listings.len();
            report.files_compared += plan.compared;

            let must_write = !plan.is_empty() || self.open.is_none();
            if must_write && lock.is_none() {
                let still_waiting = || (job.progress)(0, plan.add.len() as u64);
                lock = self.store.lock(&still_waiting)?;
                if lock.is_some() && self.has_moved(extent) {
                    extent = Extent::Everything;
                    continue;
                }
            }
            if must_write {
                let unreadable = self.commit(&plan, job, &mut report)?;
                plan.unreadable.extend(unreadable);
            }
            // Saving the time spares later processes the comparisons that this one made.
            let has_news = plan.compared > 0 && scan.started_at > self.verified_at;
            if scan.is_complete && (must_write || has_news) {
                self.store.set_verified_at(scan.started_at);
            }
            self.remember(&scan, plan.unreadable);
            log::debug!(
                "scanned {} places, compared {} files, indexed {} and dropped {}",
                report.places_scanned,
                report.files_compared,
                report.files_read,
                report.files_dropped
            );
            return Ok(report);
        }
    }

    fn scan(&mut self, job: Job<'_>, extent: Extent<'_>) -> Scan {
        let started_at = self.clock.now().as_second();
        let listings = match extent {
            Extent::Places(ids) => {
                let places: Vec<_> = ids.iter().filter_map(|&id| job.layout.place(id)).collect();
                places.par_iter().map(|place| list(place, job)).collect()
            }
            Extent::Everything | Extent::Rebuild => {
                let places = job.layout.places.par_iter();
                let list_all = || places.map(|place| list(place, job)).collect();
                let (listings, ()) = rayon::join(list_all, || self.reopen(extent));
                listings
            }
        };
        Scan {
            started_at,
            is_complete: !matches!(extent, Extent::Places(_)),
            listings,
        }
    }

    fn plan<'s>(&self, scan: &'s Scan) -> Result<Plan<'s>, IndexError> {
        let mut scanned = Vec::with_capacity(scan.listings.len());
        for (place, listing) in &scan.listings {
            let verified_at = self.place_verified_at.get(place);
            scanned.push(Scanned {
                place: *place,
                files: &listing.files,
                verified_at: verified_at.copied().unwrap_or(self.verified_at),
            });
        }
        let snapshot = self.snapshot();
        let read_content = |file: &NoteFile| Ok(read_note(Path::new(&*file.path))?.content);
        if scan.is_complete {
            let rows = || snapshot.rows().map(|(_, row)| row);
            if nothing_has_changed(&scanned, rows()) {
                return Ok(Plan::default());
            }
            return Ok(Plan::new(&scanned, rows(), read_content));
        }
        let mut rows = Vec::new();
        for Scanned { place, .. } in &scanned {
            let docs = snapshot
                .docs_in(*place)
                .map_err(|error| IndexError::Damaged(error.to_string()))?;
            rows.extend(docs.into_iter().map(|doc| snapshot.row(doc)));
        }
        Ok(Plan::new(&scanned, rows.into_iter(), read_content))
    }

    /// Records when each scanned place was verified, and what was skipped in it.
    fn remember(&mut self, scan: &Scan, unreadable: Vec<Unreadable>) {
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
        for Unreadable { place, skipped } in unreadable {
            let of_place = self.skipped_by_place.entry(place).or_default();
            of_place.push(skipped);
        }
    }

    fn is_as_opened(&self) -> bool {
        self.open
            .as_ref()
            .is_some_and(|open| open.fingerprint == self.store.fingerprint())
    }

    /// Whether another process may have written the index since the plan was made. What looked
    /// like damage may also have been that process at work.
    fn has_moved(&self, extent: Extent<'_>) -> bool {
        match (&self.open, extent) {
            (_, Extent::Rebuild) => false,
            (Some(_), _) => !self.is_as_opened(),
            (None, _) => self.store.exists(),
        }
    }

    /// Leaves the index open if it is there and whole, and is not to be rebuilt.
    fn reopen(&mut self, extent: Extent<'_>) {
        if matches!(extent, Extent::Rebuild) {
            self.open = None;
            return;
        }
        if self.is_as_opened() {
            return;
        }
        self.open = None;
        self.damage = None;
        if !self.store.exists() {
            return;
        }
        // Both are read first, so that neither can claim more than is true of what gets opened.
        let fingerprint = self.store.fingerprint();
        self.verified_at = self.store.verified_at();
        self.place_verified_at.clear();
        // The clock has been set back, so that time says nothing about any file's.
        if self.verified_at > self.clock.now().as_second() {
            self.verified_at = 0;
        }
        let open = || -> Result<Open, IndexError> {
            let index = self.store.open()?;
            Ok(Open {
                snapshot: Snapshot::verified(&index)?.into(),
                index,
                fingerprint,
            })
        };
        match panic::catch_unwind(AssertUnwindSafe(open)) {
            Ok(Ok(open)) => self.open = Some(open),
            Ok(Err(damage)) => self.damage = Some(damage.to_string()),
            Err(_) => self.damage = Some("a file is malformed".into()),
        }
    }

    fn commit(
        &mut self,
        plan: &Plan<'_>,
        job: Job<'_>,
        report: &mut Report,
    ) -> Result<Vec<Unreadable>, IndexError> {
        let (index, previous) = match self.open.take() {
            Some(open) => (open.index, open.snapshot),
            None => (self.create(report)?, Arc::default()),
        };
        let inputs: Vec<Input<'_>> = plan
            .add
            .iter()
            .filter_map(|&PlacedFile { place, file }| {
                let source = job.layout.place(place)?.source_of(Path::new(&*file.path));
                Some(Input {
                    place,
                    source,
                    file,
                })
            })
            .collect();
        self.store.sweep(&index.load_metas()?);
        let applied = writer::apply(&index, &inputs, &plan.remove, job.progress, report);
        let started = Instant::now();
        let committed = index.load_metas()?;
        // This follows a failure too, since a half-written segment would keep a full disk full.
        self.store.sweep(&committed);
        let unreadable = applied?;
        self.open = Some(Open {
            snapshot: previous.advanced_to(&index, &committed)?.into(),
            index,
            fingerprint: self.store.fingerprint(),
        });
        report.commit += started.elapsed();
        Ok(unreadable)
    }

    fn create(&mut self, report: &mut Report) -> Result<tantivy::Index, IndexError> {
        report.is_new_index = true;
        if let Some(damage) = self.damage.take() {
            let warning = format!("the index was damaged and has been rebuilt ({damage})");
            log::warn!("{warning}");
            report.warnings.push(warning);
        }
        self.store.create()
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.open
            .as_ref()
            .map(|open| open.snapshot.clone())
            .unwrap_or_default()
    }

    pub fn skipped(&self) -> impl Iterator<Item = &Skipped> {
        self.skipped_by_place.values().flatten()
    }

    /// Why answers come from an index in memory, if they do.
    pub fn cache_failure(&self) -> Option<&str> {
        let failure = self.cache_failure.as_ref()?;
        Some(&failure.message)
    }

    pub fn usage(&self) -> Usage {
        self.store.usage()
    }
}

fn list(place: &Place, job: Job<'_>) -> (u64, Listing) {
    // The files are read through the symlinks in the place's path, which can lead elsewhere for a
    // while and leave the layout as it was.
    if place.path.as_os_str() != place.real.as_os_str() {
        let disk = job.disk.within(Scope::Place(place.id));
        disk.rely(Aspect::Path, &place.path);
    }
    (place.id, walk(place, job.layout, job.disk))
}
