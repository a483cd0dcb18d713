//! Pairs measurements with their baselines, and says what makes either doubtful.

use anyhow::{Result, ensure};

use crate::bench::{Change, Measurement, Verdict, changes};
use crate::cli::console::Console;
use whydex_text::counted;

/// From this share of the cores' time, wall times are mostly about other programs.
const TELLING_LOAD: f64 = 0.2;

#[derive(serde::Serialize)]
pub(super) struct Compared<'a> {
    #[serde(flatten)]
    pub measured: &'a Measurement,
    pub baseline: Option<&'a Measurement>,
    pub changes: Vec<Change>,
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
        let mismatch = match baseline {
            None if baselines.is_empty() => None,
            None => {
                let titles: Vec<String> = baselines.iter().map(title).collect();
                Some(format!(
                    "the baseline has no run of {}, only of {}",
                    title(measured),
                    titles.join(" and ")
                ))
            }
            Some(baseline) => (!baseline.has_the_size_of(measured)).then(|| {
                format!(
                    "the trees differ: the baseline has {}, and this run {}",
                    size(baseline),
                    size(measured)
                )
            }),
        };
        if let Some(mismatch) = mismatch {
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

    /// A sentence on each figure that is worse by more than the noise, and than `percent`.
    pub fn regressions(&self, percent: f64) -> Vec<String> {
        let is_one = |change: &&Change| {
            change.verdict == Verdict::Worse
                && !change.is_of_a_phase
                && change.percent.abs() > percent
        };
        let describe = |Change {
                            figure, percent, ..
                        }: &Change| {
            format!(
                "{figure} is {:.0}% worse for {}.",
                percent.abs(),
                title(self.measured)
            )
        };
        self.changes.iter().filter(is_one).map(describe).collect()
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
    let seed = measured
        .seed
        .filter(|&seed| seed != 1)
        .map(|seed| format!(" of seed {seed}"));
    format!(
        "{tree}{} on {}",
        seed.unwrap_or_default(),
        counted(measured.threads, "thread")
    )
}

fn size(measured: &Measurement) -> String {
    let bytes = bytesize::ByteSize(measured.bytes).display().si();
    format!("{} in {bytes}", counted(measured.notes, "note"))
}
