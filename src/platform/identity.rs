//! Tells whether two names, or one name at two times, stand for the same file or folder.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

/// The same for all the names that a file has now.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
        }
    }
}

/// Tells a folder from a later one at the same path. Device numbers may change at a restart, and an
/// inode is often used again at once, so this holds the time of creation in place of the device.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FolderId {
    inode: u64,
    /// In nanoseconds since 1970, where the file system keeps it.
    created: Option<u64>,
}

impl FolderId {
    pub fn of(metadata: &Metadata) -> Self {
        let created = || metadata.created().ok()?.duration_since(UNIX_EPOCH).ok();
        Self {
            inode: metadata.ino(),
            created: created().and_then(|since| since.as_nanos().try_into().ok()),
        }
    }
}
