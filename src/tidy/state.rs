//! What is at a path, and how to put something else there in one step.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, CONTROLS};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::platform::read_bytes;
use crate::sources::MAX_NOTE_BYTES;
use crate::{fault, platform};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(super) enum State {
    Absent,
    Folder,
    Symlink {
        target: PathBuf,
    },
    File {
        #[serde(
            serialize_with = "percent_encoded",
            deserialize_with = "percent_decoded"
        )]
        bytes: Vec<u8>,
        mode: u32,
        /// A note with no `modified` is dated by this. `None` for the time of writing.
        mtime: Option<Timestamp>,
    },
}

impl State {
    /// A symlink is not followed.
    pub fn at(path: &Path) -> Result<Self> {
        let read = || -> io::Result<Self> {
            Ok(match fs::symlink_metadata(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Self::Absent,
                Err(error) => return Err(error),
                Ok(metadata) if metadata.is_dir() => Self::Folder,
                Ok(metadata) if metadata.is_symlink() => Self::Symlink {
                    target: fs::read_link(path)?,
                },
                Ok(_) => {
                    let (bytes, metadata) = read_bytes(path, MAX_NOTE_BYTES)?;
                    Self::File {
                        bytes,
                        mode: platform::mode(&metadata),
                        mtime: metadata.modified()?.try_into().ok(),
                    }
                }
            })
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        if let Self::File { bytes, .. } = self {
            Some(bytes)
        } else {
            None
        }
    }

    /// The same file with other contents.
    pub fn with_bytes(&self, bytes: Vec<u8>) -> Self {
        Self::File {
            bytes,
            mode: if let Self::File { mode, .. } = self {
                *mode
            } else {
                0o644
            },
            mtime: None,
        }
    }

    /// Whether they say the same, whatever their times and permissions.
    pub fn is_same(&self, other: &Self) -> bool {
        self.bytes()
            .zip(other.bytes())
            .map_or(self == other, |(ours, theirs)| ours == theirs)
    }
}

/// `last_look` can still refuse, once all is ready. When this returns, the change survives a power cut.
pub(super) fn replace(
    path: &Path,
    old: &State,
    new: &State,
    last_look: impl Fn() -> Result<()>,
) -> Result<()> {
    let folder = path.parent().context("a path has no folder")?;
    let failed = || format!("cannot change {}", path.display());
    let staged = if let State::File { bytes, mode, mtime } = new {
        let stage = || -> io::Result<_> {
            fs::create_dir_all(folder)?;
            let _ = fs::remove_file(staging_path(path));
            let file = platform::private_file()
                .create_new(true)
                .open(staging_path(path))?;
            let mut file = tempfile::NamedTempFile::from_parts(
                file,
                tempfile::TempPath::try_from_path(staging_path(path))?,
            );
            fault::step()?;
            file.write_all(bytes)?;
            file.as_file()
                .set_permissions(platform::permissions(*mode))?;
            mtime
                .and_then(|mtime| mtime.try_into().ok())
                .map(|mtime| file.as_file().set_modified(mtime))
                .transpose()?;
            file.as_file().sync_all().map(|()| file)
        };
        Some(stage().with_context(failed)?)
    } else {
        None
    };
    last_look()?;
    let switch = || -> io::Result<()> {
        fault::step()?;
        match (staged, old, new) {
            (Some(file), State::Absent, _) => drop(file.persist_noclobber(path)?),
            (Some(file), ..) => drop(file.persist(path)?),
            (None, _, State::Symlink { target }) => {
                fs::create_dir_all(folder).and_then(|()| platform::symlink(target, path))?
            }
            (None, _, State::Folder) => fs::create_dir(path)?,
            (None, State::Folder, _) => fs::remove_dir(path)?,
            (None, ..) => fs::remove_file(path)?,
        }
        fault::step()?;
        File::open(folder)?.sync_all()
    };
    switch().with_context(failed)
}

/// Where a file is written before it takes its place. The name is fixed, so that undo can clear it after a kill.
pub(super) fn staging_path(path: &Path) -> PathBuf {
    path.with_file_name(".whydex-staged")
}

/// Any bytes fit in JSON this way, and most notes stay readable in the journal.
fn percent_encoded<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    const ESCAPED: &AsciiSet = &CONTROLS.remove(b'\n').add(b'%');
    serializer.collect_str(&percent_encoding::percent_encode(bytes, ESCAPED))
}

fn percent_decoded<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    Ok(percent_encoding::percent_decode_str(&String::deserialize(deserializer)?).collect())
}
