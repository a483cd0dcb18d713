//! What is at a path: all that it takes to put it back.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, CONTROLS};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use whydex_sources::MAX_NOTE_BYTES;
use whydex_sources::platform::{self, read_bytes};

/// For a new file that takes after no other.
const DEFAULT_MODE: u32 = 0o644;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(super) enum PathState {
    Absent,
    Folder {
        /// `None` for whatever a new folder gets.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mode: Option<u32>,
    },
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

impl PathState {
    /// A symlink is not followed.
    pub fn at(path: &Path) -> Result<Self> {
        let read = || -> io::Result<Self> {
            Ok(match fs::symlink_metadata(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Self::Absent,
                Err(error) => return Err(error),
                Ok(metadata) if metadata.is_dir() => Self::Folder {
                    mode: Some(platform::mode(&metadata)),
                },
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

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    /// A file with these contents, and with the same permissions if this is a file too.
    pub fn with_bytes(&self, bytes: Vec<u8>) -> Self {
        let mode = match self {
            Self::File { mode, .. } => *mode,
            _ => DEFAULT_MODE,
        };
        Self::File {
            bytes,
            mode,
            mtime: None,
        }
    }

    /// Whether they say the same, whatever their times and permissions.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { bytes: ours, .. }, Self::File { bytes: theirs, .. }) => ours == theirs,
            (Self::Folder { .. }, Self::Folder { .. }) => true,
            _ => self == other,
        }
    }
}

/// Any bytes fit in JSON this way, and most notes stay readable in the journal.
fn percent_encoded<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    const ESCAPED: &AsciiSet = &CONTROLS.remove(b'\n').add(b'%');
    serializer.collect_str(&percent_encoding::percent_encode(bytes, ESCAPED))
}

fn percent_decoded<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    Ok(percent_encoding::percent_decode_str(&String::deserialize(deserializer)?).collect())
}
