//! Trials summed up, in the form that `--json` saves and `--baseline` reads.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::spread::Spread;
use super::trial::Trial;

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
                processor: crate::platform::processor_name(),
                cores: std::thread::available_parallelism().map_or(1, usize::from),
                os: std::env::consts::OS.into(),
                arch: std::env::consts::ARCH.into(),
            },
            seed,
            notes: trials[0].notes,
            bytes: trials[0].bytes,
            threads,
            runs: trials.len(),
            build_ms: spread(&|trial| trial.build),
            walk_ms: spread(&|trial| trial.walk),
            read_ms: spread(&|trial| trial.read),
            index_ms: spread(&|trial| trial.index),
            commit_ms: spread(&|trial| trial.commit),
            notes_per_second: spread(&|trial| trial.notes as f64 * 1000.0 / trial.build),
            megabytes_per_second: spread(&|trial| trial.bytes as f64 / 1000.0 / trial.build),
            peak_memory_bytes: peaks.map(Spread::of),
            index_bytes: spread(&|trial| trial.index_bytes as f64),
            refresh_ms: spread(&|trial| trial.refresh),
            update_ms: spread(&|trial| trial.update),
            query_p50_ms: percentile(50),
            query_p90_ms: percentile(90),
            query_p99_ms: percentile(99),
        }
    }

    /// Whether the two measured the same work. One's own notes grow, and are still the same notes.
    pub fn is_comparable_with(&self, other: &Self) -> bool {
        self.threads == other.threads
            && self.seed == other.seed
            && (self.seed.is_none() || self.notes == other.notes)
    }
}
