//! Maps and replaces the files that this crate keeps in the cache.

use std::path::Path;

use anyhow::{Context, Result};
use memmap2::Mmap;

use whydex_sources::platform::{self, Durability};

pub(super) fn map(path: &Path) -> std::io::Result<Mmap> {
    let (file, _) = platform::open_regular(path)?;
    // SAFETY: whydex appends to these files or replaces them by renaming, so mapped bytes stay.
    unsafe { Mmap::map(&file) }
}

pub(super) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    platform::write_over_mapped(path, bytes, Durability::Synced)
        .with_context(|| format!("cannot write {}", path.display()))
}
