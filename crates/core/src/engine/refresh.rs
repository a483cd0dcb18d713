//! The engine, and the refresh that comes before every answer.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use anyhow::Result;
use foldhash::HashSet;

use super::conversations::CatchUp;
use super::projects::Locator;
use super::semantic::Semantic;
use crate::catalog::Catalog;
use crate::index::{Extent, Index, Progress, Report, TurnIndex, Usage};
use crate::weights::Weights;
use whydex_sources::{Disk, Layout, Observer, Setup, Skipped};

/// What may have changed since the last refresh.
#[derive(Default)]
pub struct Changes {
    pub everything: bool,
    pub layout: bool,
    pub places: HashSet<u64>,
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
pub trait Watch: Observer {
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
    state: Mutex<State>,
}

struct State {
    /// `None` unless the last refresh saw everything that it looked for.
    layout: Option<Arc<Layout>>,
    index: Index,
    turn_index: TurnIndex,
}

/// The notes as they were at one moment. Later writes do not disturb it.
pub struct Fresh {
    pub catalog: Catalog,
    /// `None` unless there is an archive that can be read.
    pub turns: Option<Catalog>,
    pub is_capturing: bool,
    pub archive_problem: Option<String>,
    pub report: Report,
    pub skipped: Vec<Skipped>,
    pub cache_failure: Option<String>,
    pub warnings: Vec<String>,
}

impl Fresh {
    /// That of the notes, and that of the turns if there is one.
    pub fn catalogs(&self) -> impl Iterator<Item = &Catalog> {
        std::iter::once(&self.catalog).chain(&self.turns)
    }
}

impl State {
    fn new(setup: &Setup) -> Self {
        Self {
            layout: None,
            index: Index::new(setup.instance_cache_dir(), setup.clock),
            turn_index: TurnIndex::new(setup.turns_cache_dir()),
        }
    }
}

impl Engine {
    pub fn new(setup: Setup) -> Self {
        Self {
            semantic: Semantic::new(&setup),
            state: State::new(&setup).into(),
            setup,
        }
    }

    pub fn refresh(&self, how: Refresh<'_>, progress: Progress<'_>) -> Result<Fresh> {
        let mut state = self.state();
        // They are taken under the lock, so whoever took earlier ones has finished applying them.
        let (changes, disk) = match how {
            Refresh::Watched(watch) => (watch.take_changes(), Disk::watched_by(watch)),
            Refresh::Scan | Refresh::Rebuild => (Changes::everything(), Disk::UNWATCHED),
        };
        let started = Instant::now();
        let previous = state.layout.take().filter(|_| !changes.everything);
        let known = previous.clone().filter(|_| !changes.layout);
        let mut locator = Locator::new(&self.setup, disk, known);
        let catch_up = CatchUp {
            setup: &self.setup,
            locator: &mut locator,
            index: &mut state.turn_index,
            rebuild: matches!(how, Refresh::Rebuild),
            progress,
        };
        let conversations = catch_up.run();
        let layout = locator.layout_with(&[])?;
        let mut warnings = locator.warnings;
        let discovery = started.elapsed();
        let extent = match (how, previous) {
            (Refresh::Rebuild, _) => Extent::Rebuild,
            (_, Some(previous)) if previous.digest == layout.digest => {
                Extent::Places(&changes.places)
            }
            _ => Extent::Everything,
        };
        let mut report = state.index.reconcile(&layout, extent, disk, progress)?;
        report.walk += discovery;
        if let Refresh::Watched(watch) = how {
            watch.changes_applied();
        }
        for warning in &warnings {
            log::warn!("{warning}");
        }
        warnings.append(&mut report.warnings);

        let mut skipped: Vec<Skipped> = layout
            .skipped
            .iter()
            .chain(state.index.skipped())
            .cloned()
            .collect();
        skipped.sort();
        skipped.dedup();
        // No event tells when such an error is over, so the next refresh starts from nothing.
        match skipped.iter().find(|skipped| skipped.is_transient) {
            Some(Skipped { path, reason, .. }) => log::warn!("{path} will be read again: {reason}"),
            None => state.layout = Some(layout.clone()),
        }
        let cache_failure = state.index.cache_failure().map(str::to_owned);
        Ok(Fresh {
            turns: conversations.turns.map(|(archive, snapshot)| Catalog {
                layout: layout.clone(),
                snapshot,
                weights: Weights::for_turns(),
                archive: Some(archive),
            }),
            is_capturing: conversations.is_capturing,
            archive_problem: conversations.problem,
            catalog: Catalog {
                layout,
                snapshot: state.index.snapshot(),
                weights: Weights::fitted(),
                archive: None,
            },
            report,
            skipped,
            cache_failure,
            warnings,
        })
    }

    /// On Windows, a file that is mapped cannot be removed.
    pub(super) fn close_turn_index(&self) {
        self.state().turn_index = TurnIndex::new(self.setup.turns_cache_dir());
    }

    pub fn index_usage(&self) -> Usage {
        self.state().index.usage()
    }

    /// After a panic in the middle of a refresh, starts from what is on disk.
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|poisoned| {
            self.state.clear_poison();
            let mut state = poisoned.into_inner();
            *state = State::new(&self.setup);
            state
        })
    }
}
