//! Where an index lives: in the cache folder or, when that cannot be written, in memory.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tantivy::directory::{Directory, RamDirectory};
use tantivy::index::SegmentId;
use tantivy::{IndexMeta, IndexSettings};

use super::directory::{CacheDirectory, read_sealed, write_sealed};
use super::error::IndexError;
use super::lock::WriterLock;
use super::schema::{self, FORMAT};
use whydex_sources::fault;
use whydex_sources::platform::{self, FileState};

const META: &str = "meta.json";
const VERIFIED: &str = "verified.json";

pub(super) enum Store {
    /// Holds the lock and an index folder named for its format, so that two releases never fight.
    Cache(PathBuf),
    Memory(RamDirectory),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// `None` for an index in memory.
    pub path: Option<PathBuf>,
    pub bytes: u64,
    pub updated: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
struct Verified {
    at: i64,
}

fn index_folder(home: &Path) -> PathBuf {
    home.join(format!("index-v{FORMAT}"))
}

fn files_in(folder: &Path) -> impl Iterator<Item = walkdir::DirEntry> + use<> {
    walkdir::WalkDir::new(folder)
        .min_depth(1)
        .max_depth(1)
        .into_iter()
        .flatten()
}

/// Whether the name is that of a segment's file, or of a `meta.json` that was being written.
fn is_part_of_a_commit(name: &Path) -> bool {
    let name = name.to_string_lossy();
    let stem = name.split('.').next().unwrap_or_default();
    SegmentId::from_uuid_string(stem).is_ok() || name.starts_with(".tmp")
}

impl Store {
    pub fn exists(&self) -> bool {
        match self {
            Self::Cache(home) => index_folder(home).join(META).exists(),
            Self::Memory(memory) => memory.exists(Path::new(META)).unwrap_or(false),
        }
    }

    pub fn open(&self) -> Result<tantivy::Index, IndexError> {
        Ok(tantivy::Index::open(self.directory()?)?)
    }

    /// Starts again in new files. Other processes may have the old ones mapped, so none is
    /// truncated.
    pub fn create(&mut self) -> Result<tantivy::Index, IndexError> {
        match self {
            Self::Memory(memory) => *memory = RamDirectory::create(),
            Self::Cache(home) => {
                // This file goes first, or a reader could take a half-deleted index for a damaged
                // one.
                remove(&index_folder(home).join(META));
                for format in 0..=FORMAT {
                    remove(&home.join(format!("index-v{format}")));
                }
                platform::create_private_dir(&index_folder(home))?;
            }
        }
        let settings = IndexSettings {
            docstore_compress_dedicated_thread: false,
            docstore_blocksize: 2048,
            ..IndexSettings::default()
        };
        Ok(tantivy::Index::create(
            self.directory()?,
            schema::schema(),
            settings,
        )?)
    }

    fn directory(&self) -> tantivy::Result<Box<dyn Directory>> {
        Ok(match self {
            Self::Cache(home) => Box::new(CacheDirectory::open(&index_folder(home))?),
            Self::Memory(memory) => Box::new(memory.clone()),
        })
    }

    /// An index in memory has one user, and needs no lock.
    pub fn lock(&self, still_waiting: &dyn Fn()) -> Result<Option<WriterLock>, IndexError> {
        let Self::Cache(home) = self else {
            return Ok(None);
        };
        platform::create_private_dir_and_parent(home)?;
        WriterLock::acquire(&home.join("lock"), still_waiting).map(Some)
    }

    /// Changes when anyone writes to, replaces or removes a file of the index.
    pub fn fingerprint(&self) -> u64 {
        let Self::Cache(home) = self else { return 0 };
        let states = files_in(&index_folder(home)).filter_map(|file| file.metadata().ok());
        states
            .map(|metadata| FileState::of(&metadata).digest(0))
            .fold(0, u64::wrapping_add)
    }

    /// Removes the files of earlier and of unfinished commits. After `kill -9`, a leftover would
    /// block its own retry, and tantivy collects only what the same process wrote.
    pub fn sweep(&self, commit: &IndexMeta) {
        let Self::Cache(home) = self else { return };
        let needed = commit.list_segment_files();
        for file in files_in(&index_folder(home)) {
            let name = Path::new(file.file_name());
            if is_part_of_a_commit(name) && !needed.contains(name) {
                remove(file.path());
            }
        }
    }

    /// When the last scan of everything began, in Unix seconds. Zero if that is not known.
    pub fn verified_at(&self) -> i64 {
        let Self::Cache(home) = self else { return 0 };
        let json = read_sealed(&home.join(VERIFIED)).unwrap_or_default();
        serde_json::from_slice(&json).map_or(0, |verified: Verified| verified.at)
    }

    /// Failing costs only the re-reading of some files next time.
    pub fn set_verified_at(&self, at: i64) {
        if let (Self::Cache(home), Ok(json)) = (self, serde_json::to_vec(&Verified { at })) {
            let _ = write_sealed(&home.join(VERIFIED), &json);
        }
    }

    pub fn usage(&self) -> Usage {
        match self {
            Self::Memory(memory) => Usage {
                bytes: memory.total_mem_usage() as u64,
                ..Usage::default()
            },
            Self::Cache(home) => {
                let folder = index_folder(home);
                let updated = fs::metadata(folder.join(META))
                    .and_then(|metadata| metadata.modified())
                    .ok();
                Usage {
                    bytes: files_in(&folder)
                        .filter_map(|file| file.metadata().ok())
                        .map(|metadata| metadata.len())
                        .sum(),
                    updated: updated.and_then(|time| Timestamp::try_from(time).ok()),
                    path: Some(folder),
                }
            }
        }
    }
}

fn remove(path: &Path) {
    fault::commit_step();
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}
