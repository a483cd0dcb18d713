//! Reading files within limits, and making our own folders.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use super::family::files::{create_private_dir, open_without_waiting};
use super::retry::retry_for;

/// Enough for another process to finish replacing the file, and little beside the hook's deadline.
const PATIENCE: Duration = Duration::from_millis(30);

/// Opens a regular file. A FIFO or a device is an error, and never a wait.
pub fn open_regular(path: &Path) -> io::Result<(File, Metadata)> {
    let file = retry_for(PATIENCE, || open_without_waiting(path))?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok((file, metadata))
    } else {
        Err(io::Error::other("not a regular file"))
    }
}

pub fn read_bytes(path: &Path, limit: u64) -> io::Result<(Vec<u8>, Metadata)> {
    let (file, metadata) = open_regular(path)?;
    Ok((read_opened(&file, &metadata, limit)?, metadata))
}

/// A file of more than `limit` bytes is an error.
pub fn read_opened(file: &File, metadata: &Metadata, limit: u64) -> io::Result<Vec<u8>> {
    if metadata.len() > limit {
        return Err(io::Error::other(format!(
            "larger than the limit of {} MB",
            limit >> 20
        )));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Whether an error only says that there is nothing at the path.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}

/// For a folder directly inside one of our own, which must be as private as it is.
pub fn create_private_dir_and_parent(path: &Path) -> io::Result<()> {
    path.ancestors().take(2).try_for_each(create_private_dir)
}
