//! Files in the data folder. They cannot be rebuilt, so they are versioned, synced and never
//! deleted.

use std::fs;
use std::io;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::platform::{self, Durability, is_absent};

pub enum Stored<T> {
    Missing,
    Whole(T),
    /// Unreadable, or of a later release. It must not be written over. Holds the warning.
    Untouchable(String),
    /// It was damaged and has been moved out of the way. Holds the warning.
    SetAside(String),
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
    if serde_json::from_str::<Header>(&text).is_ok_and(|header| header.version > newest) {
        return Stored::Untouchable(format!(
            "{} was written by a newer whydex and is left as it is",
            path.display()
        ));
    }
    serde_json::from_str(&text)
        .map_or_else(|error| set_aside(path, &error.to_string()), Stored::Whole)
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
