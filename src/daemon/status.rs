//! Finds out from outside what state the daemon is in.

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
pub enum DaemonState {
    Stopped,
    Starting,
    Ready,
    Unresponsive,
    /// Of another version, or another build of this one.
    OtherVersion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum WatchMode {
    Watching,
    /// Some or all of the notes cannot be watched, so each query scans them.
    Scanning,
}

#[derive(Debug, Serialize)]
pub struct DaemonStatus {
    pub state: DaemonState,
    pub pid: Option<u32>,
    pub version: Option<String>,
    pub built: Option<Timestamp>,
    pub started: Option<Timestamp>,
    pub mode: Option<WatchMode>,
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
    let reply =
        ask_health(&paths).inspect_err(|error| log::debug!("the daemon gave no status: {error}"));
    let pid = lock::daemon_process(&paths);
    let (state, build) = match &reply {
        Ok(health) if health.is_ready => (DaemonState::Ready, Some(Build::current())),
        Ok(_) => (DaemonState::Starting, Some(Build::current())),
        Err(CallError::OtherBuild(build)) => (DaemonState::OtherVersion, Some(*build)),
        Err(_) if pid.is_some() || lock::is_held(&paths) => (DaemonState::Unresponsive, None),
        Err(_) => (DaemonState::Stopped, None),
    };
    let health = reply.as_ref().ok();
    DaemonStatus {
        state,
        pid,
        version: build.map(Build::version),
        built: build.map(|build| build.built_at),
        started: health.map(|it| it.started),
        mode: health.map(|it| match it.scanning_because {
            Some(_) => WatchMode::Scanning,
            None => WatchMode::Watching,
        }),
        scan_reason: health
            .and_then(|it| it.scanning_because.clone().or(it.last_scan_because.clone())),
        watches: health.map(|it| it.watches),
        answered: health.map(|it| it.answered),
        places_scanned: health.map(|it| it.places_scanned),
        socket: paths.socket,
        log: logging::log_file(setup),
        build,
        progress: health.map(|it| it.progress),
    }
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
