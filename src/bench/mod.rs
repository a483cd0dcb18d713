//! Measures index builds, refreshes and queries, on real notes or on a seeded synthetic tree.
//!
//! Each trial is a process of its own, in a folder of its own: that makes the build cold, gives it
//! its own thread count and peak memory, and keeps it away from the real index.

mod comparison;
mod figures;
mod report;
mod spread;
mod stopwatch;
pub mod synthetic;
mod transcripts;
mod trial;
mod turn_trial;

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub use comparison::{Change, Verdict, changes};
pub use figures::{Figure, Kind};
pub use report::Measurement;
pub use trial::{Trial, trial};
pub use turn_trial::turn_trial;
use whydex_core::index::Progress;
use whydex_sources::Setup;
use whydex_sources::platform;

/// A file younger than this is read again at each refresh, which is not what is to be measured.
const SETTLE: Duration = Duration::from_millis(3100);
/// Turns are searched beside so many notes.
const NOTES_BESIDE_TURNS: usize = 1500;

/// What is measured.
#[derive(Clone, Copy)]
pub enum Tree {
    Own,
    Notes(usize),
    Turns(usize),
}

impl Tree {
    /// Makes up a Claude Code folder.
    pub fn write(self, root: &Path, seed: u64) -> io::Result<()> {
        match self {
            Self::Own => Ok(()),
            Self::Notes(notes) => synthetic::write_tree(root, notes, seed),
            Self::Turns(turns) => {
                synthetic::write_tree(root, turns.min(NOTES_BESIDE_TURNS), seed)?;
                transcripts::write_transcripts(root, turns, seed)
            }
        }
    }
}

pub struct Experiment {
    pub trees: Vec<Tree>,
    pub threads: Vec<usize>,
    pub runs: usize,
    pub seed: u64,
}

impl Experiment {
    pub fn run(&self, setup: &Setup, progress: Progress<'_>) -> Result<Vec<Measurement>> {
        let total = (self.trees.len() * self.threads.len() * self.runs) as u64;
        let (mut measurements, mut done) = (Vec::new(), 0);
        for &tree in &self.trees {
            progress(done, total);
            let scratch = tempfile::Builder::new()
                .prefix("whydex-bench-")
                .tempdir()
                .context("cannot make a temporary folder")?;
            let mut setup = setup.clone();
            let seed = Some(self.seed).filter(|_| !matches!(tree, Tree::Own));
            if let Some(seed) = seed {
                setup.roots = vec![scratch.path().join("claude")];
                tree.write(&setup.roots[0], seed)
                    .context("cannot write the synthetic tree")?;
                let written = Instant::now();
                platform::flush_file_system(scratch.path());
                std::thread::sleep(SETTLE.saturating_sub(written.elapsed()));
            }
            // Thread counts take turns, so that a busy moment falls on all alike.
            let mut trials = vec![Vec::new(); self.threads.len()];
            for _ in 0..self.runs {
                for (&threads, trials) in self.threads.iter().zip(&mut trials) {
                    let folder = tempfile::tempdir_in(scratch.path())?;
                    let load_before = stopwatch::load(threads)?;
                    let mut trial = in_new_process(&setup, threads, folder.path(), tree)?;
                    trial.load = load_before.max(stopwatch::load(threads)?);
                    trials.push(trial);
                    done += 1;
                    progress(done, total);
                }
            }
            for (&threads, trials) in self.threads.iter().zip(trials) {
                let mut measurement = Measurement::of(&trials, threads, seed, setup.clock.now());
                if let Tree::Turns(turns) = tree {
                    measurement.turns = Some(turns);
                }
                measurements.push(measurement);
            }
        }
        Ok(measurements)
    }
}

fn in_new_process(setup: &Setup, threads: usize, folder: &Path, tree: Tree) -> Result<Trial> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(setup.root_arguments())
        .args(["bench", "--trial"])
        .arg(folder)
        .envs(setup.environment())
        .env("RAYON_NUM_THREADS", threads.to_string())
        .stdin(Stdio::null());
    if let Tree::Turns(turns) = tree {
        command.args(["--turns", &turns.to_string()]);
    }
    if !matches!(tree, Tree::Own) {
        // The user's exclusions are not about these notes, and the user's archive is out of reach.
        let names = platform::FOLDER_VARIABLES
            .iter()
            .chain([&platform::HOME_VARIABLE]);
        command
            .envs(names.map(|name| (name, folder)))
            .env_remove("XDG_RUNTIME_DIR");
    }
    let output = command.output().context("cannot start a trial")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{}",
        complaint
            .trim()
            .strip_prefix("error: ")
            .unwrap_or(&format!("a trial ended with {}", output.status))
    );
    Ok(serde_json::from_slice(&output.stdout)?)
}
