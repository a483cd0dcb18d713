//! Maps the files that this module keeps in the cache.

use std::path::Path;

use memmap2::Mmap;

use whydex_sources::platform;

pub(super) fn map(path: &Path) -> std::io::Result<Mmap> {
    let (file, _) = platform::open_regular(path)?;
    // SAFETY: whydex appends to these files or replaces them by renaming, so mapped bytes stay.
    unsafe { Mmap::map(&file) }
}
