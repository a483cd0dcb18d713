//! The parts of `stat` that the standard library gives no common name.

use walkdir::Metadata;
use walkdir::os::unix::MetadataExt;

pub fn device_of(metadata: &Metadata) -> u64 {
    metadata.dev()
}

pub fn inode_of(metadata: &Metadata) -> u64 {
    metadata.ino()
}

pub fn link_count(metadata: &Metadata) -> u64 {
    metadata.nlink()
}

pub fn change_second(metadata: &Metadata) -> i64 {
    metadata.ctime()
}

pub fn size_and_times(metadata: &Metadata) -> [u64; 5] {
    [
        metadata.size(),
        metadata.mtime().cast_unsigned(),
        metadata.mtime_nsec().cast_unsigned(),
        metadata.ctime().cast_unsigned(),
        metadata.ctime_nsec().cast_unsigned(),
    ]
}
