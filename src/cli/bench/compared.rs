//! Pairs measurements with their baselines, and says what makes either doubtful.

use anyhow::{Result, ensure};

use crate::bench::{FigureChange, Measurement, Verdict, changes};
use crate::cli::console::Console;
use whydex_text::counted;

/// From this share of the cores' time, wall times are mostly about other programs.
const TELLING_LOAD: f64 = 0.2;

#[derive(serde::Serialize)]
pub(super) struct Compared<'a> {
    #[serde(flatten)]
    pub measured: &'a Measurement,
    pub baseline: Option<&'a Measurement>,
    pub changes: Vec<FigureChange>,
}

impl<'a> Compared<'a> {
    /// If `is_strict`, a baseline of another tree is an error, and else a warning.
    pub fn new(
        measured: &'a Measurement,
        baselines: &'a [Measurement],
        is_strict: bool,
        console: &Console,
    ) -> Result<Self> {
        let baseline = baselines.iter().find(|it| it.is_comparable_with(measured));
        if let Some(mismatch) = mismatch(measured, baseline, baselines) {
            ensure!(!is_strict, "{mismatch}");
            console.warn(&mismatch);
        }
        warn_of_disturbance(measured, "the run", console);
        if let Some(baseline) = baseline {
            warn_of_disturbance(baseline, "the baseline", console);
            if baseline.hardware != measured.hardware {
                console.warn("the baseline was measured on other hardware");
            }
        }
        Ok(Self {
            measured,
            baseline,
            changes: baseline.map_or(Vec::new(), |baseline| changes(baseline, measured)),
        })
    }

    /// A sentence on each figure that is worse by more than the noise, and than `limit` percent.
    pub fn regressions(&self, limit: f64) -> impl Iterator<Item = String> {
        self.changes.iter().filter_map(move |change| {
            let (figure, percent) = (change.figure, change.percent.abs());
            (change.verdict == Verdict::Worse && !change.is_of_a_phase && percent > limit).then(
                || {
                    format!(
                        "{figure} is {percent:.0}% worse for {}.",
                        title(self.measured)
                    )
                },
            )
        })
    }
}

/// Why `measured` cannot be held against the `baseline` that was chosen from `all`.
fn mismatch(
    measured: &Measurement,
    baseline: Option<&Measurement>,
    all: &[Measurement],
) -> Option<String> {
    match baseline {
        None if !all.is_empty() => {
            let titles: Vec<String> = all.iter().map(title).collect();
            let (ours, theirs) = (title(measured), titles.join(" and "));
            Some(format!(
                "the baseline has no run of {ours}, only of {theirs}"
            ))
        }
        Some(baseline) if !baseline.has_the_size_of(measured) => {
            let (ours, theirs) = (size(measured), size(baseline));
            Some(format!(
                "the trees differ: the baseline has {theirs}, and this run {ours}"
            ))
        }
        _ => None,
    }
}

fn warn_of_disturbance(measured: &Measurement, which: &str, console: &Console) {
    let which = format!("{which} of {}", title(measured));
    if let Some(load) = measured.load.filter(|load| load.median >= TELLING_LOAD) {
        console.warn(&format!(
            "the machine was busy during {which}: other load took {:.0}% of the cores' time, so go by the CPU times",
            load.median * 100.0
        ));
    }
    if let Some(outliers @ 1..) = measured.outliers {
        console.warn(&format!(
            "{which} has {}; measure on a quiet machine, or with more --runs",
            counted(outliers, "outlier")
        ));
    }
}

pub(super) fn title(measured: &Measurement) -> String {
    let tree = match (measured.turns, measured.seed) {
        (Some(turns), _) => counted(turns, "synthetic turn"),
        (None, Some(_)) => counted(measured.notes, "synthetic note"),
        (None, None) => counted(measured.notes, "note"),
    };
    let threads = counted(measured.threads, "thread");
    match measured.seed {
        None | Some(1) => format!("{tree} on {threads}"),
        Some(seed) => format!("{tree} of seed {seed} on {threads}"),
    }
}

fn size(measured: &Measurement) -> String {
    let bytes = bytesize::ByteSize(measured.bytes).display().si();
    format!("{} in {bytes}", counted(measured.notes, "note"))
}
