//! Answers that are worked out once in a discovery. Projects share most of their parent folders.

use std::borrow::Borrow;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::disk::Disk;
use crate::platform::IGNORES_CASE;

pub(crate) struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// No lock is held while `work` runs, so it may ask for other keys.
    pub fn get<Q>(&self, key: &Q, work: impl FnOnce() -> V) -> V
    where
        K: Borrow<Q>,
        Q: ToOwned<Owned = K> + Eq + Hash + ?Sized,
    {
        if let Some(value) = self.answers().get(key) {
            return value.clone();
        }
        let value = work();
        self.answers().insert(key.to_owned(), value.clone());
        value
    }

    fn answers(&self) -> MutexGuard<'_, HashMap<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A memo by path. The key is the path's bytes, which hash much faster than its components.
pub(crate) type PathMemo<V> = Memo<std::ffi::OsString, V>;

/// The real paths of folders, at one system call for each folder and not one for each component.
#[derive(Default)]
pub(crate) struct RealFolders(PathMemo<Option<PathBuf>>);

impl RealFolders {
    /// `None` unless `path` leads to a folder.
    pub fn of(&self, path: &Path, disk: Disk<'_>) -> Option<PathBuf> {
        let ask_the_system = || disk.real(path).ok().filter(|real| real.is_dir());
        self.0.get(path.as_os_str(), || {
            let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
                return ask_the_system();
            };
            let real_parent = self.of(parent, disk)?;
            let kind = disk.entry(path)?;
            // Where letter case is ignored, only the system knows the one that is stored.
            if kind.is_symlink() || IGNORES_CASE {
                ask_the_system()
            } else {
                kind.is_dir().then(|| real_parent.join(name))
            }
        })
    }

    /// Whether `path` is a folder, with no symlink on the way to it.
    pub fn is_real(&self, path: &Path, disk: Disk<'_>) -> bool {
        path.is_absolute() && self.of(path, disk).is_some_and(|real| real == path)
    }
}
