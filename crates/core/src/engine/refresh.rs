//! The engine, and the refresh that comes before every answer.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use anyhow::Result;
use foldhash::HashSet;

use super::conversations::Conversations;
use super::fresh::Fresh;
use super::projects::Locator;
use super::semantic::Semantic;
use super::settled::Settled;
use super::warning::Warning;
use crate::catalog::{Catalog, Corpus};
use crate::index::{FileFeed, Index, Progress, ScanHistory, ScanReport, Usage};
use crate::weights::Weights;
use whydex_sources::{Disk, DiskObserver, Layout, PlaceRole, Setup, Skipped};

/// What may have changed since the last refresh.
#[derive(Default)]
pub struct Changes {
    pub everything: bool,
    pub layout: bool,
    pub places: HashSet<u64>,
    /// The ids of folders of transcripts.
    pub transcripts: HashSet<u64>,
}

impl Changes {
    fn everything() -> Self {
        Self {
            everything: true,
            ..Self::default()
        }
    }
}

/// Knows what has changed, among the things that it was told to rely on.
pub trait Watch: DiskObserver {
    fn take_changes(&self) -> Changes;

    /// Called when a refresh has taken all of its looks.
    fn changes_applied(&self) {}
}

#[derive(Clone, Copy)]
pub enum Refresh<'a> {
    Scan,
    Rebuild,
    Watched(&'a dyn Watch),
}

pub struct Engine {
    pub setup: Setup,
    pub semantic: Semantic,
    state: Mutex<EngineState>,
    pub(super) commit_index: Mutex<Index>,
}

struct EngineState {
    /// `None` unless the last refresh saw everything that it looked for.
    layout: Option<Arc<Layout>>,
    index: Index,
    scans: ScanHistory,
    turn_index: Index,
    settled: Settled,
}

impl EngineState {
    fn new(setup: &Setup) -> Self {
        Self {
            layout: None,
            index: Index::new(setup.instance_cache_dir()),
            scans: ScanHistory::default(),
            settled: Settled::default(),
            turn_index: Index::new(setup.turns_cache_dir()),
        }
    }
}

impl Engine {
    pub fn new(setup: Setup) -> Self {
        Self {
            semantic: Semantic::new(&setup),
            state: EngineState::new(&setup).into(),
            commit_index: Index::new(setup.commits_cache_dir()).into(),
            setup,
        }
    }

    pub fn refresh(&self, how: Refresh<'_>, progress: Progress<'_>) -> Result<Fresh> {
        let state = &mut *self.state();
        // They are taken under the lock, so whoever took earlier ones has finished applying them.
        let (changes, disk) = match how {
            Refresh::Watched(watch) => (watch.take_changes(), Disk::watched_by(watch)),
            Refresh::Scan | Refresh::Rebuild => (Changes::everything(), Disk::UNWATCHED),
        };
        let (started, is_rebuild) = (Instant::now(), matches!(how, Refresh::Rebuild));
        let previous = match state.layout.take() {
            Some(layout) if !changes.everything => Some(layout),
            _ => None,
        };
        let known = if changes.layout {
            None
        } else {
            previous.clone()
        };
        let mut locator = Locator::new(&self.setup, disk, known);
        let (conversations, layout) = rayon::in_place_scope(|scope| {
            // Much of discovery keeps only one thread busy.
            if matches!(how, Refresh::Scan) {
                scope.spawn(|_| state.scans.open(&mut state.index, self.setup.clock));
            }
            let conversations = Conversations::catch_up(
                &self.setup,
                &mut locator,
                &mut state.turn_index,
                std::mem::take(&mut state.settled).without(&changes),
                is_rebuild,
                progress,
            );
            (conversations, locator.layout_with(&[]))
        });
        state.settled = conversations.settled;
        let layout = layout?;
        let discovery = started.elapsed();
        if matches!(how, Refresh::Scan) {
            // A query would make these tables with the other threads idle.
            let layout = layout.clone();
            rayon::spawn(move || {
                Weights::fitted();
                layout.places_by_word();
            });
        }

        let has_same_places = previous.is_some_and(|it| it.digest == layout.digest);
        let mut feed = FileFeed {
            layout: &layout,
            changed: has_same_places.then_some(&changes.places),
            disk,
            clock: self.setup.clock,
            history: &mut state.scans,
            progress,
            report: ScanReport::default(),
        };
        let snapshot = state.index.follow(&mut feed, is_rebuild)?;
        let mut report = feed.report;
        report.walk += discovery;
        if let Refresh::Watched(watch) = how {
            watch.changes_applied();
        }

        let mut warnings = Vec::from_iter(locator.warnings.into_iter().map(Warning::DataFile));
        warnings.extend(report.damage.take().map(Warning::IndexRebuilt));
        warnings.iter().for_each(|warning| log::warn!("{warning}"));
        let failures = [&state.index, &state.turn_index].map(Index::cache_failure);
        warnings.extend(
            failures
                .into_iter()
                .flatten()
                .map(|it| Warning::IndexInMemory(it.into())),
        );
        let mut skipped: Vec<Skipped> = layout
            .skipped
            .iter()
            .chain(state.scans.skipped())
            .cloned()
            .collect();
        skipped.sort();
        skipped.dedup();
        // No event tells when such an error is over, so the next refresh starts from nothing.
        match skipped.iter().find(|skipped| skipped.is_transient) {
            Some(Skipped { path, reason, .. }) => log::warn!("{path} will be read again: {reason}"),
            None => state.layout = Some(layout.clone()),
        }
        let catalog = |(corpus, snapshot)| Catalog::new(corpus, snapshot, layout.clone());
        let has_records = layout.places.iter().any(|it| it.role == PlaceRole::Records);
        Ok(Fresh {
            records: has_records.then(|| catalog((Corpus::Records, snapshot.clone()))),
            catalog: catalog((Corpus::Notes, snapshot)),
            turns: conversations.turns.map(catalog),
            team: None,
            is_capturing: conversations.is_capturing,
            archive_problem: conversations.problem,
            drifts: conversations.drifts,
            report,
            skipped,
            warnings,
        })
    }

    pub(super) fn close_turn_index(&self) {
        self.state().turn_index.reset();
    }

    pub fn index_usage(&self) -> Usage {
        self.state().index.usage()
    }

    /// After a panic in the middle of a refresh, starts from what is on disk.
    fn state(&self) -> MutexGuard<'_, EngineState> {
        self.state.lock().unwrap_or_else(|poisoned| {
            self.state.clear_poison();
            let mut state = poisoned.into_inner();
            *state = EngineState::new(&self.setup);
            state
        })
    }
}
