//! Which differences between two measurements are more than noise.

use serde::Serialize;

use super::figures::FigureKind;
use super::measurement::{Figure, Measurement};

/// Runs that follow each other agree better than two batches do, so the noise is at least this.
const LEAST_NOISE: f64 = 0.05;
/// Fewer runs than this tell little of their spread.
const ENOUGH_RUNS: usize = 3;
const LEAST_NOISE_OF_FEW_RUNS: f64 = 0.25;
/// The scheduler alone moves a time by this much, and the seams between phases move more.
const LEAST_MILLISECONDS: f64 = 0.1;
const LEAST_MILLISECONDS_OF_A_PHASE: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Better,
    Worse,
    Noise,
}

#[derive(Serialize)]
pub struct FigureChange {
    pub figure: &'static str,
    /// Of the baseline's median.
    pub percent: f64,
    pub verdict: Verdict,
    #[serde(skip)]
    pub baseline: f64,
    /// Time moves between a build's phases, so only the whole build can fail a gate.
    #[serde(skip)]
    pub is_of_a_phase: bool,
}

/// One for each of whydex's own figures that both have.
pub fn changes(old: &Measurement, new: &Measurement) -> Vec<FigureChange> {
    let available = |measured: &Measurement| measured.load.map(|load| 1.0 - load.median);
    // By this much, load alone may have stretched the new run's wall times, or shrunk them.
    let stretch = available(old)
        .zip(available(new))
        .map_or(1.0, |(old, new)| old / new);
    let has_few_runs = old.runs.min(new.runs) < ENOUGH_RUNS;
    let least_noise = if has_few_runs {
        LEAST_NOISE_OF_FEW_RUNS
    } else {
        LEAST_NOISE
    };
    // Load comes and goes, so it can stretch any one wall time by as much as it does all of them.
    let scarcest = [old, new].map(available).into_iter().flatten();
    let jitter = 1.0 / scarcest.fold(1.0, f64::min) - 1.0;
    let change = |now: Figure| {
        let then = old.figures().find(|then| then.name == now.name)?;
        let least_noise = match now.kind {
            FigureKind::Reference => return None,
            FigureKind::Size => LEAST_NOISE,
            FigureKind::Memory | FigureKind::CpuTime => least_noise,
            _ => least_noise.max(jitter),
        };
        Some(change(&then, &now, stretch, least_noise))
    };
    new.figures().filter_map(change).collect()
}

fn change(old: &Figure, new: &Figure, stretch: f64, least_noise: f64) -> FigureChange {
    let (then, now) = (old.spread, new.spread);
    let (stretch, least) = match new.kind {
        FigureKind::WallTime | FigureKind::Reference => (stretch, LEAST_MILLISECONDS),
        FigureKind::Phase => (stretch, LEAST_MILLISECONDS_OF_A_PHASE),
        FigureKind::CpuTime => (1.0, LEAST_MILLISECONDS),
        FigureKind::Rate => (1.0 / stretch, 0.0),
        FigureKind::Size | FigureKind::Memory => (1.0, 0.0),
    };
    let widths = (then.max - then.min) + (now.max - now.min);
    let noise = widths
        .max(least_noise * then.median.min(now.median))
        .max(least);
    let has_grown = now.median > then.median * stretch.max(1.0) + noise;
    let has_shrunk = now.median < then.median * stretch.min(1.0) - noise;
    FigureChange {
        figure: new.name,
        percent: (now.median / then.median.max(1e-9) - 1.0) * 100.0,
        verdict: match (has_grown, has_shrunk, new.kind == FigureKind::Rate) {
            (false, false, _) => Verdict::Noise,
            (true, _, true) | (_, true, false) => Verdict::Better,
            _ => Verdict::Worse,
        },
        baseline: then.median,
        is_of_a_phase: new.kind == FigureKind::Phase,
    }
}
