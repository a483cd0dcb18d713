//! The lock that allows one daemon for a set of roots, and finding the process that is that daemon.

use std::fs::{self, File};
use std::io::{self, Write};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::paths::Paths;
use whydex_sources::platform;

/// `daemon status` holds the lock for an instant, to see whether it is free.
const PATIENCE: Duration = Duration::from_millis(200);

pub(super) struct DaemonLock {
    _file: File,
}

impl DaemonLock {
    pub fn acquire(paths: &Paths) -> Result<Self> {
        platform::create_private_dir_and_parent(&paths.folder)
            .with_context(|| format!("cannot write in {}", paths.folder.display()))?;
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            let lock = Self::try_acquire(paths)
                .with_context(|| format!("cannot write {}", paths.lock.display()))?;
            if let Some(lock) = lock {
                return Ok(lock);
            }
            thread::sleep(Duration::from_millis(5));
        }
        bail!("a daemon is already running for these roots")
    }

    /// Takes the lock again if its file was deleted, as cleaners of temporary folders do.
    pub fn restore(&mut self, paths: &Paths) {
        if holder(paths) == Some(std::process::id()) {
            return;
        }
        if let Ok(Some(lock)) = Self::try_acquire(paths) {
            log::info!("made {} again", paths.lock.display());
            *self = lock;
        }
    }

    fn try_acquire(paths: &Paths) -> io::Result<Option<Self>> {
        let mut file = platform::private_file().open(&paths.lock)?;
        if !platform::try_lock_readable(&file) {
            return Ok(None);
        }
        file.set_len(0)?;
        file.write_all(std::process::id().to_string().as_bytes())?;
        Ok(Some(Self { _file: file }))
    }
}

pub(super) fn is_held(paths: &Paths) -> bool {
    platform::is_locked(&paths.lock)
}

/// The daemon's process id, from the lock or, if that was deleted, from the socket.
pub(super) fn daemon_process(paths: &Paths) -> Option<u32> {
    holder(paths).or_else(|| {
        let stream = platform::connect(&paths.socket).ok()?;
        platform::listening_process(&stream).filter(|&pid| runs_a_daemon(pid) != Some(false))
    })
}

pub(super) fn has_ended(paths: &Paths, pid: u32) -> bool {
    holder(paths) != Some(pid) && runs_a_daemon(pid) != Some(true)
}

/// The id in the file counts only while the lock is held. After that, it may be any process's.
fn holder(paths: &Paths) -> Option<u32> {
    if !is_held(paths) {
        return None;
    }
    let pid = fs::read_to_string(&paths.lock).ok()?.parse().ok()?;
    (pid > 1).then_some(pid)
}

/// `None` where the system does not tell.
fn runs_a_daemon(pid: u32) -> Option<bool> {
    let arguments = platform::arguments_of(pid)?;
    let has = |word| arguments.iter().any(|argument| argument == word);
    Some(has("daemon") && has("run"))
}
