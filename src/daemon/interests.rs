//! Which work depends on which paths, and so what an event makes stale. No I/O.
//!
//! An interest fires once. The work that it makes stale registers it again if it still applies, so
//! interests never pile up, and a busy file costs one event for each query and not for each write.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::engine::Changes;
use crate::sources::Scope;

/// Project folders hold transcripts that grow all the time. Only names are watched there, and a
/// mask belongs to a watcher, so there are two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Queue {
    Names,
    Contents,
}

impl Queue {
    pub const BOTH: [Self; 2] = [Self::Names, Self::Contents];
}

/// All paths are real ones.
#[derive(Default)]
pub(super) struct Interests {
    watched: [BTreeMap<PathBuf, Watch>; 2],
    to_unwatch: Vec<(Queue, PathBuf)>,
    changes: Changes,
    /// Whether some of the changes should be applied before anyone asks.
    pub is_urgent: bool,
}

#[derive(Default)]
struct Watch {
    /// Depend on anything that the watch reports.
    on_all: Vec<Scope>,
    on_name: HashMap<Box<std::ffi::OsStr>, Vec<Scope>>,
}

impl Interests {
    /// Returns whether `path` has yet to be watched.
    pub fn add(
        &mut self,
        scope: Scope,
        queue: Queue,
        path: &Path,
        name: Option<&std::ffi::OsStr>,
    ) -> bool {
        let watched = &mut self.watched[queue as usize];
        let is_new = !watched.contains_key(path);
        let watch = watched.entry(path.to_owned()).or_default();
        let scopes = name.map_or(&mut watch.on_all, |name| {
            watch.on_name.entry(name.into()).or_default()
        });
        if !scopes.contains(&scope) {
            scopes.push(scope);
        }
        is_new
    }

    pub fn watch_failed(&mut self, queue: Queue, path: &Path) {
        self.watched[queue as usize].remove(path);
    }

    /// `replaced` is whether the name may now lead somewhere else, as opposed to a write.
    pub fn on_event(&mut self, queue: Queue, path: &Path, replaced: bool) {
        let mut stale = Vec::new();
        if let (Some(folder), Some(name)) = (path.parent(), path.file_name())
            && let Some(watch) = self.watched[queue as usize].get_mut(folder)
        {
            stale.append(&mut watch.on_all);
            stale.extend(watch.on_name.remove(name).unwrap_or_default());
        }
        // A watch stays with its inode, so none at or below the path can be trusted to mean that path.
        for queue in Queue::BOTH
            .into_iter()
            .filter(|&other| replaced || other == queue)
        {
            let watched = &mut self.watched[queue as usize];
            let from_path = watched.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
            let below: Vec<PathBuf> = from_path
                .map(|(below, _)| below)
                .take_while(|below| below.starts_with(path))
                .cloned()
                .collect();
            for (path, watch) in below
                .into_iter()
                .filter_map(|below| watched.remove_entry(&below))
            {
                stale.extend(
                    watch
                        .on_all
                        .into_iter()
                        .chain(watch.on_name.into_values().flatten()),
                );
                self.to_unwatch.push((queue, path));
            }
        }
        stale.into_iter().for_each(|scope| self.make_stale(scope));
    }

    pub fn make_stale(&mut self, scope: Scope) {
        self.is_urgent |= scope != Scope::Clues;
        match scope {
            Scope::Layout | Scope::Clues => self.changes.layout = true,
            Scope::Place(place) => drop(self.changes.places.insert(place)),
        }
    }

    /// For when events were lost: any watch may be on a folder that has since moved.
    pub fn forget_all(&mut self) {
        for queue in Queue::BOTH {
            self.to_unwatch.extend(
                std::mem::take(&mut self.watched[queue as usize])
                    .into_keys()
                    .map(|path| (queue, path)),
            );
        }
        self.changes.everything = true;
    }

    pub fn take_changes(&mut self) -> Changes {
        self.is_urgent = false;
        std::mem::take(&mut self.changes)
    }

    pub fn take_unwatched(&mut self) -> Vec<(Queue, PathBuf)> {
        std::mem::take(&mut self.to_unwatch)
    }

    pub fn watch_count(&self) -> usize {
        self.watched.iter().map(BTreeMap::len).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn watching_a_project() -> Interests {
        let mut interests = Interests::default();
        interests.add(
            Scope::Layout,
            Queue::Names,
            Path::new("/p"),
            Some("a".as_ref()),
        );
        interests.add(
            Scope::Place(1),
            Queue::Contents,
            Path::new("/p/a/memory"),
            None,
        );
        interests.add(
            Scope::Place(2),
            Queue::Contents,
            Path::new("/p/a-b/memory"),
            None,
        );
        interests
    }

    #[test]
    fn a_write_makes_only_its_own_place_stale() {
        let mut interests = watching_a_project();
        interests.on_event(Queue::Contents, Path::new("/p/a/memory/x.md"), false);
        interests.on_event(Queue::Names, Path::new("/p/unrelated"), true);
        let changes = interests.take_changes();
        assert_eq!(
            (changes.layout, Vec::from_iter(changes.places)),
            (false, vec![1])
        );
        assert_eq!(interests.watch_count(), 3);
    }

    #[test]
    fn a_renamed_folder_takes_the_watches_below_it_in_both_queues() {
        let mut interests = watching_a_project();
        interests.on_event(Queue::Names, Path::new("/p/a"), true);
        let changes = interests.take_changes();
        assert_eq!(
            (changes.layout, Vec::from_iter(changes.places)),
            (true, vec![1])
        );
        assert_eq!(
            interests.take_unwatched(),
            [(Queue::Contents, "/p/a/memory".into())]
        );
        assert!(interests.add(
            Scope::Place(1),
            Queue::Contents,
            Path::new("/p/a/memory"),
            None
        ));
    }
}
