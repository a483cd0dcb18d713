//! `whydex bench`.

mod compared;
mod table;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use clap::builder::RangedU64ValueParser;

use super::context::{Context, Exit, Format, example};
use super::progress::Bar;
use crate::bench::{self, Measurement, Tree, Trial};
use compared::Compared;

/// Measure index builds, refreshes and queries
///
/// It works in a temporary folder, and leaves the real index and the notes alone.
#[derive(clap::Args)]
#[command(after_help = example("whydex bench\nwhydex bench --notes 1000,10000 --threads 1,2 --json > before.json\nwhydex bench --notes 1000,10000 --threads 1,2 --baseline before.json\nwhydex bench --compare before.json after.json --max-regression 10\nwhydex bench --turns 5000"))]
pub struct BenchArgs {
    /// Measure synthetic trees of these sizes, and not your own notes
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = within(1, 5_000_000))]
    notes: Vec<usize>,
    /// Measure the archive with synthetic transcripts of so many turns. They take 100 KB of disk for
    /// each, and 5 GB at most
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = within(1, 2_000_000))]
    turns: Vec<usize>,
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
    #[arg(long, value_name = "FILE", group = "earlier")]
    baseline: Option<PathBuf>,
    /// Measure nothing, and compare two runs that --json saved
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"], group = "earlier", action = clap::ArgAction::Set,
          conflicts_with_all = ["notes", "turns", "threads", "runs", "seed"])]
    compare: Vec<PathBuf>,
    /// Exit 1 if a figure is worse by more than this, and by more than the noise
    #[arg(long, value_name = "PERCENT", requires = "earlier", value_parser = percentage)]
    max_regression: Option<f64>,
    /// Only write the first synthetic tree, to this folder
    #[arg(long, hide = true)]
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

fn percentage(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse::<f64>().ok();
    percent
        .filter(|it| it.is_finite() && *it >= 0.0)
        .ok_or("give a percentage such as 10")
}

impl BenchArgs {
    pub fn run(mut self, cx: &mut Context) -> Result<Exit> {
        let setup = &cx.client.setup;
        if let Some(folder) = &self.trial {
            let trial = if self.turns.is_empty() {
                Trial::of_notes(setup.clone(), folder)?
            } else {
                Trial::of_turns(setup, folder)?
            };
            return cx.console.json_lines([trial]).map(|()| Exit::Done);
        }
        if let Some(root) = &self.write_tree {
            ensure!(!root.exists(), "{} exists", root.display());
            self.trees()[0].write(root)?;
            return Ok(Exit::Done);
        }
        if self.threads.is_empty() {
            self.threads.push(rayon::current_num_threads());
        }
        let baselines = match self.compare.first().or(self.baseline.as_ref()) {
            Some(file) => read_saved(file)?,
            None => Vec::new(),
        };
        let measurements = match self.compare.get(1) {
            Some(file) => read_saved(file)?,
            None => {
                let bar = Bar::files("Measuring").updater();
                bench::measure(setup, &self.trees(), &self.threads, self.runs, &bar)?
            }
        };
        let is_strict = self.max_regression.is_some() || !self.compare.is_empty();
        let compare = |measured| Compared::new(measured, &baselines, is_strict, &cx.console);
        let compared = measurements
            .iter()
            .map(compare)
            .collect::<Result<Vec<_>>>()?;
        if self.format.json {
            cx.console.json_lines(&compared)?;
        } else {
            table::print(&mut cx.console, &compared);
        }
        cx.console.flush()?;
        let limit = self.max_regression.unwrap_or(f64::INFINITY);
        let mut exit = Exit::Done;
        for regression in compared.iter().flat_map(|it| it.regressions(limit)) {
            cx.console.remark(&regression);
            exit = Exit::Negative;
        }
        Ok(exit)
    }

    fn trees(&self) -> Vec<Tree> {
        if self.notes.is_empty() && self.turns.is_empty() {
            return vec![Tree::Own];
        }
        let seed = self.seed;
        let of_notes = self.notes.iter().map(|&notes| Tree::Notes { notes, seed });
        let of_turns = self.turns.iter().map(|&turns| Tree::Turns { turns, seed });
        of_notes.chain(of_turns).collect()
    }
}

fn read_saved(file: &Path) -> Result<Vec<Measurement>> {
    let read = || {
        let (bytes, _) = whydex_sources::platform::read_bytes(file, 16 << 20)?;
        let text = whydex_text::decode(&bytes);
        let runs = serde_json::Deserializer::from_str(&text).into_iter();
        let runs: Vec<Measurement> = runs.collect::<Result<_, _>>()?;
        ensure!(!runs.is_empty(), "it is empty");
        Ok(runs)
    };
    let file = file.display();
    read().with_context(|| format!("cannot use {file} as a run saved by `whydex bench --json`"))
}
