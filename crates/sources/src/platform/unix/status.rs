//! The parts of `stat` that the standard library gives no common name.

use walkdir::Metadata;
use walkdir::os::unix::MetadataExt;

use crate::platform::FileState;

pub fn state_of(metadata: &Metadata) -> FileState {
    FileState {
        device: metadata.dev(),
        inode: metadata.ino(),
        is_regular_file: metadata.is_file(),
        has_hard_links: metadata.nlink() > 1,
        changed_at: metadata.ctime(),
        size_and_times: [
            metadata.size(),
            metadata.mtime().cast_unsigned(),
            metadata.mtime_nsec().cast_unsigned(),
            metadata.ctime().cast_unsigned(),
            metadata.ctime_nsec().cast_unsigned(),
        ],
    }
}
