//! What discovery carries from one run to the next, since transcripts expire and folders vanish.
//!
//! Discovery takes these values and returns what it has learned. Its caller stores them, so their
//! serialised form is a file format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::privacy::PrivacyRecords;
use crate::repositories::slug::key;

#[derive(Default)]
pub struct Remembered {
    pub paths: KnownPaths,
    pub privacy: PrivacyRecords,
}

/// The paths that each slug was once resolved to.
#[derive(Default, Serialize, Deserialize)]
pub struct KnownPaths {
    repositories: BTreeMap<String, BTreeSet<PathBuf>>,
}

impl KnownPaths {
    pub fn is_empty(&self) -> bool {
        self.repositories.is_empty()
    }

    pub fn merge(&mut self, learned: Self) {
        for (key, paths) in learned.repositories {
            self.repositories.entry(key).or_default().extend(paths);
        }
    }

    pub(crate) fn of(&self, slug: &str) -> impl Iterator<Item = &PathBuf> + use<'_> {
        self.repositories.get(&key(slug)).into_iter().flatten()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Path> {
        self.repositories.values().flatten().map(PathBuf::as_path)
    }

    pub(crate) fn insert(&mut self, slug: &str, path: &Path) {
        let paths = self.repositories.entry(key(slug)).or_default();
        paths.insert(path.to_owned());
    }
}
