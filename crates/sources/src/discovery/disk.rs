//! The disk as discovery sees it.
//!
//! Each look is announced to an [`DiskObserver`] before it is taken. So the daemon watches exactly what
//! the answer depends on, watches it before it is read, and needs no list of its own.

use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use crate::platform;

/// `.claude.json` can grow very large.
const MAX_SETTINGS_BYTES: u64 = 256 << 20;

/// The work to do again when something that it relied on changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Layout,
    /// The layout too, but for a busy file such as `.claude.json`, which can wait for the next query.
    Clues,
    Place(u64),
    /// The listing of a folder of transcripts, which can wait too.
    Transcripts(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// What the path leads to, if anything.
    Path,
    /// The names in a folder.
    Names,
    /// A file's bytes, or those of the files in a folder.
    Bytes,
    /// The names and bytes of the files in a folder, given by its real path.
    Files,
}

pub trait DiskObserver: Sync {
    fn rely(&self, scope: Scope, aspect: Aspect, path: &Path);
}

#[derive(Clone, Copy)]
pub struct Disk<'a> {
    observer: Option<&'a dyn DiskObserver>,
    scope: Scope,
}

impl<'a> Disk<'a> {
    pub const UNWATCHED: Self = Self {
        observer: None,
        scope: Scope::Layout,
    };

    pub fn watched_by(observer: &'a dyn DiskObserver) -> Self {
        Self {
            observer: Some(observer),
            scope: Scope::Layout,
        }
    }

    pub fn is_watched(self) -> bool {
        self.observer.is_some()
    }

    pub fn within(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    pub fn rely(self, aspect: Aspect, path: &Path) {
        if let Some(observer) = self.observer {
            observer.rely(self.scope, aspect, path);
        }
    }

    /// What is at `path` itself, which may be a symlink.
    pub fn entry(self, path: &Path) -> Option<FileType> {
        self.rely(Aspect::Path, path);
        fs::symlink_metadata(path)
            .ok()
            .map(|metadata| metadata.file_type())
    }

    /// Of what `path` leads to.
    pub fn metadata(self, path: &Path) -> io::Result<walkdir::Metadata> {
        self.rely(Aspect::Path, path);
        walkdir::metadata(path)
    }

    pub fn exists(self, path: &Path) -> bool {
        self.entry(path).is_some()
    }

    pub fn is_dir(self, path: &Path) -> bool {
        self.rely(Aspect::Path, path);
        path.is_dir()
    }

    pub fn real(self, path: &Path) -> io::Result<PathBuf> {
        self.rely(Aspect::Path, path);
        platform::real_path(path)
    }

    /// Sorted by name.
    pub fn list(self, folder: &Path) -> io::Result<Vec<(String, FileType)>> {
        self.rely(Aspect::Names, folder);
        let named = |entry: fs::DirEntry| {
            Some((
                entry.file_name().into_string().ok()?,
                entry.file_type().ok()?,
            ))
        };
        let mut entries: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(named).collect();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    pub fn read(self, path: &Path) -> io::Result<String> {
        self.read_at_most(path, MAX_SETTINGS_BYTES)
    }

    /// A file of more than `limit` bytes is an error.
    pub fn read_at_most(self, path: &Path, limit: u64) -> io::Result<String> {
        self.rely(Aspect::Bytes, path);
        let (bytes, _) = platform::read_bytes(path, limit)?;
        Ok(whydex_text::decode(&bytes).into_owned())
    }
}
