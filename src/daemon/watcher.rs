//! File events, and the barrier that makes them good enough to answer from.
//!
//! Events arrive in order but late. So before a query, we make a file in a folder of our own and
//! wait for its event in both queues: every write that had finished has been reported by then.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use notify::event::ModifyKind;
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::interests::{EventQueue, Interests, PathChange, WatchError};
use super::watches::{Watches, locked};
use whydex_core::engine::{Changes, Watch};
use whydex_sources::fault;
use whydex_sources::platform;
use whydex_sources::{Aspect, DiskObserver, Scope};

const MARKER_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Watcher {
    inbox: Arc<Inbox>,
    /// Never taken by the threads that report events, since setting a watch waits for them.
    watches: Mutex<Watches>,
    next_marker: AtomicU64,
    looks: AtomicU64,
}

/// How far the answers rest on events.
pub(super) struct WatchCoverage {
    /// Why every query scans some of the notes, if it does.
    pub scanning_because: Option<String>,
    pub last_scan_because: Option<String>,
    pub watches: usize,
    /// How many looks at the disk have been announced.
    pub looks: u64,
}

/// What the threads that report events write to.
struct Inbox {
    markers: PathBuf,
    interests: Arc<Mutex<Interests>>,
    work_arrived: Condvar,
    /// The highest marker that each queue has reported.
    markers_seen: Mutex<[u64; 2]>,
    marker_arrived: Condvar,
    reasons: Mutex<ScanReasons>,
}

#[derive(Default)]
struct ScanReasons {
    /// As of the end of the last refresh.
    current: Option<String>,
    last: Option<String>,
}

/// Why some events may never arrive, so that everything must be scanned and watched afresh.
#[derive(Debug, thiserror::Error)]
enum EventsLost {
    #[error("the queue of file events overflowed")]
    Overflow,
    #[error("the file watcher failed: {0}")]
    Watcher(notify::Error),
    #[error("a marker cannot be written: {0}")]
    MarkerUnwritable(io::Error),
    #[error("a marker's event did not arrive within a second")]
    MarkerLate,
}

impl Watcher {
    pub fn new(markers: &Path) -> io::Result<Self> {
        let _ = fs::remove_dir_all(markers);
        platform::create_private_dir(markers)?;
        let inbox = Arc::new(Inbox {
            markers: platform::real_path(markers)?,
            interests: Arc::default(),
            work_arrived: Condvar::new(),
            markers_seen: Mutex::default(),
            marker_arrived: Condvar::new(),
            reasons: Mutex::default(),
        });
        let watchers = match platform::WHY_NO_EVENTS_ARE_RELIABLE {
            Some(reason) => Err(WatchError::Unreliable(reason.into())),
            None => inbox
                .start_watchers()
                .map_err(|error| WatchError::Unavailable(error.to_string())),
        };
        Ok(Self {
            watches: Mutex::new(Watches::new(watchers, inbox.interests.clone())),
            inbox,
            next_marker: AtomicU64::new(1),
            looks: AtomicU64::new(0),
        })
    }

    /// Returns once every write that finished before the call has been noted, or a scan is due.
    pub fn catch_up(&self) {
        // With no watch at all, everything is stale already.
        if locked(&self.inbox.interests).watch_count() == 0 {
            return;
        }
        // It is numbered before it is made, so a higher marker was also made after this call began.
        let marker = self.next_marker.fetch_add(1, Ordering::SeqCst);
        let path = self.inbox.markers.join(marker.to_string());
        if let Err(lost) = self.pass_marker(marker, &path) {
            self.inbox.lose_trust(&lost);
        }
        let _ = fs::remove_file(path);
    }

    fn pass_marker(&self, marker: u64, path: &Path) -> Result<(), EventsLost> {
        if !fault::is_injected("lose-markers") {
            fs::File::create(path).map_err(EventsLost::MarkerUnwritable)?;
        }
        let is_pending = |seen: &mut [u64; 2]| seen.iter().any(|&seen| seen < marker);
        let (_seen, wait) = self
            .inbox
            .marker_arrived
            .wait_timeout_while(locked(&self.inbox.markers_seen), MARKER_TIMEOUT, is_pending)
            .unwrap_or_else(PoisonError::into_inner);
        if wait.timed_out() {
            return Err(EventsLost::MarkerLate);
        }
        Ok(())
    }

    /// Whether, within `timeout`, there are changes worth applying ahead of the next query.
    pub fn wait_for_work(&self, timeout: Duration) -> bool {
        let is_idle = |interests: &mut Interests| !interests.is_urgent();
        let (interests, wait) = self
            .inbox
            .work_arrived
            .wait_timeout_while(locked(&self.inbox.interests), timeout, is_idle)
            .unwrap_or_else(PoisonError::into_inner);
        drop(interests);
        locked(&self.watches).remove_dropped();
        !wait.timed_out()
    }

    pub fn coverage(&self) -> WatchCoverage {
        let watches = locked(&self.inbox.interests).watch_count();
        let reasons = locked(&self.inbox.reasons);
        WatchCoverage {
            scanning_because: reasons.current.clone(),
            last_scan_because: reasons.last.clone(),
            watches,
            looks: self.looks.load(Ordering::Relaxed),
        }
    }
}

impl Watch for Watcher {
    fn take_changes(&self) -> Changes {
        locked(&self.watches).forget_resolved_paths();
        locked(&self.inbox.interests).take_changes()
    }

    fn changes_applied(&self) {
        // A folder that moved at the wrong moment is scanned once more, which is not worth a word.
        let reason = locked(&self.inbox.interests)
            .watch_errors()
            .filter(|error| !matches!(error, WatchError::Moved(_)))
            .map(WatchError::to_string)
            .min();
        let mut reasons = locked(&self.inbox.reasons);
        if reason == reasons.current {
            return;
        }
        match &reason {
            Some(reason) => {
                log::warn!("scanning for every query, because {reason}");
                reasons.last = Some(reason.clone());
            }
            None => log::info!("every watch holds again"),
        }
        reasons.current = reason;
    }
}

impl DiskObserver for Watcher {
    fn rely(&self, scope: Scope, aspect: Aspect, path: &Path) {
        self.looks.fetch_add(1, Ordering::Relaxed);
        let interests = &self.inbox.interests;
        // This work will be done again whatever happens, so more watches would add nothing.
        if locked(interests).is_unwatched(scope) {
            return;
        }
        let outcome = locked(&self.watches).cover(scope, aspect, path);
        if let Err(error) = outcome {
            log::debug!("{} will be scanned again: {error}", path.display());
            locked(interests).scan_until_watched(scope, error);
        }
    }
}

impl Inbox {
    fn start_watchers(self: &Arc<Self>) -> notify::Result<[RecommendedWatcher; 2]> {
        let start = |queue, kinds| -> notify::Result<_> {
            let inbox = self.clone();
            let config = notify::Config::default().with_event_kinds(kinds);
            let mut watcher =
                RecommendedWatcher::new(move |event| inbox.on_event(queue, event), config)?;
            watcher.watch(&self.markers, RecursiveMode::NonRecursive)?;
            Ok(watcher)
        };
        let all = EventKindMask::CORE;
        Ok([
            start(EventQueue::Names, all - EventKindMask::MODIFY_DATA)?,
            start(EventQueue::Contents, all)?,
        ])
    }

    fn on_event(&self, queue: EventQueue, event: notify::Result<Event>) {
        let event = match event {
            Err(error) => return self.lose_trust(&EventsLost::Watcher(error)),
            Ok(event) if event.need_rescan() => return self.lose_trust(&EventsLost::Overflow),
            Ok(event) => event,
        };
        let change = match event.kind {
            EventKind::Modify(ModifyKind::Data(_)) => PathChange::Written,
            _ => PathChange::Replaced,
        };
        for path in &event.paths {
            if path.parent() == Some(&self.markers) {
                self.on_marker(queue, path);
                continue;
            }
            let mut interests = locked(&self.interests);
            let was_urgent = interests.is_urgent();
            interests.on_event(queue, path, change);
            if interests.is_urgent() && !was_urgent {
                self.work_arrived.notify_all();
            }
        }
    }

    fn on_marker(&self, queue: EventQueue, path: &Path) {
        let number = path.file_name().and_then(|it| it.to_str()?.parse().ok());
        let Some(marker) = number else {
            return;
        };
        let seen = &mut locked(&self.markers_seen)[queue as usize];
        *seen = u64::max(*seen, marker);
        self.marker_arrived.notify_all();
    }

    fn lose_trust(&self, lost: &EventsLost) {
        log::warn!("scanning everything, because {lost}");
        locked(&self.interests).forget_all();
        locked(&self.reasons).last = Some(lost.to_string());
    }
}
