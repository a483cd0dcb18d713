//! NTFS keeps a time of change as Unix does. Where a file system lacks a value, it counts as zero.

use walkdir::Metadata;
use walkdir::os::windows::MetadataExt;

use crate::platform::FileState;

/// Times count from 1601, in steps of 100 nanoseconds.
const TICKS_IN_A_SECOND: u64 = 10_000_000;
const SECONDS_UNTIL_1970: i64 = 11_644_473_600;

pub fn state_of(metadata: &Metadata) -> FileState {
    // FAT has no time of change.
    let changed = metadata.change_time().filter(|&ticks| ticks > 0);
    let ticks = changed.unwrap_or_else(|| metadata.last_write_time());
    FileState {
        device: metadata.volume_serial_number().map_or(0, u64::from),
        inode: metadata.file_index().unwrap_or(0),
        is_regular_file: metadata.is_file(),
        has_hard_links: metadata.number_of_links().map_or(0, u64::from) > 1,
        changed_at: (ticks / TICKS_IN_A_SECOND).cast_signed() - SECONDS_UNTIL_1970,
        size_and_times: [
            metadata.file_size(),
            metadata.last_write_time(),
            metadata.change_time().unwrap_or(0),
            metadata.creation_time(),
            0,
        ],
    }
}
