//! What discovery carries from one run to the next, since transcripts expire and folders vanish.
//! `repositories.json` and `privacy.json` hold it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::discover::Discovery;
use super::disk::{Aspect, Disk, Scope};
use super::draft::ProjectDraft;
use super::layout::Layout;
use crate::archive::workplace::Workplace;
use crate::config::setup::Setup;
use crate::privacy::PrivacyRecords;
use crate::repositories::project::Project;
use crate::repositories::slug::key;
use crate::store::SharedFile;

pub(crate) struct Remembered {
    pub paths: KnownPaths,
    pub privacy: PrivacyRecords,
}

/// Finds the projects under every root with what earlier runs have learned, and stores what this
/// one adds. A file that cannot be used costs one warning.
pub fn discover(
    setup: &Setup,
    workplaces: &BTreeSet<Workplace>,
    disk: Disk<'_>,
    warnings: &mut Vec<String>,
) -> Result<Layout> {
    let clues = disk.within(Scope::Clues);
    clues.rely(Aspect::Names, &setup.data_dir);
    let paths_file = shared_file(&setup.data_dir, "repositories.json", 1);
    let marks_file = privacy_file(&setup.data_dir);
    let paths: Option<KnownPaths> = load(&paths_file, clues, warnings);
    let privacy: Option<PrivacyRecords> = load(&marks_file, clues, warnings);
    let (are_paths_read, mut are_marks_read) = (paths.is_some(), privacy.is_some());
    let (paths, mut privacy) = (paths.unwrap_or_default(), privacy.unwrap_or_default());
    for folder in privacy.elsewhere.clone() {
        match load(&privacy_file(&folder), clues, warnings) {
            Some(other) => privacy.merge(other),
            None => are_marks_read = false,
        }
    }
    let remembered = Remembered { paths, privacy };
    let (mut layout, learned) = Discovery::new(setup, &remembered, disk)?.layout(setup, workplaces);

    if remembered.privacy.has_rules() || learned.privacy.has_rules() {
        leave_address(setup, warnings);
    }
    let mut is_saved = true;
    if are_marks_read && learned.privacy != PrivacyRecords::default() {
        is_saved &= save(&marks_file, warnings, |all| {
            PrivacyRecords::merge(all, learned.privacy)
        });
    }
    if are_paths_read && !learned.paths.repositories.is_empty() {
        is_saved &= save(&paths_file, warnings, |all| {
            KnownPaths::merge(all, learned.paths)
        });
    }
    let damaged = marks_file.damaged_copy();
    if damaged.is_some() || !are_marks_read {
        let are_paths_lost = !are_paths_read || paths_file.damaged_copy().is_some();
        layout.withhold_lost_projects(&damaged.unwrap_or(marks_file.path), are_paths_lost, |_| {
            true
        });
    } else if !is_saved {
        // If the data folder cannot be written, an earlier run may have failed to save a mark too.
        // A project whose path is remembered was judged by a run that could save its marks.
        let is_new = |it: &Project| remembered.paths.of(&it.slug).next().is_none();
        layout.withhold_lost_projects(&marks_file.path, false, is_new);
    }
    Ok(layout)
}

/// For lifting a mark, and for keeping those of an import.
pub fn change_privacy_records(
    setup: &Setup,
    change: impl FnOnce(&mut PrivacyRecords),
) -> Result<()> {
    let file = privacy_file(&setup.data_dir);
    let updated = file.update(change).map(drop);
    updated.with_context(|| format!("cannot change {}", file.path.display()))
}

/// Codex starts a server without `XDG_DATA_HOME`. That process looks in the usual folder, and must
/// find the way to the marks there.
fn leave_address(setup: &Setup, warnings: &mut Vec<String>) {
    let usual = privacy_file(&setup.usual_data_dir);
    if setup.data_dir != setup.usual_data_dir
        && let Some(known) = load::<PrivacyRecords>(&usual, Disk::UNWATCHED, warnings)
        && !known.elsewhere.contains(&setup.data_dir)
    {
        save(&usual, warnings, |all: &mut PrivacyRecords| {
            all.elsewhere.insert(setup.data_dir.clone());
        });
    }
}

fn privacy_file(data_dir: &Path) -> SharedFile {
    shared_file(data_dir, "privacy.json", 2)
}

fn shared_file(data_dir: &Path, name: &str, version: u32) -> SharedFile {
    SharedFile {
        path: data_dir.join(name),
        version,
        // A process that is frozen while it holds the lock must not stop a query.
        patience: Duration::from_secs(1),
    }
}

fn load<T>(file: &SharedFile, disk: Disk<'_>, warnings: &mut Vec<String>) -> Option<T>
where
    T: Default + DeserializeOwned,
{
    disk.rely(Aspect::Bytes, &file.path);
    let (contents, warning) = file.read();
    warnings.extend(warning);
    contents
}

/// Returns whether it could.
fn save<T>(file: &SharedFile, warnings: &mut Vec<String>, change: impl FnOnce(&mut T)) -> bool
where
    T: Default + Serialize + DeserializeOwned,
{
    let (path, saved) = (file.path.display(), file.update(change));
    if let Err(error) = &saved {
        warnings.push(format!("cannot remember projects in {path}: {error}"));
    }
    saved.is_ok()
}

/// The paths that each slug was once resolved to.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct KnownPaths {
    repositories: BTreeMap<String, BTreeSet<PathBuf>>,
}

impl KnownPaths {
    /// The paths of projects with notes that are not yet among these.
    pub fn new_among(&self, drafts: &[ProjectDraft]) -> Self {
        let mut learned = Self::default();
        for draft in drafts.iter().filter(|draft| draft.has_notes()) {
            let slug = &draft.project.slug;
            for path in draft.paths() {
                if !self.of(slug).any(|known| known == path) && path.to_str().is_some() {
                    learned.insert(slug, path);
                }
            }
        }
        learned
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
