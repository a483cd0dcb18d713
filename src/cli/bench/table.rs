//! How measurements, and their changes, look.

use super::compared::{Compared, title};
use crate::bench::{Change, Figure, Kind, Measurement, Verdict};
use crate::cli::console::{BAD, BOLD, Console, DIM, GOOD, PROJECT};
use whydex_text::counted;

const BAR_WIDTH: f64 = 24.0;

pub(super) fn print(console: &mut Console, all: &[Compared<'_>]) {
    let Measurement { hardware, runs, .. } = all[0].measured;
    let runs = match runs {
        1 => "One run.".into(),
        _ => format!("Medians of {runs} runs, with the least and the most."),
    };
    let processor = hardware.processor.as_deref().unwrap_or(&hardware.arch);
    let cores = counted(hardware.cores, "core");
    console.line(console.paint(
        DIM,
        format!("{processor}, {cores}, {}. {runs}", hardware.os),
    ));
    for compared in all {
        print_measurement(console, compared);
    }
    if all.len() > 1 {
        print_scaling(console, &Vec::from_iter(all.iter().map(|it| it.measured)));
    }
}

fn print_measurement(console: &mut Console, compared: &Compared<'_>) {
    let Compared {
        measured, changes, ..
    } = compared;
    let megabytes = number(measured.bytes as f64 / 1e6);
    let heading = console.paint(BOLD, format!("{}, {megabytes} MB", title(measured)));
    console.line(format!("\n{heading}"));
    for Figure {
        name,
        label,
        kind,
        spread,
    } in measured.figures()
    {
        let share_of_build = spread.median / measured.build_ms.median;
        let beside = match (changes.iter().find(|change| change.figure == name), kind) {
            (Some(change), _) => describe_change(console, change),
            (None, Kind::Phase) => console.paint(PROJECT, bar(share_of_build)),
            (None, Kind::Reference) => format!(
                "the build takes {} times this",
                number(1.0 / share_of_build)
            ),
            (None, _) => String::new(),
        };
        let unit = match kind {
            Kind::Size | Kind::Memory => "MB",
            Kind::Rate => "",
            _ => "ms",
        };
        let mut range = String::new();
        if measured.runs > 1 {
            let ends = format!("{} to {}", number(spread.min), number(spread.max));
            range = console.paint(DIM, format!("{ends:17}"));
        }
        let median = number(spread.median);
        console.line(format!("  {label:19}{median:>8} {unit:3} {range} {beside}").trim_end());
    }
}

fn describe_change(console: &Console, change: &Change) -> String {
    let (style, verdict) = match change.verdict {
        Verdict::Noise => (DIM, "within the noise"),
        Verdict::Better => (GOOD, "better"),
        Verdict::Worse => (BAD, "worse"),
    };
    let (percent, baseline) = (change.percent.round() as i64, number(change.baseline));
    console.paint(
        style,
        format!("{percent:+}% from the baseline's {baseline}: {verdict}"),
    )
}

fn print_scaling(console: &mut Console, measurements: &[&Measurement]) {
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
