//! Trials summed up, in the form that `--json` saves and `--baseline` reads.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::spread::{Spread, count_outliers};
use super::trial::{ArchiveTrial, Trial};

/// One's own notes change, and are still the same tree while their size is this near.
const MAX_GROWTH: f64 = 0.05;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hardware {
    pub processor: Option<String>,
    pub cores: usize,
    pub os: String,
    pub arch: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    pub version: String,
    pub time: Timestamp,
    pub hardware: Hardware,
    /// `None` for the user's own notes.
    pub seed: Option<u64>,
    pub notes: usize,
    pub bytes: u64,
    pub threads: usize,
    pub runs: usize,
    pub build_ms: Spread,
    pub walk_ms: Spread,
    pub read_ms: Spread,
    pub index_ms: Spread,
    pub commit_ms: Spread,
    pub notes_per_second: Spread,
    pub megabytes_per_second: Spread,
    pub peak_memory_bytes: Option<Spread>,
    pub index_bytes: Spread,
    pub refresh_ms: Spread,
    pub update_ms: Spread,
    pub query_p50_ms: Spread,
    pub query_p90_ms: Spread,
    pub query_p99_ms: Spread,
    // The fields from here on are absent from runs that version 0.1 saved.
    pub build_cpu_ms: Option<Spread>,
    pub refresh_cpu_ms: Option<Spread>,
    pub update_cpu_ms: Option<Spread>,
    /// Opening and reading every file, and nothing else.
    pub read_only_ms: Option<Spread>,
    /// The share of the cores' time that could not be had.
    pub load: Option<Spread>,
    /// The runs whose build took far longer or shorter than the others.
    pub outliers: Option<usize>,
    pub turns: Option<usize>,
    #[serde(flatten)]
    pub archive: Option<ArchiveMeasurement>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArchiveMeasurement {
    pub transcripts: usize,
    pub archive_bytes: Spread,
    pub update_of_largest_ms: Spread,
    pub search_ms: Spread,
    pub search_through_daemon_ms: Spread,
    pub slowest_hook_ms: Spread,
}

impl Measurement {
    pub(super) fn of(trials: &[Trial], threads: usize, seed: Option<u64>, time: Timestamp) -> Self {
        let spread = |value: &dyn Fn(&Trial) -> f64| Spread::of(trials.iter().map(value).collect());
        let percentile = |percent: usize| {
            spread(&|trial| {
                let rank = (trial.queries.len() * percent).div_ceil(100);
                let time = trial.queries.get(rank.saturating_sub(1));
                time.copied().unwrap_or(0.0)
            })
        };
        let peaks: Option<Vec<f64>> = trials
            .iter()
            .map(|trial| Some(trial.peak_memory_bytes? as f64))
            .collect();
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            time,
            hardware: Hardware {
                processor: whydex_sources::platform::processor_name(),
                cores: std::thread::available_parallelism().map_or(1, usize::from),
                os: std::env::consts::OS.into(),
                arch: std::env::consts::ARCH.into(),
            },
            seed,
            notes: trials[0].notes,
            bytes: trials[0].bytes,
            threads,
            runs: trials.len(),
            build_ms: spread(&|trial| trial.build.wall),
            walk_ms: spread(&|trial| trial.walk),
            read_ms: spread(&|trial| trial.read),
            index_ms: spread(&|trial| trial.index),
            commit_ms: spread(&|trial| trial.commit),
            notes_per_second: spread(&|trial| trial.notes as f64 * 1000.0 / trial.build.wall),
            megabytes_per_second: spread(&|trial| trial.bytes as f64 / 1000.0 / trial.build.wall),
            peak_memory_bytes: peaks.map(Spread::of),
            index_bytes: spread(&|trial| trial.index_bytes as f64),
            refresh_ms: spread(&|trial| trial.refresh.wall),
            update_ms: spread(&|trial| trial.update.wall),
            query_p50_ms: percentile(50),
            query_p90_ms: percentile(90),
            query_p99_ms: percentile(99),
            build_cpu_ms: Some(spread(&|trial| trial.build.cpu)),
            refresh_cpu_ms: Some(spread(&|trial| trial.refresh.cpu)),
            update_cpu_ms: Some(spread(&|trial| trial.update.cpu)),
            read_only_ms: Some(spread(&|trial| trial.reading.wall)),
            load: Some(spread(&|trial| trial.load)),
            outliers: Some(count_outliers(
                trials.iter().map(|trial| trial.build.wall).collect(),
            )),
            turns: None,
            archive: ArchiveMeasurement::of(trials),
        }
    }

    /// Whether the two were asked to measure the same work.
    pub fn is_comparable_with(&self, other: &Self) -> bool {
        (self.threads, self.seed, self.turns) == (other.threads, other.seed, other.turns)
            && (self.seed.is_none() || self.notes == other.notes)
    }

    pub fn has_the_size_of(&self, other: &Self) -> bool {
        let is_near = |a: f64, b: f64| (a - b).abs() <= MAX_GROWTH * a.max(b);
        is_near(self.notes as f64, other.notes as f64)
            && is_near(self.bytes as f64, other.bytes as f64)
    }
}

impl ArchiveMeasurement {
    fn of(trials: &[Trial]) -> Option<Self> {
        let trials: Vec<_> = trials
            .iter()
            .map(|it| it.archive.as_ref())
            .collect::<Option<_>>()?;
        let spread = |value: fn(&ArchiveTrial) -> f64| {
            Spread::of(trials.iter().copied().map(value).collect())
        };
        Some(Self {
            transcripts: trials[0].transcripts,
            archive_bytes: spread(|trial| trial.bytes as f64),
            update_of_largest_ms: spread(|trial| trial.update_of_largest),
            search_ms: spread(|trial| trial.search),
            search_through_daemon_ms: spread(|trial| trial.search_through_daemon),
            slowest_hook_ms: spread(|trial| trial.hook),
        })
    }
}
