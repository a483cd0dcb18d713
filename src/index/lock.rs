//! One writer at a time, across processes. A long build is waited for; a frozen process is not.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

/// The holder touches the lock file this often, to show that it is alive.
const HEARTBEAT: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct WriterLock {
    file: Arc<File>,
    _ends_heartbeat: Sender<()>,
}

impl WriterLock {
    pub fn acquire(path: &Path) -> io::Result<Self> {
        let file = Arc::new(crate::platform::private_file().open(path)?);
        let (mut last_beat, mut heard_at) = (None, Instant::now());
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(3)),
            }
            let beat = Some(file.metadata()?.modified()?);
            if beat != last_beat {
                (last_beat, heard_at) = (beat, Instant::now());
            } else if heard_at.elapsed() > PATIENCE {
                return Err(io::Error::other(
                    "another whydex process holds its lock and is not making progress",
                ));
            }
        }
        let (ends_heartbeat, ended) = mpsc::channel();
        let beating = file.clone();
        file.set_modified(SystemTime::now())?;
        thread::Builder::new().spawn(move || {
            while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = beating.set_modified(SystemTime::now());
            }
        })?;
        Ok(Self {
            file,
            _ends_heartbeat: ends_heartbeat,
        })
    }
}

impl Drop for WriterLock {
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}
