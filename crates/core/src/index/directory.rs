//! tantivy's files as a cache: private, never synced, and checked whenever they are opened.
//!
//! A power cut can tear a file that was not synced. Checksums then fail and the index is rebuilt,
//! which costs less than the sixteen syncs that each commit would take.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    AntiCallToken, Directory, DirectoryLock, FileHandle, Lock, MmapDirectory, TerminatingWrite,
    WatchCallback, WatchHandle, WritePtr,
};

use super::schema::FORMAT;
use whydex_sources::fault;
use whydex_sources::platform::{Durability, write_atomically};

/// tantivy's list of the files that it wrote, which it saves anew for each file. `Store::sweep`
/// looks in the folder instead, so the list is not kept.
const MANAGED_LIST: &str = ".managed.json";

#[derive(Clone, Debug)]
pub(super) struct CacheDirectory {
    folder: PathBuf,
    mapped: MmapDirectory,
}

impl CacheDirectory {
    pub fn open(folder: &Path) -> tantivy::Result<Self> {
        Ok(Self {
            folder: folder.to_owned(),
            mapped: MmapDirectory::open(folder)?,
        })
    }
}

/// Writes a JSON object in one step, with a checksum of the rest as its first key.
pub(super) fn write_sealed(path: &Path, json: &[u8]) -> io::Result<()> {
    let rest = json.strip_prefix(b"{").ok_or(io::ErrorKind::InvalidInput)?;
    write_atomically(
        path,
        &[seal(rest).as_bytes(), rest].concat(),
        Durability::Cache,
    )
}

pub(super) fn read_sealed(path: &Path) -> io::Result<Vec<u8>> {
    let (json, _) = whydex_sources::platform::read_bytes(path, 64 << 20)?;
    match json.split_at_checked(seal(&[]).len()) {
        Some((found, rest)) if found == seal(rest).as_bytes() => Ok(json),
        _ => Err(io::Error::other("its checksum is wrong")),
    }
}

fn seal(bytes: &[u8]) -> String {
    format!(
        r#"{{"seal":"{:016x}","#,
        xxhash_rust::xxh3::xxh3_64_with_seed(bytes, FORMAT)
    )
}

impl Directory for CacheDirectory {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        self.mapped.get_file_handle(path)
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        fault::commit_step();
        self.mapped.delete(path)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.mapped.exists(path)
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        fault::commit_step();
        let file = whydex_sources::platform::private_file()
            .create_new(true)
            .open(self.folder.join(path));
        let file = file.map_err(|error| OpenWriteError::wrap_io_error(error, path.to_owned()))?;
        Ok(BufWriter::new(Box::new(Unsynced(
            BufWriter::with_capacity(1 << 16, file),
        ))))
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        if path == Path::new(MANAGED_LIST) {
            return Err(OpenReadError::FileDoesNotExist(path.to_owned()));
        }
        read_sealed(&self.folder.join(path))
            .map_err(|error| OpenReadError::wrap_io_error(error, path.to_owned()))
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        if path == Path::new(MANAGED_LIST) {
            return Ok(());
        }
        fault::commit_step();
        write_sealed(&self.folder.join(path), data)
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    /// Writers hold our own lock, which a rebuild does not remove. Readers need none.
    fn acquire_lock(&self, _: &Lock) -> Result<DirectoryLock, LockError> {
        Ok(Box::new(()).into())
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}

struct Unsynced(BufWriter<File>);

impl Write for Unsynced {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl TerminatingWrite for Unsynced {
    fn terminate_ref(&mut self, _: AntiCallToken) -> io::Result<()> {
        self.flush()
    }
}
