//! Starts syncs in the background. Each is a process of its own, which holds nothing that a query needs.

use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::Result;

use whydex_sources::platform::{self, FileState};
use whydex_sources::remote::Remote;
use whydex_sources::{Setup, fault};

/// Other machines' changes are only learned by asking.
const INTERVAL: Duration = Duration::from_secs(5 * 60);
const PAUSE_AFTER_A_CHANGE: Duration = Duration::from_secs(20);

/// Does nothing without a remote. The child inherits a lock as its stdin, so there is never a second.
pub fn sync_in_background(setup: &Setup) -> Result<Option<Child>> {
    if Remote::load(setup)?.is_none() {
        return Ok(None);
    }
    let folder = setup.instance_cache_dir();
    platform::create_private_dir_and_parent(&folder)?;
    let lock = platform::lock_for_a_child(&folder.join("sync.lock"))?;
    let mut command = Command::new(std::env::current_exe()?);
    (command.args(["sync", "--detached"]))
        .envs(setup.environment())
        .stdin(lock);
    Ok(Some(platform::detached(&mut command).spawn()?))
}

#[derive(Default)]
pub(super) struct BackgroundSyncer {
    running: Option<Child>,
    started: Option<Instant>,
    /// The notes and the archive as they were when the last one was started.
    seen: ([u64; 2], Option<u64>),
}

impl BackgroundSyncer {
    /// `notes` changes whenever a note or a rule does.
    pub fn start_if_due(&mut self, setup: &Setup, notes: [u64; 2]) {
        let is_running = |child: &mut Child| matches!(child.try_wait(), Ok(None));
        let waited = self.started.map_or(Duration::MAX, |it| it.elapsed());
        let must_pause = waited < PAUSE_AFTER_A_CHANGE && !fault::is_injected("no-pause");
        if self.running.as_mut().is_some_and(is_running) || must_pause {
            return;
        }
        let archive = walkdir::metadata(&setup.archive_file()).ok();
        let seen = (notes, archive.map(|it| FileState::of(&it).digest(0)));
        if seen != self.seen || waited > INTERVAL {
            (self.started, self.seen) = (Some(Instant::now()), seen);
            self.running = sync_in_background(setup).unwrap_or_else(|error| {
                log::debug!("no sync was started: {error:#}");
                None
            });
        }
    }
}
