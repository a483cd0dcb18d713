//! Which work depends on which paths, and so what an event makes stale. No I/O.
//!
//! An interest says that some work, such as listing a memory folder, depends on a path. It fires
//! once. The work that it makes stale registers it again if it still applies, so interests never
//! pile up, and a busy file costs one event for each query and not for each write.
//!
//! A watch stays with its inode, wherever that is moved. So it stands for its path only while every
//! folder above it is watched too, and the watched paths always form one tree from the root.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use whydex_core::engine::Changes;
use whydex_sources::Scope;

/// Project folders hold transcripts that grow all the time, so only names are watched there. One
/// watcher reports the same kinds of event for all its paths, so there are two watchers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EventQueue {
    Names,
    Contents,
}

impl EventQueue {
    pub const BOTH: [Self; 2] = [Self::Names, Self::Contents];
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PathChange {
    Written,
    /// The name may now lead somewhere else, or nowhere.
    Replaced,
}

/// Why a watch does not hold.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum WatchError {
    #[error("{} changed while a watch was being set", .0.display())]
    Moved(PathBuf),
    #[error("the system's limit on file watches is reached")]
    Limit,
    #[error("{0}")]
    Unreliable(String),
    #[error("file events are not available: {0}")]
    Unavailable(String),
    #[error("{} cannot be watched: {cause}", path.display())]
    Refused { path: PathBuf, cause: String },
}

/// All paths are real ones.
#[derive(Default)]
pub(super) struct Interests {
    /// By [`EventQueue`].
    watched: [BTreeMap<PathBuf, Dependants>; 2],
    to_unwatch: Vec<(EventQueue, PathBuf)>,
    changes: Changes,
    is_urgent: bool,
    /// The work that no event would make stale, and that each refresh therefore does again.
    unwatched: HashMap<Scope, WatchError>,
}

#[derive(Default)]
struct Dependants {
    /// These depend on anything that the watch reports.
    on_all: HashSet<Scope>,
    on_name: HashMap<Box<OsStr>, HashSet<Scope>>,
}

impl Interests {
    /// Returns whether the path is new in this queue, so that the caller must set a watch on it.
    pub fn add(
        &mut self,
        scope: Scope,
        queue: EventQueue,
        path: &Path,
        name: Option<&OsStr>,
    ) -> Result<bool, WatchError> {
        let is_new = !self.watched[queue as usize].contains_key(path);
        if is_new && !self.is_parent_watched(path) {
            return Err(WatchError::Moved(path.to_owned()));
        }
        let dependants = self.watched[queue as usize]
            .entry(path.to_owned())
            .or_default();
        let scopes = match name {
            Some(name) => dependants.on_name.entry(name.into()).or_default(),
            None => &mut dependants.on_all,
        };
        scopes.insert(scope);
        Ok(is_new)
    }

    pub fn is_parent_watched(&self, path: &Path) -> bool {
        path.parent()
            .is_none_or(|parent| self.watched.iter().any(|paths| paths.contains_key(parent)))
    }

    /// Takes back an `add` whose watch could not be set.
    pub fn remove(&mut self, queue: EventQueue, path: &Path) {
        self.watched[queue as usize].remove(path);
    }

    pub fn scan_until_watched(&mut self, scope: Scope, because: WatchError) {
        self.unwatched.entry(scope).or_insert(because);
    }

    pub fn is_unwatched(&self, scope: Scope) -> bool {
        self.unwatched.contains_key(&scope)
    }

    pub fn watch_errors(&self) -> impl Iterator<Item = &WatchError> {
        self.unwatched.values()
    }

    pub fn on_event(&mut self, queue: EventQueue, path: &Path, change: PathChange) {
        let mut stale = Vec::new();
        if let (Some(folder), Some(name)) = (path.parent(), path.file_name())
            && let Some(dependants) = self.watched[queue as usize].get_mut(folder)
        {
            stale.extend(dependants.on_all.drain());
            stale.extend(dependants.on_name.remove(name).unwrap_or_default());
        }
        for scope in stale {
            self.make_stale(scope);
        }
        for affected in EventQueue::BOTH {
            if affected == queue || change == PathChange::Replaced {
                self.drop_watches_from(affected, path);
            }
        }
    }

    /// Drops the watches at and below `top`, and makes stale whatever depended on them.
    fn drop_watches_from(&mut self, queue: EventQueue, top: &Path) {
        let paths: Vec<PathBuf> = self.watched[queue as usize]
            .range::<Path, _>((Bound::Included(top), Bound::Unbounded))
            .map(|(path, _)| path)
            .take_while(|path| path.starts_with(top))
            .cloned()
            .collect();
        for path in paths {
            let dependants = self.watched[queue as usize].remove(&path);
            let Dependants { on_all, on_name } = dependants.unwrap_or_default();
            for scope in on_name.into_values().flatten().chain(on_all) {
                self.make_stale(scope);
            }
            self.to_unwatch.push((queue, path));
        }
    }

    fn make_stale(&mut self, scope: Scope) {
        self.is_urgent |= !matches!(scope, Scope::Clues | Scope::Transcripts(_));
        match scope {
            Scope::Layout | Scope::Clues => self.changes.layout = true,
            Scope::Place(place) => {
                self.changes.places.insert(place);
            }
            Scope::Transcripts(folder) => {
                self.changes.transcripts.insert(folder);
            }
        }
    }

    /// For when events were lost: any watch may be on a folder that has since moved.
    pub fn forget_all(&mut self) {
        for queue in EventQueue::BOTH {
            for path in std::mem::take(&mut self.watched[queue as usize]).into_keys() {
                self.to_unwatch.push((queue, path));
            }
        }
        self.changes.everything = true;
    }

    /// Whether some of the changes should be applied before anyone asks.
    pub fn is_urgent(&self) -> bool {
        self.is_urgent
    }

    /// What had events, and what has no watch. Doing that work tries its watches again.
    pub fn take_changes(&mut self) -> Changes {
        for scope in std::mem::take(&mut self.unwatched).into_keys() {
            self.make_stale(scope);
        }
        self.is_urgent = false;
        std::mem::take(&mut self.changes)
    }

    pub fn take_dropped_watches(&mut self) -> Vec<(EventQueue, PathBuf)> {
        std::mem::take(&mut self.to_unwatch)
    }

    pub fn watch_count(&self) -> usize {
        self.watched.iter().map(BTreeMap::len).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_projects() -> Interests {
        let mut interests = Interests::default();
        let names = [
            ("/", "p"),
            ("/p", "a"),
            ("/p", "a-b"),
            ("/p/a", "memory"),
            ("/p/a-b", "memory"),
        ];
        for (folder, name) in names {
            let name = Some(OsStr::new(name));
            interests
                .add(Scope::Layout, EventQueue::Names, Path::new(folder), name)
                .unwrap();
        }
        watch_place(&mut interests, 1, "/p/a/memory").unwrap();
        watch_place(&mut interests, 2, "/p/a-b/memory").unwrap();
        interests
    }

    fn watch_place(interests: &mut Interests, id: u64, path: &str) -> Result<bool, WatchError> {
        interests.add(
            Scope::Place(id),
            EventQueue::Contents,
            Path::new(path),
            None,
        )
    }

    #[test]
    fn a_write_makes_only_its_own_place_stale() {
        let mut interests = two_projects();
        let note = Path::new("/p/a/memory/x.md");
        interests.on_event(EventQueue::Contents, note, PathChange::Written);
        interests.on_event(
            EventQueue::Names,
            Path::new("/p/unrelated"),
            PathChange::Replaced,
        );
        let changes = interests.take_changes();
        assert!(!changes.layout);
        assert_eq!(Vec::from_iter(changes.places), [1]);
        assert_eq!(interests.watch_count(), 6);
    }

    #[test]
    fn a_renamed_folder_takes_the_watches_below_it_in_both_queues() {
        let mut interests = two_projects();
        interests.on_event(EventQueue::Names, Path::new("/p/a"), PathChange::Replaced);
        let changes = interests.take_changes();
        assert!(changes.layout);
        assert_eq!(Vec::from_iter(changes.places), [1]);
        assert_eq!(
            interests.take_dropped_watches(),
            [
                (EventQueue::Names, "/p/a".into()),
                (EventQueue::Contents, "/p/a/memory".into())
            ]
        );
    }

    #[test]
    fn no_watch_is_accepted_below_a_folder_that_has_none() {
        let mut interests = two_projects();
        interests.on_event(EventQueue::Names, Path::new("/p/a"), PathChange::Replaced);
        assert_eq!(
            watch_place(&mut interests, 1, "/p/a/memory"),
            Err(WatchError::Moved("/p/a/memory".into()))
        );
    }

    #[test]
    fn a_place_without_a_watch_is_stale_at_the_next_refresh_but_wakes_nobody() {
        let mut interests = two_projects();
        interests.scan_until_watched(Scope::Place(2), WatchError::Limit);
        assert!(!interests.is_urgent());
        assert_eq!(Vec::from_iter(interests.take_changes().places), [2]);
        assert!(interests.take_changes().places.is_empty());
    }
}
