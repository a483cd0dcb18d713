//! Watches the notes and serves answers on a local socket; and the client that does without.

mod client;
mod control;
mod interests;
mod log;
mod protocol;
mod server;
mod service;
mod watcher;

use std::path::PathBuf;

pub use client::Client;
pub use control::{DaemonStatus, State, start, status, stop};
pub use server::run;
pub use service::Service;

use crate::sources::Setup;

/// The files of one set of roots' daemon.
struct Paths {
    folder: PathBuf,
    socket: PathBuf,
    /// Locked for as long as the daemon lives, and holding its process id.
    lock: PathBuf,
    markers: PathBuf,
    log: PathBuf,
}

impl Paths {
    fn of(setup: &Setup) -> Self {
        let folder = setup.instance_runtime_dir();
        Self {
            socket: folder.join("daemon.sock"),
            lock: folder.join("daemon.lock"),
            markers: folder.join("markers"),
            log: setup.instance_cache_dir().join("daemon.log"),
            folder,
        }
    }
}
