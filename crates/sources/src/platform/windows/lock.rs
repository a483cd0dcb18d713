//! Locks on files that others still read and write.
//!
//! A lock here bars all other handles from the bytes that it covers, and `File::lock` covers them
//! all. So these lock one byte far beyond the end of the file.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows_sys::Win32::Storage::FileSystem::{
    LOCK_FILE_FLAGS, LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

use super::call::checked;

const LOCKED_BYTE: u32 = 1 << 30;

pub fn lock_readable(file: &File) -> io::Result<()> {
    lock(file, LOCKFILE_EXCLUSIVE_LOCK)
}

pub fn try_lock_readable(file: &File) -> bool {
    lock(file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY).is_ok()
}

pub fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| lock(&file, LOCKFILE_FAIL_IMMEDIATELY).is_err())
}

fn lock(file: &File, flags: LOCK_FILE_FLAGS) -> io::Result<()> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.Offset = LOCKED_BYTE;
    // SAFETY: The handle is open and synchronous, so the call is done with `place` when it returns.
    checked(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut place) })
}
