//! Starting, stopping and asking after a daemon from outside.

use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::Serialize;

use super::Paths;
use super::protocol::{self, Call, Envelope, Response, VERSION};
use crate::platform;
use crate::sources::Setup;

const POLL: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(1);
const GRACE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Stopped,
    Starting,
    Ready,
    Unresponsive,
    OtherVersion,
}

#[derive(Debug, Serialize)]
pub struct DaemonStatus {
    pub state: State,
    pub pid: Option<u32>,
    pub version: Option<String>,
    pub started: Option<Timestamp>,
    /// `watching` or `scanning`.
    pub mode: Option<&'static str>,
    /// Why it scans for every query or, while it watches, why it last had to scan.
    pub scan_reason: Option<String>,
    pub watches: Option<usize>,
    pub answered: Option<u64>,
    pub socket: PathBuf,
    pub log: PathBuf,
}

pub fn status(setup: &Setup) -> DaemonStatus {
    let paths = Paths::of(setup);
    let (is_locked, pid) = lock_holder(&paths);
    let (state, version, health) = match protocol::call(&paths.socket, Call::Health, PATIENCE) {
        Ok(Envelope {
            version,
            body: Some(Response::Health(health)),
        }) => (State::Ready, Some(version), Some(health)),
        Ok(Envelope { version, .. }) => (State::OtherVersion, Some(version), None),
        Err(_) if !is_locked => (State::Stopped, None, None),
        Err(error)
            if matches!(
                error.kind(),
                std::io::ErrorKind::NotFound | std::io::ErrorKind::ConnectionRefused
            ) =>
        {
            (State::Starting, None, None)
        }
        Err(_) => (State::Unresponsive, None, None),
    };
    let health = health.as_ref();
    DaemonStatus {
        state,
        pid: pid.or_else(|| lock_holder(&paths).1),
        version,
        started: health.map(|health| health.started),
        mode: health.map(|health| {
            if health.scanning_because.is_some() {
                "scanning"
            } else {
                "watching"
            }
        }),
        scan_reason: health.and_then(|health| {
            health
                .scanning_because
                .clone()
                .or_else(|| health.last_scan_because.clone())
        }),
        watches: health.map(|health| health.watches),
        answered: health.map(|health| health.answered),
        socket: paths.socket,
        log: paths.log,
    }
}

/// The id in the file counts only while the lock is held: after that, it may be any process's.
fn lock_holder(paths: &Paths) -> (bool, Option<u32>) {
    let is_locked = File::open(&paths.lock).is_ok_and(|lock| lock.try_lock_shared().is_err());
    (
        is_locked,
        is_locked
            .then(|| {
                fs::read_to_string(&paths.lock)
                    .ok()?
                    .parse()
                    .ok()
                    .filter(|&pid| pid > 1)
            })
            .flatten(),
    )
}

/// Returns when a daemon is ready, and whether this call started it.
pub fn start(setup: &Setup) -> Result<(DaemonStatus, bool)> {
    let found = status(setup);
    match (found.state, found.version.as_deref()) {
        (State::Ready, _) => return Ok((found, false)),
        // Only the newer replaces the older, or two installed versions would take turns for ever.
        (State::OtherVersion, Some(theirs)) if numbers(theirs) > numbers(VERSION) => {
            bail!(
                "the newer whydex {theirs} runs the daemon for these roots; this version works without it"
            )
        }
        (State::OtherVersion | State::Unresponsive, _) => drop(stop(setup)?),
        (State::Stopped | State::Starting, _) => {}
    }
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(setup.root_arguments())
        .args(["daemon", "run", "--detached"])
        .envs(setup.environment())
        .stdin(Stdio::null());
    let mut child = platform::detached(&mut command)
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start the daemon")?;
    loop {
        let has_ended = child.try_wait()?.is_some();
        let now = status(setup);
        match now.state {
            State::Ready if has_ended || now.pid == Some(child.id()) => {
                return Ok((now, !has_ended));
            }
            State::Stopped | State::Unresponsive | State::OtherVersion if has_ended => {
                let mut complaint = String::new();
                child
                    .stderr
                    .take()
                    .map(|mut stderr| stderr.read_to_string(&mut complaint))
                    .transpose()?;
                bail!(
                    "the daemon did not start: {}",
                    complaint.trim().trim_start_matches("error: ")
                );
            }
            _ => thread::sleep(POLL),
        }
    }
}

fn numbers(version: &str) -> Vec<u64> {
    version
        .split('.')
        .map_while(|part| part.parse().ok())
        .collect()
}

/// Returns the id of the process that was stopped, if there was one.
pub fn stop(setup: &Setup) -> Result<Option<u32>> {
    let paths = Paths::of(setup);
    let pid = match lock_holder(&paths) {
        (false, _) => return Ok(None),
        (true, pid) => pid.with_context(|| {
            format!(
                "a daemon is running, but {} does not hold its process id",
                paths.lock.display()
            )
        })?,
    };
    for by_force in [false, true] {
        let (signalled, since) = (platform::terminate(pid, by_force), Instant::now());
        while since.elapsed() < GRACE {
            if lock_holder(&paths).1 != Some(pid) {
                return Ok(Some(pid));
            }
            thread::sleep(POLL);
        }
        signalled.with_context(|| format!("cannot stop process {pid}"))?;
    }
    bail!("the daemon, process {pid}, does not stop")
}
