//! Disk against index, then one commit. Damage is repaired and an unusable cache is done without.

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use tantivy::directory::RamDirectory;

use super::plan::{Plan, Scanned};
use super::snapshot::Snapshot;
use super::store::{Store, Usage};
use super::{Progress, writer};
use crate::sources::{Disk, Layout, Skipped, walk};

/// How long a process that lives on keeps its index in memory before it tries the cache again.
const RETRY_CACHE_AFTER: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub enum Extent<'a> {
    /// Only these places can have changed.
    Places(&'a HashSet<u64>),
    Everything,
    /// Everything, into a new index.
    Rebuild,
}

/// What one reconciliation did, and how long each phase took.
#[derive(Default)]
pub struct Report {
    pub files_read: usize,
    pub bytes_read: u64,
    pub files_dropped: usize,
    pub is_new_index: bool,
    pub warnings: Vec<String>,
    pub walk: Duration,
    pub read: Duration,
    pub index: Duration,
    pub commit: Duration,
}

pub struct Index {
    home: PathBuf,
    store: Store,
    open: Option<Open>,
    /// Why the index could not be opened, if it is there and could not.
    damage: Option<String>,
    /// Why the index is in memory, and since when.
    cache_failure: Option<(String, Instant)>,
    verified_at: i64,
    /// For places that were scanned since then.
    place_verified_at: HashMap<u64, i64>,
    skipped: HashMap<u64, Vec<Skipped>>,
}

struct Open {
    index: tantivy::Index,
    snapshot: Arc<Snapshot>,
    fingerprint: u64,
}

impl Index {
    pub fn new(home: PathBuf) -> Self {
        Self {
            store: Store::Cache(home.clone()),
            home,
            open: None,
            damage: None,
            cache_failure: None,
            verified_at: 0,
            place_verified_at: HashMap::default(),
            skipped: HashMap::default(),
        }
    }

    pub fn reconcile(
        &mut self,
        layout: &Layout,
        extent: Extent<'_>,
        disk: Disk<'_>,
        progress: Progress<'_>,
    ) -> Result<Report> {
        let is_due = |(_, since): &mut (String, Instant)| {
            since.elapsed() > RETRY_CACHE_AFTER || matches!(extent, Extent::Rebuild)
        };
        if self.cache_failure.take_if(is_due).is_some() {
            *self = Self::new(self.home.clone());
        }
        self.reconcile_in_store(layout, extent, disk, progress)
            .or_else(|error| {
                let failure = format!(
                    "cannot write the index in {}: {error:#}",
                    self.home.display()
                );
                let store = Store::Memory(RamDirectory::create());
                *self = Self {
                    store,
                    cache_failure: Some((failure, Instant::now())),
                    ..Self::new(self.home.clone())
                };
                self.reconcile_in_store(layout, Extent::Rebuild, disk, progress)
            })
    }

    fn reconcile_in_store(
        &mut self,
        layout: &Layout,
        extent: Extent<'_>,
        disk: Disk<'_>,
        progress: Progress<'_>,
    ) -> Result<Report> {
        let mut report = Report::default();
        let mut only = match extent {
            Extent::Places(places) if self.is_as_opened() => Some(places),
            _ => None,
        };
        if only.is_some_and(HashSet::is_empty) {
            return Ok(report);
        }
        let mut lock = None;
        // At most twice: without the lock, and again if the index moved while we waited for it.
        loop {
            let (started, started_at) = (Instant::now(), jiff::Timestamp::now().as_second());
            let places: Vec<_> = only.map_or_else(
                || layout.places.iter().collect(),
                |only| only.iter().filter_map(|&id| layout.place(id)).collect(),
            );
            let list = || {
                places
                    .par_iter()
                    .map(|place| walk(place, layout, disk))
                    .collect::<Vec<_>>()
            };
            let listings = if only.is_some() {
                list()
            } else {
                rayon::join(list, || self.reopen(extent)).0
            };
            let verified_at = |id| *self.place_verified_at.get(&id).unwrap_or(&self.verified_at);
            let scan: Vec<_> = places
                .iter()
                .zip(listings)
                .map(|(place, listing)| Scanned {
                    place,
                    listing,
                    verified_at: verified_at(place.id),
                })
                .collect();
            let mut plan = Plan::new(&scan, only.is_none(), &self.snapshot())?;
            report.walk += started.elapsed();

            let must_write = !plan.is_empty() || self.open.is_none();
            if must_write && lock.is_none() {
                lock = Some(self.store.lock()?);
                let has_moved = if self.open.is_some() {
                    !self.is_as_opened()
                } else {
                    self.store.exists() && !matches!(extent, Extent::Rebuild)
                };
                if has_moved {
                    only = None;
                    continue;
                }
            }
            if must_write {
                let unreadable = self.commit(&plan, progress, &mut report)?;
                plan.unreadable.extend(unreadable);
            }
            if only.is_none() {
                if must_write || plan.rechecked > 0 && started_at > self.verified_at {
                    self.store.set_verified_at(started_at);
                }
                self.verified_at = started_at;
                self.place_verified_at.clear();
                self.skipped.clear();
            }
            for scanned in scan.iter().filter(|_| only.is_some()) {
                self.place_verified_at.insert(scanned.place.id, started_at);
                self.skipped.remove(&scanned.place.id);
            }
            let unlisted = scan.iter().flat_map(|scanned| {
                scanned
                    .listing
                    .skipped
                    .iter()
                    .map(|skipped| (scanned.place.id, skipped.clone()))
            });
            for (place, skipped) in unlisted.chain(plan.unreadable) {
                self.skipped.entry(place).or_default().push(skipped);
            }
            return Ok(report);
        }
    }

    fn is_as_opened(&self) -> bool {
        self.open
            .as_ref()
            .is_some_and(|open| open.fingerprint == self.store.fingerprint())
    }

    fn reopen(&mut self, extent: Extent<'_>) {
        let rebuilding = matches!(extent, Extent::Rebuild);
        if !rebuilding && self.is_as_opened() {
            return;
        }
        (self.open, self.damage) = (None, None);
        if rebuilding || !self.store.exists() {
            return;
        }
        // Read first, so that neither can claim more than is true of what gets opened.
        let fingerprint = self.store.fingerprint();
        self.verified_at = self.store.verified_at();
        self.place_verified_at.clear();
        let open = || {
            let index = self.store.open()?;
            Ok(Open {
                snapshot: Snapshot::verified(&index)?.into(),
                index,
                fingerprint,
            })
        };
        match panic::catch_unwind(AssertUnwindSafe(open))
            .unwrap_or_else(|_| Err(anyhow!("a file is malformed")))
        {
            Ok(open) => self.open = Some(open),
            Err(damage) => self.damage = Some(format!("{damage}")),
        }
    }

    fn commit(
        &mut self,
        plan: &Plan<'_>,
        progress: Progress<'_>,
        report: &mut Report,
    ) -> Result<Vec<(u64, Skipped)>> {
        let (index, previous) = match self.open.take() {
            Some(open) => (open.index, open.snapshot),
            None => {
                report.is_new_index = true;
                report.warnings.extend(self.damage.take().map(|damage| {
                    format!("the index was damaged and has been rebuilt ({damage})")
                }));
                (self.store.create()?, Arc::default())
            }
        };
        self.store.sweep(&index.searchable_segment_metas()?);
        let applied = writer::apply(&index, plan, progress, report);
        let started = Instant::now();
        let segments = index.searchable_segments()?;
        // After a failure too: a half-written segment would keep a full disk full.
        self.store.sweep(
            &segments
                .iter()
                .map(|segment| segment.meta().clone())
                .collect::<Vec<_>>(),
        );
        let unreadable = applied?;
        self.open = Some(Open {
            snapshot: previous.advanced_to(&segments)?.into(),
            index,
            fingerprint: self.store.fingerprint(),
        });
        report.commit += started.elapsed();
        Ok(unreadable)
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.open
            .as_ref()
            .map(|open| open.snapshot.clone())
            .unwrap_or_default()
    }

    pub fn skipped(&self) -> impl Iterator<Item = &Skipped> {
        self.skipped.values().flatten()
    }

    /// Why answers come from an index in memory, if they do.
    pub fn cache_failure(&self) -> Option<&str> {
        self.cache_failure
            .as_ref()
            .map(|(failure, _)| failure.as_str())
    }

    pub fn usage(&self) -> Usage {
        self.store.usage()
    }
}
