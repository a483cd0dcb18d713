//! Locks on files that others still read and write. Every lock is like that here.

use std::fs::File;
use std::io;
use std::path::Path;

pub fn lock_readable(file: &File) -> io::Result<()> {
    file.lock()
}

/// Returns whether the lock was taken.
pub fn try_lock_readable(file: &File) -> bool {
    file.try_lock().is_ok()
}

/// Holds the lock for an instant, if it is free.
pub fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}
