//! Starts, replaces and stops a daemon from outside.

use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::build::Build;
use super::lock;
use super::paths::Paths;
use super::status::{DaemonState, DaemonStatus, status};
use whydex_sources::Setup;
use whydex_sources::fault;
use whydex_sources::platform;

const POLL: Duration = Duration::from_millis(10);
/// How long a daemon has to end after each signal.
const GRACE: Duration = Duration::from_secs(3);
/// A daemon that says nothing for this long is frozen.
const LONGEST_SILENCE: Duration = Duration::from_secs(2);
/// A first build that gets no further for this long is stuck.
const LONGEST_STALL: Duration = Duration::from_secs(30);
/// A daemon that we start can lose the lock to one that is about to end.
const ATTEMPTS: u32 = 3;

/// Returns the status once a daemon of this build is ready, and whether this call started it. A
/// daemon that is older, frozen or stuck is replaced.
pub fn start(setup: &Setup) -> Result<(DaemonStatus, bool)> {
    let paths = Paths::of(setup);
    let mut ours: Option<Child> = None;
    let mut attempts = 0;
    // The process and its progress as they last changed, and when that was.
    let (mut last_sign, mut since) = ((None, None), Instant::now());
    loop {
        let mut running = None;
        if let Some(child) = &mut ours
            && child.try_wait()?.is_none()
        {
            running = Some(child.id());
        }
        let found = status(setup);
        let is_ours = running.is_some() && found.pid == running;
        if last_sign != (found.pid, found.progress) {
            (last_sign, since) = ((found.pid, found.progress), Instant::now());
        }
        let stalled_for = since.elapsed();
        match found.state {
            // If ours lost a race, it is waited for, so that it cannot take over later.
            DaemonState::Ready if is_ours || running.is_none() => return Ok((found, is_ours)),
            // Only the newer replaces the older, or two installed builds would take turns for ever.
            DaemonState::OtherVersion if found.build > Some(Build::current()) => bail!(
                "the newer whydex {} runs the daemon for these roots; this one works without it",
                found.build.context("the daemon gave no version")?
            ),
            _ if running.is_some() && stalled_for > longest_stall() => {
                if let Some(child) = &mut ours {
                    child.kill().and_then(|()| child.wait())?;
                }
                bail!(
                    "the daemon did not start: it made no progress for {} seconds; see {}",
                    stalled_for.as_secs(),
                    found.log.display()
                );
            }
            _ if running.is_some() => {}
            DaemonState::OtherVersion if found.pid.is_some() => end(&paths, found.pid)?,
            DaemonState::Unresponsive if stalled_for > LONGEST_SILENCE => end(&paths, found.pid)?,
            DaemonState::Starting if stalled_for > longest_stall() => end(&paths, found.pid)?,
            DaemonState::Stopped | DaemonState::OtherVersion => {
                if attempts == ATTEMPTS {
                    bail!("the daemon did not start: {}", complaint_of(ours));
                }
                attempts += 1;
                ours = Some(spawn(setup)?);
                since = Instant::now();
            }
            DaemonState::Ready | DaemonState::Starting | DaemonState::Unresponsive => {}
        }
        thread::sleep(POLL);
    }
}

/// Returns the id of the process that was stopped, if there was one.
pub fn stop(setup: &Setup) -> Result<Option<u32>> {
    let paths = Paths::of(setup);
    let pid = lock::daemon_process(&paths);
    if pid.is_some() || lock::is_held(&paths) {
        end(&paths, pid)?;
    }
    Ok(pid)
}

fn longest_stall() -> Duration {
    let seconds = fault::injected("longest-stall").and_then(|seconds| seconds.parse().ok());
    seconds.map_or(LONGEST_STALL, Duration::from_secs)
}

fn spawn(setup: &Setup) -> Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(setup.root_arguments())
        .args(["daemon", "run", "--detached"])
        .envs(setup.environment())
        .stdin(Stdio::null());
    platform::detached(&mut command)
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start the daemon")
}

/// What a daemon that has ended said of the cause.
fn complaint_of(child: Option<Child>) -> String {
    let mut complaint = String::new();
    if let Some(mut stderr) = child.and_then(|child| child.stderr) {
        let _ = stderr.read_to_string(&mut complaint);
    }
    complaint.trim().trim_start_matches("error: ").to_owned()
}

/// Asks the daemon to end, and kills it if it does not.
fn end(paths: &Paths, pid: Option<u32>) -> Result<()> {
    let Some(pid) = pid else {
        let lock = paths.lock.display();
        bail!("a daemon is running, but {lock} does not hold its process id");
    };
    for by_force in [false, true] {
        log::debug!("ending process {pid} (by force: {by_force})");
        let signalled = platform::terminate(pid, by_force);
        let since = Instant::now();
        while since.elapsed() < GRACE {
            if lock::has_ended(paths, pid) {
                return Ok(());
            }
            thread::sleep(POLL);
        }
        signalled.with_context(|| format!("cannot stop process {pid}"))?;
    }
    bail!("the daemon, process {pid}, does not stop")
}
