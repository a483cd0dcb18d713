//! One cold build of the notes or one backfill of the archive, and what is timed after it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::stopwatch::{Cost, median_of, milliseconds, timed};
use super::{commands, synthetic, transcripts};
use whydex_core::catalog::{Catalog, Filter};
use whydex_core::engine::{Changes, Embedding, Engine, Fresh, Refresh, Search, Watch};
use whydex_core::search::Query;
use whydex_sources::agents::is_read_by_default;
use whydex_sources::archive::Archive;
use whydex_sources::{
    Aspect, Disk, DiskObserver, Scope, Setup, Viewer, platform, transcript_files,
};

const QUERIES: usize = 100;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Trial {
    pub(super) notes: usize,
    pub(super) bytes: u64,
    pub(super) build_ms: f64,
    /// The other figures, by their names in the JSON.
    pub(super) figures: BTreeMap<String, Option<f64>>,
    /// The greater of the machine's load just before it and just after.
    pub(super) load: f64,
}

impl Trial {
    pub fn of_notes(setup: Setup, folder: &Path) -> Result<Self> {
        // The note that gets updated is our own, in a root of its own.
        let scratch = folder.join("scratch/memory");
        fs::create_dir_all(&scratch)?;
        let engine = Engine::new(Setup {
            scratch_root: Some(scratch.clone()),
            ..setup.with_own_files_in(folder)
        });
        let (build, built) = timed(|| scan(&engine))?;
        let mut trial = Self::of_build(build, &built, built.report.bytes_read);
        ensure!(
            trial.notes > 0,
            "there are no notes to measure; `whydex bench --notes 1000` makes some up"
        );
        trial.record("index_bytes", engine.index_usage().bytes as f64);

        let catalog = &built.catalog;
        trial.time_queries(&engine, &built, &queries_from(catalog))?;
        let paths = catalog.files().map(|doc| catalog.snapshot.path(doc));
        trial.time_reading(&paths.collect::<Result<Vec<_>>>()?)?;
        let place = catalog.layout.places.iter().find(|it| it.path == scratch);
        let changed = OneChangedPlace(place.map_or(0, |place| place.id));
        let update = median_of(|nth| {
            fs::write(scratch.join("updated.md"), synthetic::note(0, nth).1)?;
            timed(|| engine.refresh(Refresh::Watched(&changed), &|_, _| {}))
        })?;
        trial.record_cost("update", update);
        Ok(trial)
    }

    /// The commands that it starts find their folders by the environment, which must name `folder`.
    pub fn of_turns(setup: &Setup, folder: &Path) -> Result<Self> {
        let ([root], true) = (&setup.roots[..], setup.data_dir.starts_with(folder)) else {
            bail!("a trial needs a home folder and a root of its own");
        };
        let engine = Engine::new(setup.clone());
        let of_notes = scan(&engine)?;
        Archive::open_or_create(setup)?.set_capturing(true)?;
        let (build, built) = timed(|| scan(&engine))?;
        let turns = built.turns.as_ref().context("the archive vanished")?;
        let mut folders = turns.layout.transcript_folders.clone();
        folders.retain(|it| is_read_by_default(it.agent));
        let files = transcript_files(&folders, Disk::UNWATCHED);
        let bytes = files.iter().map(|file| file.size).sum();
        let mut trial = Self::of_build(build, &of_notes, bytes);
        trial.record("index_bytes", size_on_disk(&setup.turns_cache_dir()));
        trial.record("archive_bytes", size_on_disk(&setup.archive_file()));

        let queries = queries_from(turns);
        trial.time_reading(&Vec::from_iter(files.iter().map(|file| file.path.clone())))?;
        trial.time_queries(&engine, &built, &queries)?;
        let one_more_turn = |transcript| {
            median_of(|_| {
                transcripts::append_turn(root, transcript)?;
                timed(|| scan(&engine))
            })
        };
        trial.record_cost("update", one_more_turn(files.len() - 1)?);
        trial.record("update_of_largest_ms", one_more_turn(0)?.wall);
        commands::measure(&mut trial, setup, &queries)?;
        Ok(trial)
    }

    /// It is called right after the build, so that the peak of memory is the build's.
    fn of_build(build: Cost, of_notes: &Fresh, bytes: u64) -> Self {
        let peak = platform::peak_memory_bytes().map(|bytes| bytes as f64);
        let (catalog, phases) = (&of_notes.catalog, &of_notes.report);
        let is_searchable = |&doc: &_| catalog.snapshot.row(doc).source.is_memory_note();
        let mut trial = Self {
            notes: catalog.files().filter(is_searchable).count(),
            bytes,
            build_ms: build.wall,
            ..Self::default()
        };
        trial.record("peak_memory_bytes", peak);
        trial.record("build_cpu_ms", build.cpu);
        trial.record("walk_ms", milliseconds(phases.walk));
        trial.record("read_ms", milliseconds(phases.read));
        trial.record("index_ms", milliseconds(phases.index));
        trial.record("commit_ms", milliseconds(phases.commit));
        trial.record("notes_per_second", trial.notes as f64 * 1000.0 / build.wall);
        trial.record("megabytes_per_second", bytes as f64 / 1000.0 / build.wall);
        trial
    }

    pub(super) fn record(&mut self, figure: &str, value: impl Into<Option<f64>>) {
        self.figures.insert(figure.to_owned(), value.into());
    }

    fn record_cost(&mut self, work: &str, cost: Cost) {
        self.record(&format!("{work}_ms"), cost.wall);
        self.record(&format!("{work}_cpu_ms"), cost.cpu);
    }

    /// Times both parts of a search without the daemon: the refresh, and the query itself.
    fn time_queries(&mut self, engine: &Engine, fresh: &Fresh, queries: &[String]) -> Result<()> {
        let refresh = median_of(|_| timed(|| scan(&Engine::new(engine.setup.clone()))))?;
        self.record_cost("refresh", refresh);

        let mut times = Vec::new();
        for text in queries {
            let search = Search {
                query: Query::plain(text, Filter::default())?,
                limit: 10,
                explain: false,
            };
            let request = search.into();
            let answer = || engine.answer(&Viewer::Owner, &request, fresh, Embedding::InBackground);
            times.push(timed(answer)?.0.wall);
        }
        times.sort_by(f64::total_cmp);
        for percent in [50, 90, 99] {
            let rank = (times.len() * percent).div_ceil(100);
            let time = times.get(rank.saturating_sub(1)).unwrap_or(&0.0);
            self.record(&format!("query_p{percent}_ms"), *time);
        }
        Ok(())
    }

    /// What any indexer must do at the least, given the list of files.
    fn time_reading(&mut self, paths: &[String]) -> Result<()> {
        let read = |buffer: &mut Vec<u8>, path: &String| {
            if let Ok((mut file, _)) = platform::open_regular(Path::new(path)) {
                while file.read(buffer).is_ok_and(|length| length > 0) {}
            }
        };
        let (cost, ()) = timed(|| {
            paths.par_iter().for_each_init(|| vec![0; 256 << 10], read);
            Ok(())
        })?;
        self.record("read_only_ms", cost.wall);
        Ok(())
    }
}

/// A refresh that has to work around a fault is not what is to be measured.
fn scan(engine: &Engine) -> Result<Fresh> {
    let fresh = engine.refresh(Refresh::Scan, &|_, _| {})?;
    match (fresh.archive_problem.as_deref(), fresh.cache_failure()) {
        (Some(problem), _) | (_, Some(problem)) => bail!("{problem}"),
        (None, None) => Ok(fresh),
    }
}

/// From two to eight words in a row, out of documents all over the tree.
fn queries_from(catalog: &Catalog) -> Vec<String> {
    let is_asked =
        |&doc: &_| catalog.holds_turns() || catalog.snapshot.row(doc).source.is_memory_note();
    let docs: Vec<_> = catalog.files().filter(is_asked).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let query = |_| {
        let note = catalog.load(random.choice(&docs).copied()?)?.document;
        let text = format!("{} {}", note.name, note.body);
        let words: Vec<&str> = text.split_whitespace().collect();
        let rest = &words[random.usize(..words.len().max(1))..];
        let query = rest[..random.usize(2..=8).min(rest.len())].join(" ");
        Some(whydex_text::shorten(&query, 200).into_owned())
    };
    (0..QUERIES).filter_map(query).collect()
}

/// Of a file, or of all that is in a folder.
fn size_on_disk(path: &Path) -> f64 {
    let entries = walkdir::WalkDir::new(path).into_iter().flatten();
    let sizes = entries.filter_map(|entry| Some(entry.metadata().ok()?.len()));
    sizes.sum::<u64>() as f64
}

/// Stands in for the daemon's watcher, which would report the same.
struct OneChangedPlace(u64);

impl DiskObserver for OneChangedPlace {
    fn rely(&self, _: Scope, _: Aspect, _: &Path) {}
}

impl Watch for OneChangedPlace {
    fn take_changes(&self) -> Changes {
        Changes {
            places: [self.0].into_iter().collect(),
            ..Changes::default()
        }
    }
}
