//! The daemon's log: at most two files of a bounded size. Queries are never written to it.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use crate::text::{one_line, shorten};

const MAX_BYTES: u64 = 256 * 1024;

pub(super) struct Log {
    path: PathBuf,
    /// For a terminal or a service manager.
    echoes_to_stderr: bool,
    last: Mutex<String>,
}

impl Log {
    pub fn new(path: PathBuf, echoes_to_stderr: bool) -> Self {
        Self {
            path,
            echoes_to_stderr,
            last: Mutex::default(),
        }
    }

    /// A repeated message is left out.
    pub fn write(&self, message: &str) {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if *last == message {
            return;
        }
        message.clone_into(&mut last);
        let line = format!(
            "{:.0} {}\n",
            jiff::Timestamp::now(),
            shorten(&one_line(message), 1000)
        );
        if fs::metadata(&self.path).is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
            let _ = fs::rename(&self.path, self.path.with_added_extension("old"));
        }
        // A log that cannot be written is no reason to stop answering.
        let _ = crate::platform::private_file()
            .append(true)
            .open(&self.path)
            .and_then(|mut file| file.write_all(line.as_bytes()));
        if self.echoes_to_stderr {
            let _ = std::io::stderr().write_all(line.as_bytes());
        }
    }
}
