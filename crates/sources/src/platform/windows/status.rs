//! NTFS keeps a time of change as Unix does. Where a file system lacks a value, it counts as zero.

use walkdir::Metadata;
use walkdir::os::windows::MetadataExt;

/// Times count from 1601, in steps of 100 nanoseconds.
const TICKS_IN_A_SECOND: u64 = 10_000_000;
const SECONDS_UNTIL_1970: i64 = 11_644_473_600;

pub fn device_of(metadata: &Metadata) -> u64 {
    metadata.volume_serial_number().map_or(0, u64::from)
}

pub fn inode_of(metadata: &Metadata) -> u64 {
    metadata.file_index().unwrap_or(0)
}

pub fn link_count(metadata: &Metadata) -> u64 {
    metadata.number_of_links().map_or(0, u64::from)
}

pub fn change_second(metadata: &Metadata) -> i64 {
    // FAT has no time of change.
    let changed = metadata.change_time().filter(|&ticks| ticks > 0);
    let ticks = changed.unwrap_or_else(|| metadata.last_write_time());
    (ticks / TICKS_IN_A_SECOND).cast_signed() - SECONDS_UNTIL_1970
}

pub fn size_and_times(metadata: &Metadata) -> [u64; 5] {
    [
        metadata.file_size(),
        metadata.last_write_time(),
        metadata.change_time().unwrap_or(0),
        metadata.creation_time(),
        0,
    ]
}
