//! Asks after a daemon from outside.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Serialize;

use super::build::Build;
use super::paths::Paths;
use super::protocol::{self, Call, CallError, Health, Response};
use super::{lock, logging};
use whydex_sources::Setup;

const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Stopped,
    Starting,
    Ready,
    Unresponsive,
    /// Of another version, or another build of this one.
    OtherVersion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Watching,
    /// Some or all of the notes cannot be watched, so each query scans them.
    Scanning,
}

#[derive(Debug, Serialize)]
pub struct DaemonStatus {
    pub state: State,
    pub pid: Option<u32>,
    pub version: Option<String>,
    pub built: Option<Timestamp>,
    pub started: Option<Timestamp>,
    pub mode: Option<Mode>,
    /// Why it scans for every query or, while it watches, why it last had to scan.
    pub scan_reason: Option<String>,
    pub watches: Option<usize>,
    pub answered: Option<u64>,
    /// How many times it has listed a folder of notes or an instruction file.
    pub places_scanned: Option<u64>,
    pub socket: PathBuf,
    pub log: PathBuf,
    #[serde(skip)]
    pub(super) build: Option<Build>,
    #[serde(skip)]
    pub(super) progress: Option<u64>,
}

pub fn status(setup: &Setup) -> DaemonStatus {
    let paths = Paths::of(setup);
    let (state, build, health) = match ask_health(&paths) {
        Ok(health) if health.is_ready => (State::Ready, Some(Build::current()), Some(health)),
        Ok(health) => (State::Starting, Some(Build::current()), Some(health)),
        Err(CallError::OtherBuild(build)) => (State::OtherVersion, Some(build), None),
        Err(CallError::NotListening) if !lock::is_held(&paths) => (State::Stopped, None, None),
        Err(error) => {
            log::debug!("the daemon gave no status: {error}");
            if lock::is_held(&paths) || lock::daemon_process(&paths).is_some() {
                (State::Unresponsive, None, None)
            } else {
                (State::Stopped, None, None)
            }
        }
    };
    let mut status = DaemonStatus {
        state,
        pid: lock::daemon_process(&paths),
        version: build.map(Build::version),
        built: build.and_then(Build::built_at),
        started: None,
        mode: None,
        scan_reason: None,
        watches: None,
        answered: None,
        places_scanned: None,
        socket: paths.socket,
        log: logging::log_file(setup),
        build,
        progress: None,
    };
    if let Some(health) = health {
        status.started = Some(health.started);
        status.mode = Some(match health.scanning_because {
            Some(_) => Mode::Scanning,
            None => Mode::Watching,
        });
        status.scan_reason = health.scanning_because.or(health.last_scan_because);
        status.watches = Some(health.watches);
        status.answered = Some(health.answered);
        status.places_scanned = Some(health.places_scanned);
        status.progress = Some(health.progress);
    }
    status
}

/// A daemon takes its lock a moment before it listens, so that moment is waited out.
fn ask_health(paths: &Paths) -> Result<Health, CallError> {
    let started = Instant::now();
    loop {
        match protocol::call(&paths.socket, &Call::Health, PATIENCE) {
            Ok(Response::Health(health)) => return Ok(health),
            Ok(_) => return Err(CallError::Malformed),
            Err(CallError::NotListening)
                if lock::is_held(paths) && started.elapsed() < PATIENCE =>
            {
                thread::sleep(Duration::from_millis(5));
            }
            Err(error) => return Err(error),
        }
    }
}
