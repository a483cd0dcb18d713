//! Files in the data folder. They cannot be rebuilt, so they are versioned, synced and never
//! deleted.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::platform::{self, Durability, is_absent};

pub enum Stored<T> {
    Missing,
    Whole(T),
    /// Unreadable, or of a later release. It must not be written over. Holds the warning.
    Untouchable(String),
    /// It was damaged and has been moved out of the way. Holds the warning.
    SetAside(String),
}

#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    contents: T,
}

/// Reads a JSON file whose `version` is at most `newest`.
pub fn read_data_file<T: DeserializeOwned>(path: &Path, newest: u32) -> Stored<T> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    let bytes = match platform::read_bytes(path, 1 << 30) {
        Ok((bytes, _)) => bytes,
        Err(error) if is_absent(&error) => return Stored::Missing,
        Err(error) => {
            return Stored::Untouchable(format!("cannot read {}: {error}", path.display()));
        }
    };
    let text = whydex_text::decode(&bytes);
    let contents = match serde_json::from_str::<Header>(&text) {
        Ok(header) if header.version > newest => {
            return Stored::Untouchable(format!(
                "{} was written by a newer whydex and is left as it is",
                path.display()
            ));
        }
        header => header.and_then(|_| serde_json::from_str(&text)),
    };
    contents.map_or_else(|error| set_aside(path, &error.to_string()), Stored::Whole)
}

pub fn set_aside<T>(path: &Path, damage: &str) -> Stored<T> {
    let numbered = |number: u32| path.with_added_extension(format!("damaged-{number}"));
    let mut number = 1;
    while numbered(number).exists() {
        number += 1;
    }
    let aside = numbered(number);
    match fs::rename(path, &aside) {
        Ok(()) => Stored::SetAside(format!(
            "{} is damaged ({damage}); it was set aside as {}",
            path.display(),
            aside.display()
        )),
        Err(error) => Stored::Untouchable(format!(
            "{} is damaged ({damage}) and cannot be set aside: {error}",
            path.display()
        )),
    }
}

/// Replaces a file in one step. When this returns, the new bytes survive a power cut.
pub fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    platform::create_private_dir(folder)?;
    platform::write_atomically(path, bytes, Durability::Synced)
}

/// A data file that every whydex process of a user reads and adds to.
pub(crate) struct SharedFile {
    pub path: PathBuf,
    pub version: u32,
    /// How long to wait for another process's lock.
    pub patience: Duration,
}

impl SharedFile {
    /// The contents are `None` if the file is there and cannot be used. Also returns any warning.
    pub fn read<T: Default + DeserializeOwned>(&self) -> (Option<T>, Option<String>) {
        match read_data_file(&self.path, self.version) {
            Stored::Whole(contents) => (Some(contents), None),
            Stored::Missing => (Some(T::default()), None),
            Stored::SetAside(warning) => (Some(T::default()), Some(warning)),
            Stored::Untouchable(warning) => (None, Some(warning)),
        }
    }

    /// Changes the file under a lock, so that nothing that another process has added is lost.
    /// Returns a warning if the old file was damaged and has been set aside.
    pub fn update<T>(&self, change: impl FnOnce(&mut T)) -> io::Result<Option<String>>
    where
        T: Default + Serialize + DeserializeOwned,
    {
        let _lock = self.lock()?;
        let (contents, warning) = self.read();
        let Some(mut contents) = contents else {
            return Err(io::Error::other(warning.unwrap_or_default()));
        };
        change(&mut contents);
        let version = self.version;
        let bytes = serde_json::to_vec_pretty(&Versioned { version, contents })?;
        write_durably(&self.path, &bytes)?;
        Ok(warning)
    }

    fn lock(&self) -> io::Result<File> {
        platform::create_private_dir(self.path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
        let lock = platform::private_file().open(self.path.with_extension("lock"))?;
        let started = Instant::now();
        while started.elapsed() < self.patience {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Err(io::Error::other("another whydex keeps it locked"))
    }

    /// A damaged form of this file that was set aside, and that the user has not yet deleted.
    pub fn damaged_copy(&self) -> Option<PathBuf> {
        let start = format!("{}.damaged-", self.path.file_name()?.display());
        let entries = fs::read_dir(self.path.parent()?).ok()?.flatten();
        entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(&start))
            .map(|entry| entry.path())
            .min()
    }
}
