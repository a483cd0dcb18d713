//! Finds an agent's transcripts without opening any.
//!
//! Each folder is announced before it is listed, so that the daemon knows when to list it again.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{TranscriptFile, TranscriptFolder};
use crate::discovery::disk::{Aspect, Disk};
use crate::platform::FileState;

#[derive(Clone, Copy)]
pub struct Finder<'a> {
    pub folder: &'a TranscriptFolder,
    pub(super) disk: Disk<'a>,
}

impl<'a> Finder<'a> {
    pub fn unwatched(folder: &'a TranscriptFolder) -> Self {
        let disk = Disk::UNWATCHED;
        Self { folder, disk }
    }

    pub fn folders_in(self, folder: &Path) -> Vec<PathBuf> {
        let entries = self.disk.list(folder).unwrap_or_default().into_iter();
        let folders = entries.filter(|(_, kind)| !kind.is_file());
        folders.map(|(name, _)| folder.join(name)).collect()
    }

    /// The files whose names in lower case are wanted, down to `depth` levels below `start`.
    pub fn files_below(
        self,
        start: &Path,
        depth: usize,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Vec<TranscriptFile> {
        self.disk.rely(Aspect::Bytes, start);
        let mut files = Vec::new();
        for entry in start.read_dir().into_iter().flatten().flatten() {
            let kind = entry.file_type();
            let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
            if kind.as_ref().is_ok_and(|it| it.is_dir()) {
                if depth > 1 {
                    files.extend(self.files_below(&entry.path(), depth - 1, is_wanted));
                }
            } else if is_wanted(&name) {
                files.extend(self.stamped(&entry.path(), kind.is_ok_and(|it| it.is_symlink())));
            }
        }
        files
    }

    pub fn file(self, path: &Path) -> Option<TranscriptFile> {
        self.disk.rely(Aspect::Bytes, path);
        self.stamped(path, false)
    }

    /// A SQLite file. Its stamp covers the write-ahead log, where all that is new may be.
    pub fn database(self, path: &Path) -> Option<TranscriptFile> {
        let mut database = self.file(path)?;
        // An empty log is what a reader leaves behind, and no news.
        let log = self.file(Path::new(&format!("{}-wal", database.path)));
        if let Some(log) = log.filter(|log| log.size > 0) {
            database.stamp ^= log.stamp.rotate_left(1);
            database.size += log.size;
            database.modified = database.modified.max(log.modified);
        }
        Some(database)
    }

    fn stamped(self, path: &Path, is_symlink: bool) -> Option<TranscriptFile> {
        // A symlink is watched before it is followed, since it may lead nowhere yet.
        if is_symlink {
            self.disk.rely(Aspect::Bytes, path);
        }
        let metadata = walkdir::metadata(path).ok().filter(|it| it.is_file())?;
        let state = FileState::of(&metadata);
        // A write through another name fires no event in this folder.
        if state.has_hard_links {
            self.disk.rely(Aspect::Bytes, path);
        }
        let modified = metadata.modified().ok().and_then(|it| it.try_into().ok());
        let modified: Timestamp = modified.unwrap_or_default();
        Some(TranscriptFile {
            path: path.to_str()?.to_owned(),
            folder: self.folder.clone(),
            slug: String::new(),
            stamp: state.digest(0),
            size: metadata.len(),
            modified: Timestamp::from_second(modified.as_second()).ok()?,
        })
    }
}
