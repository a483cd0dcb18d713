//! What discovery carries from one run to the next, since transcripts expire and folders vanish.
//!
//! Discovery takes these values and returns what it has learned. Its caller stores them, so their
//! serialised form is a file format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::mark::Rule;
use super::slug::key;
use crate::platform::FolderId;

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

    pub(super) fn of(&self, slug: &str) -> impl Iterator<Item = &PathBuf> + use<'_> {
        self.repositories.get(&key(slug)).into_iter().flatten()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Path> {
        self.repositories.values().flatten().map(PathBuf::as_path)
    }

    pub(super) fn insert(&mut self, slug: &str, path: &Path) {
        let paths = self.repositories.entry(key(slug)).or_default();
        paths.insert(path.to_owned());
    }
}

/// By slug, what decides who may see a project once its folder is gone.
#[derive(Default, Serialize, Deserialize)]
pub struct PrivacyRecords {
    pub(super) projects: BTreeMap<String, Record>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    /// The repositories that it was a worktree or sub-folder of.
    pub checkouts: BTreeSet<PathBuf>,
    /// The patterns that fitted it. Each holds for as long as it is in config.toml.
    pub patterns: BTreeSet<String>,
    /// The folders that held a `.whydexignore` for it.
    pub markers: BTreeMap<PathBuf, FolderId>,
    /// The folders of notes that its settings named, which may lie inside another project's.
    pub folders: BTreeSet<PathBuf>,
    /// The rules that its slug resembles, and that are known to be about another project.
    pub cleared: BTreeSet<Rule>,
    /// Its folder, if that was seen to be a repository. The folder keeps this when it is moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<FolderId>,
}

impl Record {
    pub fn merge(&mut self, learned: Self) {
        self.checkouts.extend(learned.checkouts);
        self.patterns.extend(learned.patterns);
        self.markers.extend(learned.markers);
        self.folders.extend(learned.folders);
        self.cleared.extend(learned.cleared);
        self.repository = learned.repository.or(self.repository.take());
    }
}

impl PrivacyRecords {
    pub fn is_empty(&self) -> bool {
        self.projects.is_empty()
    }

    pub fn merge(&mut self, learned: Self) {
        for (slug, record) in learned.projects {
            self.projects.entry(slug).or_default().merge(record);
        }
    }

    /// Forgets what is remembered of a slug, and stops guessing from it that `rules` apply.
    pub fn lift(&mut self, slug: &str, rules: impl IntoIterator<Item = Rule>) {
        let record = self.projects.entry(slug.to_owned()).or_default();
        let mut cleared = std::mem::take(&mut record.cleared);
        // A former owner ends with the record, and earlier releases could not read such a rule.
        cleared.extend(
            rules
                .into_iter()
                .filter(|rule| !matches!(rule, Rule::FormerOwner(_))),
        );
        *record = Record {
            cleared,
            ..Record::default()
        };
    }

    /// Forgets that `folder` held a `.whydexignore`.
    pub fn forget_marker(&mut self, folder: &Path) {
        for record in self.projects.values_mut() {
            record.markers.remove(folder);
        }
    }

    /// Notes `seen` here, unless `known` already holds all of it.
    pub(super) fn learn(&mut self, slug: &str, seen: Record, known: &Self) {
        if seen == Record::default() {
            return;
        }
        let is_known = known.projects.get(slug).is_some_and(|record| {
            let mut merged = record.clone();
            merged.merge(seen.clone());
            merged == *record
        });
        if !is_known {
            self.projects
                .entry(slug.to_owned())
                .or_default()
                .merge(seen);
        }
    }
}
