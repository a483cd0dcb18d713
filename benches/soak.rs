//! Weeks of use in a minute: 5,000 edits and queries through a real daemon on 10,000 notes.
//! It needs Linux.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use whydex::synthetic;

const NOTES: usize = 10_000;
const EDITS: usize = 5_000;
const WATCHED_FOR: Duration = Duration::from_secs(20);

struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn whydex(home: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_whydex"));
    command
        .args(arguments)
        .env_clear()
        .env("HOME", home)
        .env("CLAUDE_CONFIG_DIR", home.join(".claude"));
    command
}

fn first_row(home: &Path, arguments: &[&str]) -> Result<Value> {
    let output = whydex(home, arguments).arg("--json").output()?.stdout;
    Ok(serde_json::Deserializer::from_slice(&output)
        .into_iter()
        .next()
        .context("no answer")??)
}

/// The share of one core that the daemon uses while `meanwhile` is called again and again.
fn cpu_percent(daemon: &Daemon, mut meanwhile: impl FnMut() -> std::io::Result<()>) -> Result<f64> {
    let nanoseconds = || -> Result<f64> {
        let of_thread = |thread: fs::DirEntry| {
            fs::read_to_string(thread.path().join("schedstat"))
                .ok()?
                .split(' ')
                .next()?
                .parse::<f64>()
                .ok()
        };
        Ok(fs::read_dir(format!("/proc/{}/task", daemon.0.id()))?
            .flatten()
            .filter_map(of_thread)
            .sum())
    };
    std::thread::sleep(Duration::from_secs(1));
    let (before, started) = (nanoseconds()?, Instant::now());
    while started.elapsed() < WATCHED_FOR {
        meanwhile()?;
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok((nanoseconds()? - before) / started.elapsed().as_nanos() as f64 * 100.0)
}

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (home, root) = (scratch.path(), scratch.path().join(".claude"));
    synthetic::write_tree(&root, NOTES, 1)?;
    let files = walkdir::WalkDir::new(&root)
        .into_iter()
        .flatten()
        .map(|entry| entry.path().to_owned());
    let mut notes: Vec<PathBuf> = files
        .filter(|path| path.is_file() && !path.ends_with("MEMORY.md"))
        .collect();
    notes.sort();
    let daemon = Daemon(
        whydex(home, &["daemon", "run"])
            .stderr(Stdio::null())
            .spawn()?,
    );
    while first_row(home, &["daemon", "status"])?["state"] != "ready" {
        std::thread::sleep(Duration::from_millis(50));
    }

    let (mut random, mut times) = (fastrand::Rng::with_seed(1), Vec::new());
    for edit in 0..EDITS {
        let (path, word) = (&notes[random.usize(..NOTES)], format!("edit{edit}x"));
        fs::write(path, format!("{} {word}\n", synthetic::note(2, edit).1))?;
        let started = Instant::now();
        ensure!(
            first_row(home, &["search", &word])?["path"].as_str() == path.to_str(),
            "edit {edit} was not found"
        );
        times.push(started.elapsed());
    }
    times.sort();
    let status = fs::read_to_string(format!("/proc/{}/status", daemon.0.id()))?;
    let kilobytes: f64 = status
        .split("RssAnon:")
        .nth(1)
        .and_then(|rest| rest.split_whitespace().next())
        .context("no RssAnon")?
        .parse()?;
    let used = first_row(home, &["status"])?["index"].clone();
    let idle = cpu_percent(&daemon, || Ok(()))?;
    let mut transcript = fs::File::create(
        notes[0]
            .parent()
            .context("no folder")?
            .with_file_name("session.jsonl"),
    )?;
    let appending = cpu_percent(&daemon, || {
        transcript.write_all(b"{\"cwd\":\"/elsewhere\"}\n")
    })?;
    first_row(home, &["index", "--rebuild"])?;
    let bytes = |index: &Value| index["bytes"].as_f64().unwrap_or(f64::NAN);

    println!(
        "edit, then query   median {:.1?}, 99th percentile {:.1?}",
        times[EDITS / 2],
        times[EDITS * 99 / 100]
    );
    println!("segments           {}", used["segments"]);
    println!(
        "disk               {:.2} times a fresh index's",
        bytes(&used) / bytes(&first_row(home, &["status"])?["index"])
    );
    println!("daemon's memory    {:.0} MB", kilobytes / 1024.0);
    println!("CPU                {idle:.4}% idle, {appending:.4}% while a transcript grows");
    Ok(())
}
