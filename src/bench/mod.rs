//! Measures index builds, refreshes and queries, on real notes or on a seeded synthetic tree.
//!
//! Each trial is a process of its own, in a folder of its own: that makes the build cold, gives it
//! its own thread count and peak memory, and keeps it away from the real index.

mod commands;
mod comparison;
mod figures;
mod measurement;
mod spread;
mod stopwatch;
pub mod synthetic;
mod transcripts;
mod trial;

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

pub use comparison::{FigureChange, Verdict, changes};
pub use figures::FigureKind;
pub use measurement::Measurement;
pub use trial::Trial;
use whydex_core::index::Progress;
use whydex_sources::Setup;
use whydex_sources::platform;

/// A file younger than this is read again at each refresh, which is not what is to be measured.
const SETTLE: Duration = Duration::from_millis(3100);
/// Turns are searched beside so many notes.
const NOTES_BESIDE_TURNS: usize = 1500;

/// What is measured: the user's own notes, or a synthetic tree of some size.
#[derive(Clone, Copy)]
pub enum Tree {
    Own,
    Notes { notes: usize, seed: u64 },
    Turns { turns: usize, seed: u64 },
}

impl Tree {
    /// Makes up a Claude Code folder.
    pub fn write(self, root: &Path) -> io::Result<()> {
        match self {
            Self::Own => Ok(()),
            Self::Notes { notes, seed } => synthetic::write_tree(root, notes, seed),
            Self::Turns { turns, seed } => {
                synthetic::write_tree(root, turns.min(NOTES_BESIDE_TURNS), seed)?;
                transcripts::write_transcripts(root, turns, seed)
            }
        }
    }

    fn seed(self) -> Option<u64> {
        match self {
            Self::Own => None,
            Self::Notes { seed, .. } | Self::Turns { seed, .. } => Some(seed),
        }
    }

    fn turns(self) -> Option<usize> {
        match self {
            Self::Turns { turns, .. } => Some(turns),
            Self::Own | Self::Notes { .. } => None,
        }
    }
}

/// Measures each tree with each number of threads, `runs` times.
pub fn measure(
    setup: &Setup,
    trees: &[Tree],
    threads: &[usize],
    runs: usize,
    progress: Progress<'_>,
) -> Result<Vec<Measurement>> {
    let total = (trees.len() * threads.len() * runs) as u64;
    let (mut measurements, mut done) = (Vec::new(), 0);
    for &tree in trees {
        progress(done, total);
        let scratch = tempfile::TempDir::with_prefix("whydex-bench-")
            .context("cannot make a temporary folder")?;
        let mut setup = setup.clone();
        if tree.seed().is_some() {
            setup.roots = vec![scratch.path().join("claude")];
            tree.write(&setup.roots[0])
                .context("cannot write the synthetic tree")?;
            let written = Instant::now();
            platform::flush_file_system(scratch.path());
            std::thread::sleep(SETTLE.saturating_sub(written.elapsed()));
        }
        // Thread counts take turns, so that a busy moment falls on all alike.
        let mut trials = vec![Vec::new(); threads.len()];
        for _ in 0..runs {
            for (&threads, trials) in threads.iter().zip(&mut trials) {
                let folder = tempfile::tempdir_in(scratch.path())?;
                trials.push(in_new_process(&setup, threads, folder.path(), tree)?);
                done += 1;
                progress(done, total);
            }
        }
        for (&threads, trials) in threads.iter().zip(trials) {
            measurements.push(Measurement::of(&trials, tree, threads, setup.clock.now()));
        }
    }
    Ok(measurements)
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
    if let Some(turns) = tree.turns() {
        command.args(["--turns", &turns.to_string()]);
    }
    if tree.seed().is_some() {
        // The user's exclusions are not about these notes, and the user's archive is out of reach.
        let names = platform::FOLDER_VARIABLES
            .iter()
            .chain([&platform::HOME_VARIABLE]);
        command
            .envs(names.map(|name| (name, folder)))
            .env_remove("XDG_RUNTIME_DIR");
    }
    let load_before = stopwatch::load(threads)?;
    let output = command.output().context("cannot start a trial")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    match complaint.trim().strip_prefix("error: ") {
        _ if output.status.success() => {}
        Some(cause) => bail!("{cause}"),
        None => bail!("a trial ended with {}", output.status),
    }
    let mut trial: Trial = serde_json::from_slice(&output.stdout)?;
    trial.load = load_before.max(stopwatch::load(threads)?);
    Ok(trial)
}
