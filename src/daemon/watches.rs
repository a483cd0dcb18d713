//! Sets the watches that a look at the disk needs, before the look is taken.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};

use super::interests::{EventQueue, Interests, WatchError};
use whydex_sources::fault;
use whydex_sources::platform;
use whydex_sources::{Aspect, Scope};

/// Linux gives up on a path after following this many.
const MAX_SYMLINKS: u32 = 40;

pub(super) struct Watches {
    /// By [`EventQueue`].
    watchers: Result<[RecommendedWatcher; 2], WatchError>,
    /// Where each folder's path led, for those that a scope has relied on during this refresh.
    resolved: HashMap<(Scope, PathBuf), Option<PathBuf>>,
    /// Never held while a watch is set, since that waits for the threads that report events.
    interests: Arc<Mutex<Interests>>,
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Watches {
    pub fn new(
        watchers: Result<[RecommendedWatcher; 2], WatchError>,
        interests: Arc<Mutex<Interests>>,
    ) -> Self {
        Self {
            watchers,
            resolved: HashMap::default(),
            interests,
        }
    }

    pub fn forget_resolved_paths(&mut self) {
        self.resolved = HashMap::default();
    }

    /// On success, any later change to this aspect of `path` makes `scope` stale.
    pub fn cover(&mut self, scope: Scope, aspect: Aspect, path: &Path) -> Result<(), WatchError> {
        // The path of a folder of files is real already, and its parent is nearly always watched.
        if aspect == Aspect::Files && locked(&self.interests).is_parent_watched(path) {
            return self.watch(scope, EventQueue::Contents, path, None);
        }
        let Some(real) = self.resolve(scope, path, 0)? else {
            return Ok(());
        };
        match aspect {
            Aspect::Path => Ok(()),
            Aspect::Names => self.watch(scope, EventQueue::Names, &real, None),
            Aspect::Bytes | Aspect::Files => self.watch(scope, EventQueue::Contents, &real, None),
        }
    }

    pub fn remove_dropped(&mut self) {
        let dropped = locked(&self.interests).take_dropped_watches();
        if let Ok(watchers) = &mut self.watchers {
            for (queue, path) in dropped {
                // Most have already gone with their folder.
                let _ = watchers[queue as usize].unwatch(&path);
            }
        }
    }

    /// Follows `path` as the kernel would, watching each name on the way before looking at it.
    /// Returns `None` if it leads nowhere.
    fn resolve(
        &mut self,
        scope: Scope,
        path: &Path,
        symlinks: u32,
    ) -> Result<Option<PathBuf>, WatchError> {
        let (Some(parent), Some(last)) = (path.parent(), path.components().next_back()) else {
            return Ok(Some(path.to_owned()));
        };
        let Some(folder) = self.resolve_folder(scope, parent, symlinks)? else {
            return Ok(None);
        };
        let Component::Normal(name) = last else {
            return Ok(Some(folder.parent().unwrap_or(&folder).to_owned()));
        };
        self.watch(scope, EventQueue::Names, &folder, Some(name))?;
        let entry = folder.join(name);
        match fs::read_link(&entry) {
            Ok(target) if symlinks < MAX_SYMLINKS => {
                self.resolve(scope, &folder.join(target), symlinks + 1)
            }
            // This is how `readlink` says that something is there, and is no symlink.
            Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(Some(entry)),
            Ok(_) | Err(_) => Ok(None),
        }
    }

    fn resolve_folder(
        &mut self,
        scope: Scope,
        folder: &Path,
        symlinks: u32,
    ) -> Result<Option<PathBuf>, WatchError> {
        let key = (scope, folder.to_owned());
        if let Some(real) = self.resolved.get(&key) {
            return Ok(real.clone());
        }
        let real = self.resolve(scope, folder, symlinks)?;
        self.resolved.insert(key, real.clone());
        Ok(real)
    }

    fn watch(
        &mut self,
        scope: Scope,
        queue: EventQueue,
        path: &Path,
        name: Option<&OsStr>,
    ) -> Result<(), WatchError> {
        let is_new = locked(&self.interests).add(scope, queue, path, name)?;
        if !is_new {
            return Ok(());
        }
        // An old watch on the same path must go first, or removing it would remove the new one.
        self.remove_dropped();
        let outcome = self.ask_the_system(queue, path);
        if outcome.is_err() {
            locked(&self.interests).remove(queue, path);
        }
        outcome
    }

    fn ask_the_system(&mut self, queue: EventQueue, path: &Path) -> Result<(), WatchError> {
        let watchers = self.watchers.as_mut().map_err(|error| error.clone())?;
        if let Some(reason) = platform::why_events_are_unreliable(path) {
            return Err(WatchError::Unreliable(reason));
        }
        if fault::is_injected("watch-limit") {
            return Err(WatchError::Limit);
        }
        let Err(error) = watchers[queue as usize].watch(path, RecursiveMode::NonRecursive) else {
            return Ok(());
        };
        Err(match error.kind {
            notify::ErrorKind::MaxFilesWatch => WatchError::Limit,
            notify::ErrorKind::PathNotFound => WatchError::Moved(path.to_owned()),
            notify::ErrorKind::Io(cause) if platform::is_absent(&cause) => {
                WatchError::Moved(path.to_owned())
            }
            kind => WatchError::Refused {
                path: path.to_owned(),
                cause: notify::Error::new(kind).to_string(),
            },
        })
    }
}
