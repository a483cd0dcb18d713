//! Tells whether two names, or one name at two times, stand for the same file or folder.

use std::io;
use std::path::Path;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use walkdir::Metadata;

use super::family::status::state_of;

/// What `stat` says of a file. An edit that keeps size and mtime still moves the time of change.
pub struct FileState {
    pub(super) device: u64,
    /// On Windows, the file's index in its volume.
    pub inode: u64,
    pub is_regular_file: bool,
    pub has_hard_links: bool,
    /// In seconds since 1970.
    pub changed_at: i64,
    pub(super) size_and_times: [u64; 5],
}

impl FileState {
    pub fn of(metadata: &Metadata) -> Self {
        state_of(metadata)
    }

    pub fn size(&self) -> u64 {
        self.size_and_times[0]
    }

    pub fn digest(&self, seed: u64) -> u64 {
        let mut fields = [self.inode; 6];
        fields[1..].copy_from_slice(&self.size_and_times);
        xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::bytes_of(&fields), seed)
    }
}

/// The same for all the names that a file has now.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub fn of(metadata: &Metadata) -> Self {
        let FileState { device, inode, .. } = state_of(metadata);
        Self { device, inode }
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        Ok(Self::of(&walkdir::metadata(path)?))
    }
}

/// Tells a folder from a later one at the same path. Device numbers may change at a restart, and an
/// inode is often used again at once, so this holds the time of creation in place of the device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FolderId {
    inode: u64,
    /// In nanoseconds since 1970, where the file system keeps it.
    created: Option<u64>,
}

impl FolderId {
    /// Without a time of creation, a new folder may well have the id of a deleted one.
    pub fn is_unique(&self) -> bool {
        self.created.is_some()
    }

    /// It stays the same when the file is renamed.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let mut id = Self::of(&walkdir::metadata(path)?);
        // Windows gives a file the time of creation of the one whose name it takes.
        id.created.take_if(|_| cfg!(windows));
        Ok(id)
    }

    pub fn of(metadata: &Metadata) -> Self {
        let created = || metadata.created().ok()?.duration_since(UNIX_EPOCH).ok();
        Self {
            inode: state_of(metadata).inode,
            created: created().and_then(|since| since.as_nanos().try_into().ok()),
        }
    }
}
