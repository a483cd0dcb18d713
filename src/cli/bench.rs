use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::builder::RangedU64ValueParser;

use super::console::{BAD, BOLD, Console, DIM, GOOD, PROJECT};
use super::context::{Context, Exit, Format, example};
use super::progress::Bar;
use crate::bench::{self, Experiment, Measurement, Spread};
use crate::text::counted;

const BAR_WIDTH: f64 = 24.0;

/// Measure index builds, refreshes and queries
///
/// It works in a temporary folder, and leaves the real index and the notes alone.
#[derive(clap::Args)]
#[command(after_help = example("whydex bench\nwhydex bench --notes 1000,10000 --threads 1,2 --json > before.json\nwhydex bench --notes 1000,10000 --threads 1,2 --baseline before.json"))]
pub struct Bench {
    /// Measure synthetic trees of these sizes, and not your own notes
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = within(1, 5_000_000))]
    notes: Vec<usize>,
    /// Measure with each of these numbers of threads [default: one for each core]
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = within(1, 256))]
    threads: Vec<usize>,
    /// Repeat each measurement this many times
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = within(1, 1000))]
    runs: usize,
    /// The seed of the synthetic trees
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Compare with a run that --json saved
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Only write the first synthetic tree, to this folder
    #[arg(long, hide = true, requires = "notes")]
    write_tree: Option<PathBuf>,
    /// Run one trial in this folder
    #[arg(long, hide = true)]
    trial: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

fn within(least: u64, most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..=most)
}

#[derive(serde::Serialize)]
struct Compared<'a> {
    #[serde(flatten)]
    measured: &'a Measurement,
    baseline: Option<&'a Measurement>,
}

impl Bench {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        if let Some(folder) = &self.trial {
            return cx
                .console
                .json_lines([bench::trial(cx.client.setup.clone(), folder)?])
                .map(|()| Exit::Done);
        }
        if let Some(root) = &self.write_tree {
            anyhow::ensure!(!root.exists(), "{} exists", root.display());
            return Ok(bench::synthetic::write_tree(root, self.notes[0], self.seed)
                .map(|()| Exit::Done)?);
        }
        let read = |file: &Path| {
            read_baseline(file).with_context(|| {
                format!(
                    "cannot use {} as a baseline from `whydex bench --json`",
                    file.display()
                )
            })
        };
        let baselines = self
            .baseline
            .as_deref()
            .map(read)
            .transpose()?
            .unwrap_or_default();
        let threads = if self.threads.is_empty() {
            vec![rayon::current_num_threads()]
        } else {
            self.threads
        };
        let experiment = Experiment {
            notes: self.notes,
            threads,
            runs: self.runs,
            seed: self.seed,
        };
        let measurements = experiment.run(&cx.client.setup, &Bar::files("Measuring").updater())?;
        let mut compared = Vec::new();
        for measured in &measurements {
            let baseline = baselines
                .iter()
                .find(|baseline| baseline.is_comparable_with(measured));
            match baseline {
                None if self.baseline.is_some() => cx
                    .console
                    .warn(&format!("the baseline has no run of {}", title(measured))),
                Some(baseline) if baseline.hardware != measured.hardware => cx
                    .console
                    .warn("the baseline was measured on other hardware"),
                _ => {}
            }
            compared.push(Compared { measured, baseline });
        }
        if self.format.json {
            return cx.console.json_lines(compared).map(|()| Exit::Done);
        }
        let runs = if self.runs > 1 {
            format!(
                "Medians of {} runs, with the least and the most.",
                self.runs
            )
        } else {
            "One run.".into()
        };
        let hardware = &measurements[0].hardware;
        let machine = format!(
            "{}, {}, {}",
            hardware.processor.as_deref().unwrap_or(&hardware.arch),
            counted(hardware.cores, "core"),
            hardware.os
        );
        cx.console
            .line(cx.console.paint(DIM, format!("{machine}. {runs}")));
        for compared in &compared {
            print_measurement(&mut cx.console, compared);
        }
        if measurements.len() > 1 {
            print_scaling(&mut cx.console, &measurements);
        }
        Ok(Exit::Done)
    }
}

fn read_baseline(file: &Path) -> Result<Vec<Measurement>> {
    let (bytes, _) = crate::platform::read_bytes(file, 16 << 20)?;
    let runs: Vec<Measurement> = serde_json::Deserializer::from_str(&crate::text::decode(&bytes))
        .into_iter()
        .collect::<Result<_, _>>()?;
    anyhow::ensure!(!runs.is_empty(), "it is empty");
    Ok(runs)
}

fn title(measured: &Measurement) -> String {
    let noun = if measured.seed.is_some() {
        "synthetic note"
    } else {
        "note"
    };
    format!(
        "{} on {}",
        counted(measured.notes, noun),
        counted(measured.threads, "thread")
    )
}

/// One line of the table.
struct Figure {
    label: &'static str,
    kind: Kind,
    /// `None` where the platform does not tell.
    spread: Option<Spread>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Time,
    /// A part of the cold build's time.
    Phase,
    Size,
    /// The one kind of which more is better.
    Rate,
}

fn figures(measured: &Measurement) -> [Figure; 14] {
    let figure = |label, kind, spread| Figure {
        label,
        kind,
        spread: Some(spread),
    };
    let megabytes = |bytes: Spread| Spread {
        median: bytes.median / 1e6,
        min: bytes.min / 1e6,
        max: bytes.max / 1e6,
    };
    [
        figure("Cold build", Kind::Time, measured.build_ms),
        figure("  walk", Kind::Phase, measured.walk_ms),
        figure("  read and parse", Kind::Phase, measured.read_ms),
        figure("  index", Kind::Phase, measured.index_ms),
        figure("  commit", Kind::Phase, measured.commit_ms),
        figure("Notes a second", Kind::Rate, measured.notes_per_second),
        figure("MB a second", Kind::Rate, measured.megabytes_per_second),
        Figure {
            label: "Peak memory",
            kind: Kind::Size,
            spread: measured.peak_memory_bytes.map(megabytes),
        },
        figure("Index size", Kind::Size, megabytes(measured.index_bytes)),
        figure("Refresh, no change", Kind::Time, measured.refresh_ms),
        figure("One-note update", Kind::Time, measured.update_ms),
        figure("Query p50", Kind::Time, measured.query_p50_ms),
        figure("Query p90", Kind::Time, measured.query_p90_ms),
        figure("Query p99", Kind::Time, measured.query_p99_ms),
    ]
}

fn print_measurement(console: &mut Console, Compared { measured, baseline }: &Compared<'_>) {
    let megabytes = number(measured.bytes as f64 / 1e6);
    let heading = console.paint(BOLD, format!("{}, {megabytes} MB", title(measured)));
    console.line(format!("\n{heading}"));
    let earlier = baseline.map(figures);
    for (nth, figure) in figures(measured).into_iter().enumerate() {
        let Some(now) = figure.spread else { continue };
        let beside = match earlier.as_ref().and_then(|earlier| earlier[nth].spread) {
            Some(then) => describe_change(console, figure.kind, now, then),
            None if figure.kind == Kind::Phase => {
                console.paint(PROJECT, bar(now.median / measured.build_ms.median))
            }
            None => String::new(),
        };
        let unit = match figure.kind {
            Kind::Time | Kind::Phase => "ms",
            Kind::Size => "MB",
            Kind::Rate => "",
        };
        let mut range = String::new();
        if measured.runs > 1 {
            let ends = format!("{} to {}", number(now.min), number(now.max));
            range = console.paint(DIM, format!("{ends:17}"));
        }
        let (label, median) = (figure.label, number(now.median));
        console.line(format!("  {label:19}{median:>8} {unit:3} {range} {beside}").trim_end());
    }
}

/// A change within the spread of either run may be noise, and is not coloured.
fn describe_change(console: &Console, kind: Kind, now: Spread, then: Spread) -> String {
    let is_clear = now.min > then.max || now.max < then.min;
    let is_better = match kind {
        Kind::Rate => now.median > then.median,
        Kind::Time | Kind::Phase | Kind::Size => now.median < then.median,
    };
    let style = match (is_clear, is_better) {
        (false, _) => DIM,
        (true, true) => GOOD,
        (true, false) => BAD,
    };
    let ratio = now.median / then.median.max(f64::MIN_POSITIVE);
    let percent = ((ratio - 1.0) * 100.0).round() as i64;
    let baseline = number(then.median);
    console.paint(
        style,
        format!("{percent:+}% from the baseline's {baseline}"),
    )
}

fn print_scaling(console: &mut Console, measurements: &[Measurement]) {
    let longest = measurements
        .iter()
        .map(|measured| measured.build_ms.median)
        .fold(0.0, f64::max);
    let width = measurements
        .iter()
        .map(|measured| title(measured).len())
        .max()
        .unwrap_or(0);
    console.line(format!(
        "\n{}",
        console.paint(BOLD, "Cold builds, each against the first")
    ));
    for measured in measurements {
        let time = measured.build_ms.median;
        let ratio = time / measurements[0].build_ms.median;
        console.line(format!(
            "  {:width$}{:>8} ms {:>6}×  {}",
            title(measured),
            number(time),
            number(ratio),
            console.paint(PROJECT, bar(time / longest))
        ));
    }
}

/// To three figures.
fn number(value: f64) -> String {
    let decimals = match value {
        100.0.. => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

fn bar(share: f64) -> String {
    let eighths = ((share.min(1.0) * BAR_WIDTH * 8.0) as usize).max(1);
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
