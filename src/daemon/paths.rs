//! The files of the daemon for one set of roots.

use std::path::PathBuf;

use whydex_sources::Setup;

#[derive(Clone)]
pub(super) struct Paths {
    pub folder: PathBuf,
    pub socket: PathBuf,
    /// Locked for as long as the daemon lives, and holding its process id.
    pub lock: PathBuf,
    pub markers: PathBuf,
}

impl Paths {
    pub fn of(setup: &Setup) -> Self {
        let folder = setup.instance_runtime_dir();
        Self {
            socket: folder.join("daemon.sock"),
            lock: folder.join("daemon.lock"),
            markers: folder.join("markers"),
            folder,
        }
    }
}
