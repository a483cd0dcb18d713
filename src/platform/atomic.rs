//! The one way in which whydex replaces a file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// The file is a cache with checksums, so a power cut may tear it.
    Cache,
    /// The new bytes survive a power cut once the write has returned.
    Synced,
}

/// Replaces a file in one step, so that a reader sees either all of the old bytes or all of the
/// new.
pub fn write_atomically(path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
    let mut staged = StagedFile::beside(path, None)?;
    staged.file().write_all(bytes)?;
    staged.sync(durability)?;
    staged.replace(durability)
}

/// The steps of [`write_atomically`], for a caller that has something to do between them.
/// The staged file is its owner's alone, and is removed if it never takes its place.
pub struct StagedFile {
    file: NamedTempFile,
    path: PathBuf,
}

impl StagedFile {
    /// With a fixed `name`, what a killed process left behind can be found again.
    pub fn beside(path: &Path, name: Option<&str>) -> io::Result<Self> {
        let folder = folder_of(path)?;
        let mut builder = tempfile::Builder::new();
        if let Some(name) = name {
            let _ = fs::remove_file(folder.join(name));
            builder.prefix(name).rand_bytes(0);
        }
        Ok(Self {
            file: builder.tempfile_in(folder)?,
            path: path.to_owned(),
        })
    }

    pub fn file(&mut self) -> &mut File {
        self.file.as_file_mut()
    }

    pub fn sync(&self, durability: Durability) -> io::Result<()> {
        match durability {
            Durability::Cache => Ok(()),
            Durability::Synced => self.file.as_file().sync_all(),
        }
    }

    pub fn replace(self, durability: Durability) -> io::Result<()> {
        self.file.persist(&self.path)?;
        match durability {
            Durability::Cache => Ok(()),
            Durability::Synced => sync_folder_of(&self.path),
        }
    }

    /// Fails if something has appeared at the path.
    pub fn create(self) -> io::Result<()> {
        self.file.persist_noclobber(&self.path)?;
        sync_folder_of(&self.path)
    }
}

/// Makes the creation, renaming or removal of `path` survive a power cut.
pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    File::open(folder_of(path)?)?.sync_all()
}

fn folder_of(path: &Path) -> io::Result<&Path> {
    Ok(path.parent().ok_or(io::ErrorKind::InvalidInput)?)
}
