//! The one way in which whydex replaces a file.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// The file is a cache with checksums, so a power cut may tear it.
    Cache,
    /// The new bytes survive a power cut once the write has returned.
    Synced,
}

/// Replaces a file in one step, so that a reader sees either all of the old bytes or all of the new.
pub fn write_atomically(path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    if durability == Durability::Synced {
        file.as_file().sync_all()?;
    }
    file.persist(path)?;
    if durability == Durability::Synced {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}
