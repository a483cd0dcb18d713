//! File events, and the barrier that makes them good enough to answer from.
//!
//! Events arrive in order but late. So before a query, we make a file in a folder of our own and
//! wait for its event in both queues: every write that had finished has been reported by then.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use notify::event::ModifyKind;
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::interests::{Interests, Queue};
use crate::engine::{Changes, Watch};
use crate::sources::{Aspect, Observer, Scope};
use crate::{fault, platform};

const MARKER_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_SYMLINKS: u32 = 40;

pub(super) struct Watcher {
    shared: Arc<Shared>,
    /// Never taken by the event threads, which a call to `watch` waits for.
    backend: Mutex<Backend>,
    markers: PathBuf,
    next_marker: AtomicU64,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    marker_seen: Condvar,
    work_arrived: Condvar,
}

#[derive(Default)]
struct State {
    interests: Interests,
    /// The highest marker that each queue has reported.
    markers_seen: [u64; 2],
    /// Why some change could go unreported. It lasts until a scan sets every watch without trouble.
    blind_spot: Option<String>,
    last_scan_because: Option<String>,
}

struct Backend {
    watchers: Result<[RecommendedWatcher; 2], String>,
    /// Where each folder's path led, for those that a scope has relied on during this refresh.
    resolved: HashMap<(Scope, PathBuf), Option<PathBuf>>,
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn on_event(&self, queue: Queue, markers: &Path, event: notify::Result<Event>) {
        let mut state = self.state();
        let was_urgent = state.interests.is_urgent;
        match event {
            Err(error) => state.lose_trust(format!("the file watcher failed: {error}")),
            Ok(event) if event.need_rescan() => {
                state.lose_trust("the queue of file events overflowed".into())
            }
            Ok(event) => {
                for path in &event.paths {
                    if path.parent() == Some(markers) {
                        let marker = path
                            .file_name()
                            .and_then(|name| name.to_str()?.parse().ok())
                            .unwrap_or(0);
                        state.markers_seen[queue as usize] =
                            marker.max(state.markers_seen[queue as usize]);
                        self.marker_seen.notify_all();
                    } else {
                        state.interests.on_event(
                            queue,
                            path,
                            !matches!(event.kind, EventKind::Modify(ModifyKind::Data(_))),
                        );
                    }
                }
            }
        }
        if state.interests.is_urgent && !was_urgent {
            self.work_arrived.notify_all();
        }
    }
}

impl State {
    fn lose_trust(&mut self, because: String) {
        self.interests.forget_all();
        self.last_scan_because = Some(because);
    }
}

impl Watcher {
    pub fn new(markers: &Path) -> std::io::Result<Self> {
        let _ = fs::remove_dir_all(markers);
        platform::create_private_dir(markers)?;
        let (shared, markers) = (Arc::<Shared>::default(), markers.canonicalize()?);
        let start = |queue, kinds| {
            let (shared, folder) = (shared.clone(), markers.clone());
            let config = notify::Config::default().with_event_kinds(kinds);
            let mut watcher = RecommendedWatcher::new(
                move |event| shared.on_event(queue, &folder, event),
                config,
            )?;
            watcher
                .watch(&markers, RecursiveMode::NonRecursive)
                .map(|()| watcher)
        };
        let both = || {
            Ok([
                start(
                    Queue::Names,
                    EventKindMask::CORE - EventKindMask::MODIFY_DATA,
                )?,
                start(Queue::Contents, EventKindMask::CORE)?,
            ])
        };
        let watchers = both()
            .map_err(|error: notify::Error| format!("file events are not available: {error}"));
        let backend = Backend {
            watchers,
            resolved: HashMap::default(),
        }
        .into();
        Ok(Self {
            shared,
            backend,
            markers,
            next_marker: AtomicU64::new(1),
        })
    }

    /// Returns once every write that finished before the call has been noted, or a scan is due anyway.
    pub fn catch_up(&self) {
        if self.shared.state().blind_spot.is_some() {
            return;
        }
        // Numbered before it is made, so a higher marker was also made after this call began.
        let marker = self.next_marker.fetch_add(1, Ordering::SeqCst);
        let path = self.markers.join(marker.to_string());
        if let Err(error) = fault::injected("lose-markers")
            .map_or_else(|| fs::File::create(&path).map(drop), |_| Ok(()))
        {
            return self.shared.state().lose_trust(format!(
                "cannot write a marker in {}: {error}",
                self.markers.display()
            ));
        }
        let is_pending = |state: &mut State| state.markers_seen.iter().any(|&seen| seen < marker);
        let waited = self.shared.marker_seen.wait_timeout_while(
            self.shared.state(),
            MARKER_TIMEOUT,
            is_pending,
        );
        let (mut state, waited) = waited.unwrap_or_else(PoisonError::into_inner);
        if waited.timed_out() {
            state.lose_trust("a marker's event did not arrive within a second".into());
        }
        drop(state);
        let _ = fs::remove_file(path);
    }

    /// Whether, within `timeout`, there are changes worth applying ahead of the next query.
    pub fn wait_for_work(&self, timeout: Duration) -> bool {
        let is_idle = |state: &mut State| !state.interests.is_urgent || state.blind_spot.is_some();
        let waited =
            self.shared
                .work_arrived
                .wait_timeout_while(self.shared.state(), timeout, is_idle);
        let has_work = !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out();
        self.backend().drop_stale_watches(&self.shared);
        has_work
    }

    /// Why every query scans, why one last did, and how many watches there are.
    pub fn health(&self) -> (Option<String>, Option<String>, usize) {
        let state = self.shared.state();
        (
            state.blind_spot.clone(),
            state.last_scan_because.clone(),
            state.interests.watch_count(),
        )
    }

    fn backend(&self) -> MutexGuard<'_, Backend> {
        self.backend.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watch for Watcher {
    fn take_changes(&self) -> Changes {
        self.backend().resolved = HashMap::default();
        let mut state = self.shared.state();
        let mut changes = state.interests.take_changes();
        if let Some(because) = state.blind_spot.take() {
            changes.everything = true;
            state.last_scan_because = Some(because);
        }
        changes
    }
}

impl Observer for Watcher {
    fn rely(&self, scope: Scope, aspect: Aspect, path: &Path) {
        let mut backend = self.backend();
        if self.shared.state().blind_spot.is_some() {
            return;
        }
        let mut relying = Relying {
            backend: &mut backend,
            shared: &self.shared,
            scope,
        };
        let real = if aspect == Aspect::Files {
            Some(path.to_owned())
        } else {
            relying.resolve(path, 0)
        };
        match (aspect, real) {
            (Aspect::Names, Some(real)) => relying.watch(Queue::Names, &real, None),
            (Aspect::Bytes | Aspect::Files, Some(real)) => {
                relying.watch(Queue::Contents, &real, None)
            }
            (Aspect::Path, _) | (_, None) => {}
        }
    }
}

impl Backend {
    fn drop_stale_watches(&mut self, shared: &Shared) {
        let stale = shared.state().interests.take_unwatched();
        if let Ok(watchers) = &mut self.watchers {
            // Most have already gone with their folder.
            stale
                .iter()
                .for_each(|(queue, path)| drop(watchers[*queue as usize].unwatch(path)));
        }
    }
}

struct Relying<'a> {
    backend: &'a mut Backend,
    shared: &'a Shared,
    scope: Scope,
}

impl Relying<'_> {
    /// Follows `path` as the kernel would, watching each name on the way before looking at it.
    fn resolve(&mut self, path: &Path, symlinks: u32) -> Option<PathBuf> {
        let (Some(parent), Some(last)) = (path.parent(), path.components().next_back()) else {
            return Some(path.to_owned());
        };
        let key = (self.scope, parent.to_owned());
        let folder = self
            .backend
            .resolved
            .get(&key)
            .cloned()
            .unwrap_or_else(|| {
                let folder = self.resolve(parent, symlinks);
                self.backend.resolved.insert(key, folder.clone());
                folder
            })?;
        let Component::Normal(name) = last else {
            return Some(folder.parent().unwrap_or(&folder).to_owned());
        };
        self.watch(Queue::Names, &folder, Some(name));
        let entry = folder.join(name);
        match fs::read_link(&entry) {
            Ok(target) => (symlinks < MAX_SYMLINKS)
                .then(|| self.resolve(&folder.join(target), symlinks + 1))?,
            // Which is how `readlink` says that something is there, and is no symlink.
            Err(error) => (error.kind() == std::io::ErrorKind::InvalidInput).then_some(entry),
        }
    }

    fn watch(&mut self, queue: Queue, path: &Path, name: Option<&std::ffi::OsStr>) {
        if !self
            .shared
            .state()
            .interests
            .add(self.scope, queue, path, name)
        {
            return;
        }
        self.backend.drop_stale_watches(self.shared);
        let watched = match &mut self.backend.watchers {
            Ok(_) if fault::injected("watch-limit").is_some() => {
                Err(notify::Error::new(notify::ErrorKind::MaxFilesWatch))
            }
            Ok(watchers) => watchers[queue as usize].watch(path, RecursiveMode::NonRecursive),
            Err(failure) => Err(notify::Error::generic(failure)),
        };
        let blind_spot = match watched.map_err(|error| error.kind) {
            Ok(()) => match platform::why_events_are_unreliable(path) {
                None => return,
                reason => reason,
            },
            Err(notify::ErrorKind::MaxFilesWatch) => {
                Some("the system's limit on file watches is reached".into())
            }
            Err(notify::ErrorKind::Generic(failure)) => Some(failure),
            // The folder above reports when it comes back, or when its permissions change.
            Err(notify::ErrorKind::PathNotFound) => None,
            Err(notify::ErrorKind::Io(error))
                if error.kind() == std::io::ErrorKind::PermissionDenied =>
            {
                None
            }
            Err(other) => Some(format!("cannot watch {}: {other:?}", path.display())),
        };
        let mut state = self.shared.state();
        state.interests.watch_failed(queue, path);
        state.blind_spot = state.blind_spot.take().or(blind_spot);
    }
}
