//! How measurements, and their changes, look.

use super::compared::{Compared, title};
use crate::bench::{FigureChange, FigureKind, Measurement, Verdict};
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
    let heading = format!("{processor}, {cores}, {}. {runs}", hardware.os);
    console.line(console.paint(DIM, heading));
    for compared in all {
        print_measurement(console, compared);
    }
    if all.len() > 1 {
        print_scaling(console, all);
    }
}

fn print_measurement(console: &mut Console, compared: &Compared<'_>) {
    let measured = compared.measured;
    let megabytes = number(measured.bytes as f64 / 1e6);
    let heading = console.paint(BOLD, format!("{}, {megabytes} MB", title(measured)));
    console.line(format!("\n{heading}"));
    for figure in measured.figures() {
        let (label, spread) = (figure.label, figure.spread);
        let change = compared.changes.iter().find(|it| it.figure == figure.name);
        let share_of_build = spread.median / measured.build_ms.median;
        let beside = match (change, figure.kind) {
            (Some(change), _) => describe_change(console, change),
            (None, FigureKind::Phase) => console.paint(PROJECT, bar(share_of_build)),
            (None, FigureKind::Reference) => format!(
                "the build takes {} times this",
                number(1.0 / share_of_build)
            ),
            (None, _) => String::new(),
        };
        let unit = match figure.kind {
            FigureKind::Size | FigureKind::Memory => "MB",
            FigureKind::Rate => "",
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

fn describe_change(console: &Console, change: &FigureChange) -> String {
    let (style, verdict) = match change.verdict {
        Verdict::Noise => (DIM, "within the noise"),
        Verdict::Better => (GOOD, "better"),
        Verdict::Worse => (BAD, "worse"),
    };
    let (percent, baseline) = (change.percent.round() as i64, number(change.baseline));
    let text = format!("{percent:+}% from the baseline's {baseline}: {verdict}");
    console.paint(style, text)
}

fn print_scaling(console: &mut Console, all: &[Compared<'_>]) {
    let build = |it: &Compared<'_>| (title(it.measured), it.measured.build_ms.median);
    let builds: Vec<(String, f64)> = all.iter().map(build).collect();
    let longest = builds.iter().map(|(_, time)| *time).fold(0.0, f64::max);
    let width = builds
        .iter()
        .map(|(title, _)| title.len())
        .fold(0, usize::max);
    console.line("");
    console.line(console.paint(BOLD, "Cold builds, each against the first"));
    for (title, time) in &builds {
        let bar = console.paint(PROJECT, bar(time / longest));
        let (time, ratio) = (number(*time), number(time / builds[0].1));
        console.line(format!("  {title:width$}{time:>8} ms {ratio:>6}×  {bar}"));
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
