//! One backfill of the archive, and what is timed after it.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::spread::Spread;
use super::stopwatch::{Cost, median_of, milliseconds, timed};
use super::transcripts::{self, Turn};
use super::trial::{ArchiveTrial, Trial, cost_of_reading, query_times, questions};
use crate::daemon::{self, State};
use whydex_core::engine::{Engine, Refresh};
use whydex_sources::archive::Archive;
use whydex_sources::{Setup, transcript_files};

/// So many of the queries are also timed as whole commands.
const COMMANDS: usize = 15;

/// The commands that it starts find their folders by the environment, which must name `folder`.
pub fn turn_trial(setup: &Setup, folder: &Path) -> Result<Trial> {
    let ([root], true) = (&setup.roots[..], setup.data_dir.starts_with(folder)) else {
        bail!("a trial needs a home folder and a root of its own");
    };
    let refresh = |engine: &Engine| {
        let fresh = engine.refresh(Refresh::Scan, &|_, _| {})?;
        match fresh
            .archive_problem
            .as_deref()
            .or(fresh.cache_failure())
        {
            Some(problem) => bail!("{problem}"),
            None => Ok(fresh),
        }
    };
    let engine = Engine::new(setup.clone());
    let report = refresh(&engine)?.report;
    Archive::open_or_create(setup)?.set_capturing(true)?;
    let (build, built) = timed(|| refresh(&engine))?;
    let peak_memory_bytes = whydex_sources::platform::peak_memory_bytes();
    let turns = built.turns.as_ref().context("the archive vanished")?;
    let index_bytes = size_of_folder(&setup.turns_cache_dir());
    let archive_bytes = setup.archive_file().metadata()?.len();

    let files = transcript_files(&turns.layout.transcript_folders);
    let paths: Vec<String> = files.iter().map(|file| file.path.clone()).collect();
    let questions = questions(turns);
    let search = |question: &String| run(setup, &["search", "--json", "--", question], "");
    let hook = |prompt: &String| run(setup, &["hook"], &json!({ "prompt": prompt }).to_string());
    let add_a_turn = |transcript| {
        median_of(|_| {
            let number = fastrand::usize(1 << 24..1 << 28);
            let records = Turn {
                seed: 0,
                transcript,
                number,
            }
            .records(0, || "");
            let mut file = File::options()
                .append(true)
                .open(transcripts::path(root, transcript))?;
            file.write_all(records.as_bytes())?;
            Ok(timed(|| refresh(&engine))?.0)
        })
    };
    Ok(Trial {
        notes: built
            .catalog
            .files()
            .filter(|&doc| built.catalog.snapshot.row(doc).source.counts_as_note())
            .count(),
        bytes: files.iter().map(|file| file.size).sum(),
        build,
        reading: cost_of_reading(&paths)?,
        walk: milliseconds(report.walk),
        read: milliseconds(report.read),
        index: milliseconds(report.index),
        commit: milliseconds(report.commit),
        peak_memory_bytes,
        index_bytes,
        refresh: median_of(|_| Ok(timed(|| refresh(&Engine::new(setup.clone())))?.0))?,
        queries: query_times(&engine, &built, &questions)?,
        update: add_a_turn(files.len() - 1)?,
        archive: Some(ArchiveTrial {
            transcripts: files.len(),
            bytes: archive_bytes,
            update_of_largest: add_a_turn(0)?.wall,
            search: over(&questions, search)?.median,
            hook: over(&questions, hook)?.max,
            search_through_daemon: {
                let _daemon = Daemon::start(setup)?;
                over(&questions, search)?.median
            },
        }),
        load: 0.0,
    })
}

fn over(questions: &[String], ask: impl Fn(&String) -> Result<Cost>) -> Result<Spread> {
    let times = questions
        .iter()
        .take(COMMANDS)
        .map(|question| Ok(ask(question)?.wall));
    Ok(Spread::of(times.collect::<Result<_>>()?))
}

fn size_of_folder(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .map(|it| it.len())
        .sum()
}

fn start(setup: &Setup, arguments: &[&str]) -> Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(setup.root_arguments()).args(arguments);
    Ok(command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?)
}

fn run(setup: &Setup, arguments: &[&str], input: &str) -> Result<Cost> {
    let (cost, status) = timed(|| {
        let mut child = start(setup, arguments)?;
        child
            .stdin
            .take()
            .context("it has no stdin")?
            .write_all(input.as_bytes())?;
        Ok(child.wait()?)
    })?;
    ensure!(
        matches!(status.code(), Some(0 | 1)),
        "`whydex {}` failed",
        arguments[0]
    );
    Ok(cost)
}

struct Daemon(Child);

impl Daemon {
    fn start(setup: &Setup) -> Result<Self> {
        let mut daemon = Self(start(setup, &["daemon", "run"])?);
        while daemon::status(setup).state != State::Ready {
            ensure!(daemon.0.try_wait()?.is_none(), "the daemon did not start");
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(daemon)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
