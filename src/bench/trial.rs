//! One cold build, and what is timed after it.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::spread::Spread;
use crate::catalog::Filter;
use crate::engine::{Changes, Embedding, Engine, Fresh, Refresh, Search, Watch};
use crate::search::Query;
use crate::sources::{Aspect, Observer, Scope, Setup};

const REPEATS: usize = 5;
const QUERIES: usize = 100;

/// Times are in milliseconds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub(super) notes: usize,
    pub(super) bytes: u64,
    pub(super) build: f64,
    pub(super) walk: f64,
    pub(super) read: f64,
    pub(super) index: f64,
    pub(super) commit: f64,
    pub(super) peak_memory_bytes: Option<u64>,
    pub(super) index_bytes: u64,
    pub(super) refresh: f64,
    pub(super) update: f64,
    /// Sorted.
    pub(super) queries: Vec<f64>,
}

/// Stands in for the daemon's watcher, which would report the same.
struct Changed(u64);

impl Observer for Changed {
    fn rely(&self, _: Scope, _: Aspect, _: &Path) {}
}

impl Watch for Changed {
    fn take_changes(&self) -> Changes {
        Changes {
            places: [self.0].into_iter().collect(),
            ..Changes::default()
        }
    }
}

pub fn trial(setup: Setup, folder: &Path) -> Result<Trial> {
    // The note that gets updated is our own, in a root of its own.
    let scratch = folder.join("scratch/memory");
    fs::create_dir_all(&scratch)?;
    let setup = Setup {
        scratch_root: Some(scratch.clone()),
        ..setup.with_own_files_in(folder)
    };
    let engine = Engine::new(setup.clone());
    let (build, built) = timed(|| engine.refresh(Refresh::Scan, &|_, _| {}))?;
    if let Some(failure) = &built.cache_failure {
        bail!("{failure}");
    }
    let peak_memory_bytes = crate::platform::peak_memory_bytes();
    let notes = built
        .catalog
        .files()
        .filter(|&doc| built.catalog.snapshot.row(doc).source.counts_as_note())
        .count();
    ensure!(
        notes > 0,
        "there are no notes to measure; `whydex bench --notes 1000` makes some up"
    );
    let index_bytes = engine.index_usage().bytes;

    let refresh = median_of(|_| {
        Ok(timed(|| Engine::new(setup.clone()).refresh(Refresh::Scan, &|_, _| {}))?.0)
    })?;
    let mut queries = Vec::new();
    for query in questions(&built)? {
        let request = Search {
            query,
            limit: 10,
            explain: false,
        }
        .into();
        queries.push(timed(|| engine.answer(&request, &built, Embedding::InBackground))?.0);
    }
    queries.sort_by(f64::total_cmp);
    let changed = Changed(
        built
            .catalog
            .layout
            .places
            .iter()
            .find(|place| place.path == scratch)
            .map_or(0, |place| place.id),
    );
    let update = median_of(|nth| {
        fs::write(scratch.join("updated.md"), super::synthetic::note(0, nth).1)?;
        Ok(timed(|| engine.refresh(Refresh::Watched(&changed), &|_, _| {}))?.0)
    })?;
    let report = &built.report;
    Ok(Trial {
        notes,
        bytes: report.bytes_read,
        build,
        walk: milliseconds(report.walk),
        read: milliseconds(report.read),
        index: milliseconds(report.index),
        commit: milliseconds(report.commit),
        peak_memory_bytes,
        index_bytes,
        refresh,
        update,
        queries,
    })
}

/// From two to eight words in a row, out of notes all over the tree.
fn questions(built: &Fresh) -> Result<Vec<Query>> {
    let docs: Vec<_> = built
        .catalog
        .files()
        .filter(|&doc| built.catalog.snapshot.row(doc).source.counts_as_note())
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut question = || {
        let note = built.catalog.load(random.choice(&docs).copied()?)?.note;
        let words: Vec<&str> = note
            .name
            .split_whitespace()
            .chain(note.body.split_whitespace())
            .collect();
        Some(
            words[random.usize(..words.len().max(1))..]
                .iter()
                .take(random.usize(2..=8))
                .copied()
                .collect::<Vec<_>>()
                .join(" "),
        )
    };
    (0..QUERIES)
        .filter_map(|_| question())
        .map(|text| Query::plain(&crate::text::shorten(&text, 200), Filter::default()))
        .collect()
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let started = Instant::now();
    let result = work()?;
    Ok((milliseconds(started.elapsed()), result))
}

fn median_of(time: impl FnMut(usize) -> Result<f64>) -> Result<f64> {
    Ok(Spread::of((0..REPEATS).map(time).collect::<Result<Vec<_>>>()?).median)
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}
