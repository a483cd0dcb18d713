//! Which notes a conversation has been given, as ids and hashes, and which folder it has moved to.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use whydex_sources::Setup;
use whydex_sources::platform;

/// As long as Claude Code keeps the conversation itself.
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

#[derive(Clone)]
pub(super) struct Conversation(PathBuf);

fn folder(setup: &Setup) -> PathBuf {
    setup.instance_cache_dir().join("conversations")
}

impl Conversation {
    pub fn new(setup: &Setup, session_id: &str) -> Self {
        Self(folder(setup).join(format!(
            "{:016x}",
            xxhash_rust::xxh3::xxh3_64(session_id.as_bytes())
        )))
    }

    pub fn given(&self) -> Vec<String> {
        let bytes = whydex_sources::platform::read_bytes(&self.0, 1 << 20)
            .map(|(bytes, _)| bytes)
            .unwrap_or_default();
        String::from_utf8_lossy(&bytes)
            .lines()
            .map(str::to_owned)
            .collect()
    }

    pub fn add(&self, keys: &[String]) -> io::Result<()> {
        if let Some(folder) = self.0.parent() {
            platform::create_private_dir(folder)?;
        }
        platform::private_file()
            .append(true)
            .open(&self.0)?
            .write_all((keys.join("\n") + "\n").as_bytes())
    }

    pub fn moved_to(&self) -> Option<PathBuf> {
        fs::read_to_string(self.0.with_extension("folder"))
            .ok()
            .map(PathBuf::from)
    }

    /// `None` if it is where it was launched.
    pub fn set_moved_to(&self, folder: Option<&Path>) {
        let file = self.0.with_extension("folder");
        let save = |folder: &Path| {
            platform::create_private_dir_and_parent(file.parent().unwrap_or(&file))?;
            let bytes = folder.as_os_str().as_encoded_bytes();
            platform::write_atomically(&file, bytes, platform::Durability::Cache)
        };
        // A hook has no way to fail.
        let _ = folder.map_or_else(|| fs::remove_file(&file), save);
    }

    pub fn start_over(&self) {
        let _ = fs::remove_file(&self.0);
    }
}

pub(super) fn remove_old(setup: &Setup) {
    let is_old = |entry: &fs::DirEntry| {
        entry
            .metadata()
            .and_then(|metadata| metadata.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR))
    };
    for entry in fs::read_dir(folder(setup))
        .into_iter()
        .flatten()
        .flatten()
        .filter(is_old)
    {
        let _ = fs::remove_file(entry.path());
    }
}
