//! One cold build, and what is timed after it.

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::stopwatch::{Cost, median_of, milliseconds, timed};
use whydex_core::catalog::{Catalog, Filter};
use whydex_core::engine::{Changes, Embedding, Engine, Fresh, Refresh, Search, Watch};
use whydex_core::search::Query;
use whydex_sources::Viewer;
use whydex_sources::{Aspect, Observer, Scope, Setup};

const QUERIES: usize = 100;

/// Times are in milliseconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trial {
    pub(super) notes: usize,
    pub(super) bytes: u64,
    pub(super) build: Cost,
    pub(super) reading: Cost,
    pub(super) walk: f64,
    pub(super) read: f64,
    pub(super) index: f64,
    pub(super) commit: f64,
    pub(super) peak_memory_bytes: Option<u64>,
    pub(super) index_bytes: u64,
    pub(super) refresh: Cost,
    pub(super) update: Cost,
    /// Sorted.
    pub(super) queries: Vec<f64>,
    pub(super) archive: Option<ArchiveTrial>,
    /// The greater of the machine's load just before it and just after.
    pub(super) load: f64,
}

/// What is measured of turns only. The commands are timed as whole processes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ArchiveTrial {
    pub transcripts: usize,
    pub bytes: u64,
    pub update_of_largest: f64,
    pub search: f64,
    pub search_through_daemon: f64,
    pub hook: f64,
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
    if let Some(failure) = built.cache_failure() {
        bail!("{failure}");
    }
    let peak_memory_bytes = whydex_sources::platform::peak_memory_bytes();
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
    let queries = query_times(&engine, &built, &questions(&built.catalog))?;
    let paths = built
        .catalog
        .files()
        .map(|doc| built.catalog.snapshot.path(doc));
    let reading = cost_of_reading(&paths.collect::<Result<Vec<_>>>()?)?;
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
        reading,
        ..Trial::default()
    })
}

/// From two to eight words in a row, out of notes all over the tree.
pub(super) fn questions(catalog: &Catalog) -> Vec<String> {
    let is_asked =
        |&doc: &_| catalog.holds_turns() || catalog.snapshot.row(doc).source.counts_as_note();
    let docs: Vec<_> = catalog.files().filter(is_asked).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut question = || {
        let note = catalog.load(random.choice(&docs).copied()?)?.note;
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
        .map(|text| whydex_text::shorten(&text, 200).into_owned())
        .collect()
}

/// What any indexer must do at the least, given the list of files.
pub(super) fn cost_of_reading(paths: &[String]) -> Result<Cost> {
    let read = |buffer: &mut Vec<u8>, path: &String| {
        if let Ok((mut file, _)) = whydex_sources::platform::open_regular(Path::new(path)) {
            while file.read(buffer).is_ok_and(|length| length > 0) {}
        }
    };
    let (cost, ()) = timed(|| {
        paths.par_iter().for_each_init(|| vec![0; 256 << 10], read);
        Ok(())
    })?;
    Ok(cost)
}

/// By the wall, and sorted.
pub(super) fn query_times(engine: &Engine, fresh: &Fresh, queries: &[String]) -> Result<Vec<f64>> {
    let mut times = Vec::new();
    for text in queries {
        let request = Search {
            query: Query::plain(text, Filter::default())?,
            limit: 10,
            explain: false,
        }
        .into();
        times.push(
            timed(|| engine.answer(&Viewer::Owner, &request, fresh, Embedding::InBackground))?
                .0
                .wall,
        );
    }
    times.sort_by(f64::total_cmp);
    Ok(times)
}
