//! The files in which what is known of projects outlives their folders and transcripts.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::data_file::{Stored, read_data_file, write_durably};
use crate::platform;

/// Another process holds the lock for one write. One that is frozen must not stop a query.
const LOCK_ATTEMPTS: u32 = 100;
const LOCK_PAUSE: Duration = Duration::from_millis(10);

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    contents: T,
}

/// A file that every whydex process of a user reads and adds to.
pub struct ProjectFile {
    pub path: PathBuf,
    version: u32,
}

impl ProjectFile {
    /// The paths that slugs stand for.
    pub fn repositories(data_dir: &Path) -> Self {
        Self {
            path: data_dir.join("repositories.json"),
            version: 1,
        }
    }

    /// The rules, which repository each slug was, and what has marked it.
    pub fn privacy(data_dir: &Path) -> Self {
        Self {
            path: data_dir.join("privacy.json"),
            version: 2,
        }
    }

    pub fn read<T: DeserializeOwned>(&self) -> Stored<T> {
        match read_data_file::<Versioned<T>>(&self.path, self.version) {
            Stored::Whole(saved) => Stored::Whole(saved.contents),
            Stored::Missing => Stored::Missing,
            Stored::Untouchable(warning) => Stored::Untouchable(warning),
            Stored::SetAside(warning) => Stored::SetAside(warning),
        }
    }

    /// Changes the file under a lock, so that nothing that another process has added is lost.
    pub fn update<T>(&self, change: impl FnOnce(&mut T)) -> io::Result<()>
    where
        T: Default + Serialize + DeserializeOwned,
    {
        let _lock = self.lock()?;
        let mut contents = match self.read() {
            Stored::Whole(contents) => contents,
            Stored::Missing | Stored::SetAside(_) => T::default(),
            Stored::Untouchable(warning) => return Err(io::Error::other(warning)),
        };
        change(&mut contents);
        let saved = Versioned {
            version: self.version,
            contents,
        };
        write_durably(&self.path, &serde_json::to_vec_pretty(&saved)?)
    }

    fn lock(&self) -> io::Result<File> {
        platform::create_private_dir(self.path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
        let lock = platform::private_file().open(self.path.with_extension("lock"))?;
        for _ in 0..LOCK_ATTEMPTS {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PAUSE),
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
