//! Sets the watches that a look at the disk needs, before the look is taken.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};

use super::interests::{Added, Interests, Queue, WatchError};
use whydex_sources::fault;
use whydex_sources::platform;
use whydex_sources::{Aspect, Scope};

/// Linux gives up on a path after following this many.
const MAX_SYMLINKS: u32 = 40;

pub(super) struct Watches {
    /// By [`Queue`].
    watchers: Result<[RecommendedWatcher; 2], WatchError>,
    /// Where each folder's path led, for those that a scope has relied on during this refresh.
    resolved: HashMap<(Scope, PathBuf), Option<PathBuf>>,
}

/// The work that is about to look, and where its interests are kept.
#[derive(Clone, Copy)]
pub(super) struct Dependant<'a> {
    pub scope: Scope,
    /// Never held while a watch is set, since that waits for the threads that report events.
    pub interests: &'a Mutex<Interests>,
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Watches {
    pub fn new(watchers: Result<[RecommendedWatcher; 2], WatchError>) -> Self {
        Self {
            watchers,
            resolved: HashMap::default(),
        }
    }

    pub fn forget_resolved_paths(&mut self) {
        self.resolved = HashMap::default();
    }

    /// On success, any later change to this aspect of `path` makes the dependant stale.
    pub fn cover(
        &mut self,
        dependant: Dependant<'_>,
        aspect: Aspect,
        path: &Path,
    ) -> Result<(), WatchError> {
        // The path of a folder of files is real already, and its parent is nearly always watched.
        if aspect == Aspect::Files && locked(dependant.interests).is_parent_watched(path) {
            return self.watch(dependant, Queue::Contents, path, None);
        }
        let Some(real) = self.resolve(dependant, path, 0)? else {
            return Ok(());
        };
        match aspect {
            Aspect::Path => Ok(()),
            Aspect::Names => self.watch(dependant, Queue::Names, &real, None),
            Aspect::Bytes | Aspect::Files => self.watch(dependant, Queue::Contents, &real, None),
        }
    }

    pub fn remove_dropped(&mut self, interests: &Mutex<Interests>) {
        let dropped = locked(interests).take_dropped_watches();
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
        dependant: Dependant<'_>,
        path: &Path,
        symlinks: u32,
    ) -> Result<Option<PathBuf>, WatchError> {
        let (Some(parent), Some(last)) = (path.parent(), path.components().next_back()) else {
            return Ok(Some(path.to_owned()));
        };
        let Some(folder) = self.resolve_folder(dependant, parent, symlinks)? else {
            return Ok(None);
        };
        let Component::Normal(name) = last else {
            return Ok(Some(folder.parent().unwrap_or(&folder).to_owned()));
        };
        self.watch(dependant, Queue::Names, &folder, Some(name))?;
        let entry = folder.join(name);
        match fs::read_link(&entry) {
            Ok(target) if symlinks < MAX_SYMLINKS => {
                self.resolve(dependant, &folder.join(target), symlinks + 1)
            }
            // This is how `readlink` says that something is there, and is no symlink.
            Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(Some(entry)),
            Ok(_) | Err(_) => Ok(None),
        }
    }

    fn resolve_folder(
        &mut self,
        dependant: Dependant<'_>,
        folder: &Path,
        symlinks: u32,
    ) -> Result<Option<PathBuf>, WatchError> {
        let key = (dependant.scope, folder.to_owned());
        if let Some(real) = self.resolved.get(&key) {
            return Ok(real.clone());
        }
        let real = self.resolve(dependant, folder, symlinks)?;
        self.resolved.insert(key, real.clone());
        Ok(real)
    }

    fn watch(
        &mut self,
        dependant: Dependant<'_>,
        queue: Queue,
        path: &Path,
        name: Option<&OsStr>,
    ) -> Result<(), WatchError> {
        let added = locked(dependant.interests).add(dependant.scope, queue, path, name)?;
        if added == Added::AlreadyWatched {
            return Ok(());
        }
        // An old watch on the same path must go first, or removing it would remove the new one.
        self.remove_dropped(dependant.interests);
        let outcome = self.ask_the_system(queue, path);
        if outcome.is_err() {
            locked(dependant.interests).remove(queue, path);
        }
        outcome
    }

    fn ask_the_system(&mut self, queue: Queue, path: &Path) -> Result<(), WatchError> {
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
