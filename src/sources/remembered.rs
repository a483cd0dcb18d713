//! Repository paths that were once resolved. The transcripts that name them expire after 30 days.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk::{Aspect, Disk, Scope};
use crate::platform;
use crate::store::{Stored, read_data_file, write_durably};

const VERSION: u32 = 1;

/// The known paths of each slug.
pub(super) type PathsBySlug = BTreeMap<String, BTreeSet<PathBuf>>;

#[derive(Deserialize, Serialize)]
struct Saved {
    version: u32,
    repositories: PathsBySlug,
}

fn file(data_dir: &Path) -> PathBuf {
    data_dir.join("repositories.json")
}

pub(super) fn load(data_dir: &Path, disk: Disk<'_>, warnings: &mut Vec<String>) -> PathsBySlug {
    disk.within(Scope::Clues)
        .rely(Aspect::Bytes, &file(data_dir));
    match read_data_file::<Saved>(&file(data_dir), VERSION) {
        Stored::Whole(saved) => return saved.repositories,
        Stored::Untouchable(warning) | Stored::SetAside(warning) => warnings.push(warning),
        Stored::Missing => {}
    }
    PathsBySlug::new()
}

pub(super) fn add(data_dir: &Path, learned: PathsBySlug) -> io::Result<()> {
    platform::create_private_dir(data_dir)?;
    let lock = platform::private_file().open(data_dir.join("repositories.lock"))?;
    // Another process is saving, most likely the same paths. What it misses is learned again next time.
    if lock.try_lock().is_err() {
        return Ok(());
    }
    let mut repositories = match read_data_file::<Saved>(&file(data_dir), VERSION) {
        Stored::Whole(saved) => saved.repositories,
        Stored::Missing | Stored::SetAside(_) => PathsBySlug::new(),
        Stored::Untouchable(_) => return Ok(()),
    };
    for (slug, paths) in learned {
        repositories.entry(slug).or_default().extend(paths);
    }
    write_durably(
        &file(data_dir),
        &serde_json::to_vec_pretty(&Saved {
            version: VERSION,
            repositories,
        })?,
    )
}
