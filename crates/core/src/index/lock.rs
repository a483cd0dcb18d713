//! One writer at a time, across processes. A long build is waited for; a frozen process is not.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::error::IndexError;
use whydex_sources::platform::Clock;

/// The holder touches the lock file this often, to show that it is alive.
const HEARTBEAT: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(3);

pub(super) struct WriterLock {
    file: Arc<File>,
    /// Dropping it ends the thread that touches the file.
    _heartbeat: Sender<()>,
}

impl WriterLock {
    /// Calls `on_heartbeat` whenever another holder shows that it is alive.
    pub fn acquire(path: &Path, on_heartbeat: &dyn Fn()) -> Result<Self, IndexError> {
        let file = Arc::new(whydex_sources::platform::private_file().open(path)?);
        let mut last_touched = None;
        let mut heard_at = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) => thread::sleep(POLL),
            }
            let touched = Some(file.metadata()?.modified()?);
            if touched != last_touched {
                last_touched = touched;
                heard_at = Instant::now();
                on_heartbeat();
            } else if heard_at.elapsed() > PATIENCE {
                return Err(IndexError::Locked);
            }
        }
        touch(&file)?;
        let (heartbeat, ended) = mpsc::channel();
        let held = file.clone();
        thread::Builder::new().spawn(move || {
            while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = touch(&held);
            }
        })?;
        Ok(Self {
            file,
            _heartbeat: heartbeat,
        })
    }
}

impl Drop for WriterLock {
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

/// This needs no room on the disk. It goes by the real clock, since a fixed one would show no life.
fn touch(file: &File) -> io::Result<()> {
    let now = Clock::SYSTEM.now().try_into().map_err(io::Error::other)?;
    file.set_modified(now)
}
