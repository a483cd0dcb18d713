//! Trials summed up, in the form that `--json` saves and `--baseline` reads.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::de::{Deserializer, Error};
use serde::{Deserialize, Serialize};

use super::Tree;
use super::figures::{FIGURES, FigureKind, label_for_turns};
use super::spread::{Spread, count_outliers};
use super::trial::Trial;

/// One's own notes change, and are still the same tree while their size is this near.
const MAX_GROWTH: f64 = 0.05;

/// By the names in [`FIGURES`]. A figure that the system does not tell is `None`.
type Spreads = BTreeMap<String, Option<Spread>>;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Hardware {
    pub processor: Option<String>,
    pub cores: usize,
    pub os: String,
    pub arch: String,
}

#[derive(Serialize, Deserialize)]
pub struct Measurement {
    version: String,
    time: Timestamp,
    pub hardware: Hardware,
    /// `None` for the user's own notes.
    pub seed: Option<u64>,
    pub notes: usize,
    pub bytes: u64,
    pub threads: usize,
    pub runs: usize,
    pub build_ms: Spread,
    #[serde(flatten, deserialize_with = "only_figures")]
    other_figures: Spreads,
    /// The share of the cores' time that could not be had. Version 0.1 did not save it.
    pub load: Option<Spread>,
    /// The runs whose build took far longer or shorter than the others.
    pub outliers: Option<usize>,
    pub turns: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    transcripts: Option<usize>,
}

pub struct Figure {
    /// Its field in the JSON.
    pub name: &'static str,
    pub label: &'static str,
    pub kind: FigureKind,
    /// Times are in milliseconds, and sizes in megabytes.
    pub spread: Spread,
}

impl Measurement {
    pub(super) fn of(trials: &[Trial], tree: Tree, threads: usize, time: Timestamp) -> Self {
        let spread = |name: &String| {
            let values = trials.iter().map(|trial| trial.figures[name]);
            (name.clone(), values.collect::<Option<_>>().map(Spread::of))
        };
        let builds: Vec<f64> = trials.iter().map(|trial| trial.build_ms).collect();
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            time,
            hardware: Hardware {
                processor: whydex_sources::platform::processor_name(),
                cores: std::thread::available_parallelism().map_or(1, usize::from),
                os: std::env::consts::OS.into(),
                arch: std::env::consts::ARCH.into(),
            },
            seed: tree.seed(),
            notes: trials[0].notes,
            bytes: trials[0].bytes,
            threads,
            runs: trials.len(),
            build_ms: Spread::of(builds.clone()),
            other_figures: trials[0].figures.keys().map(spread).collect(),
            load: Some(Spread::of(trials.iter().map(|trial| trial.load).collect())),
            outliers: Some(count_outliers(builds)),
            turns: tree.turns(),
            transcripts: tree.turns().map(super::transcripts::count),
        }
    }

    /// Those that it has, in the order of the table.
    pub fn figures(&self) -> impl Iterator<Item = Figure> {
        FIGURES.into_iter().filter_map(|(name, mut label, kind)| {
            let mut spread = match name {
                "build_ms" => self.build_ms,
                _ => (*self.other_figures.get(name)?)?,
            };
            if matches!(kind, FigureKind::Size | FigureKind::Memory) {
                spread = spread.in_millions();
            }
            if self.turns.is_some() {
                label = label_for_turns(name, label)?;
            }
            Some(Figure {
                name,
                label,
                kind,
                spread,
            })
        })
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

/// A saved line has other fields too, such as the `baseline` that it was compared with.
fn only_figures<'de, D: Deserializer<'de>>(saved: D) -> Result<Spreads, D::Error> {
    let mut fields = serde_json::Map::deserialize(saved)?;
    fields.retain(|field, _| FIGURES.iter().any(|(name, ..)| name == field));
    serde_json::from_value(fields.into()).map_err(D::Error::custom)
}
