//! What decides who may see a project once its folder, its marker or the config is gone. The
//! serialised form is `privacy.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};

use super::mark::PrivacyRule;
use crate::config::file::WrittenRules;
use crate::discovery::draft::ProjectDraft;
use crate::discovery::place::PlaceRole;
use crate::platform::FolderId;
use crate::remote::SyncedMark;
use crate::repositories::identity::Identity;
use crate::repositories::slug::slugs_of;

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PrivacyRecords {
    /// By slug.
    pub(super) projects: BTreeMap<String, ProjectRecord>,
    /// The rules that each config file had when it was last read.
    pub(crate) configs: BTreeMap<PathBuf, WrittenRules>,
    /// The repositories that an import said are private.
    pub imported: BTreeSet<Identity>,
    /// The marks of the user's other machines, by the ids of their entries.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub synced: BTreeMap<String, SyncedMark>,
    /// The data folders that `XDG_DATA_HOME` has named, for a process that is not given it.
    pub(crate) elsewhere: BTreeSet<PathBuf>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ProjectRecord {
    /// The repositories that it was a worktree or sub-folder of.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub checkouts: BTreeSet<PathBuf>,
    /// The repositories that it lay in as a repository of its own, as a submodule does.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub enclosing: BTreeSet<PathBuf>,
    /// The patterns that fitted it. Each holds for as long as it is a rule.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub patterns: BTreeSet<String>,
    /// The folders that held a `.whydexignore` for it.
    #[serde(deserialize_with = "markers")]
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub markers: BTreeSet<PathBuf>,
    /// The folders of notes that its settings named, which may lie inside another project's.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub folders: BTreeSet<PathBuf>,
    /// The rules whose marks the user has lifted.
    #[serde(rename = "cleared", skip_serializing_if = "BTreeSet::is_empty")]
    pub lifted: BTreeSet<PrivacyRule>,
    /// Its folder, unless that was a part of another repository. A renamed folder keeps it.
    #[serde(rename = "repository")]
    pub folder: Option<FolderId>,
    pub git: Option<GitRecord>,
    /// What it was before its remotes changed, or before another repository took its path.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub former: BTreeSet<Identity>,
    /// Whether two repositories have had its path, so that its notes may be those of either.
    pub was_reused: bool,
}

/// What git said of a checkout.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct GitRecord {
    pub identity: Identity,
    pub cloned_from: Option<PathBuf>,
    /// Git is asked again when this changes.
    pub stamp: u64,
}

/// Version 1 had them as the keys of a map.
fn markers<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeSet<PathBuf>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Markers {
        List(BTreeSet<PathBuf>),
        Map(BTreeMap<PathBuf, IgnoredAny>),
    }
    Ok(match Markers::deserialize(input)? {
        Markers::List(folders) => folders,
        Markers::Map(folders) => folders.into_keys().collect(),
    })
}

impl ProjectRecord {
    pub fn merge(&mut self, newer: Self) {
        // A rule that fits again is remembered again, though its mark was once lifted.
        self.lifted.retain(|rule| match rule {
            PrivacyRule::Pattern(written) => !newer.patterns.contains(written),
            PrivacyRule::Marker(folder) => !newer.markers.contains(folder),
            _ => true,
        });
        self.lifted.extend(newer.lifted);
        self.checkouts.extend(newer.checkouts);
        self.enclosing.extend(newer.enclosing);
        self.patterns.extend(newer.patterns);
        self.markers.extend(newer.markers);
        self.folders.extend(newer.folders);
        self.former.extend(newer.former);
        self.was_reused |= newer.was_reused;
        self.folder = newer.folder.or(self.folder.take());
        self.git = newer.git.or(self.git.take());
    }
}

impl PrivacyRecords {
    pub(crate) fn of_folder(&self, folder: &Path) -> Option<&ProjectRecord> {
        self.projects.get(&slugs_of(folder.to_str()?)[0])
    }

    /// Whether losing them could show a project that is hidden now.
    pub(crate) fn has_rules(&self) -> bool {
        self.configs.values().any(|rules| !rules.is_empty())
            || self.projects.values().any(|it| !it.markers.is_empty())
            || !self.imported.is_empty()
            || self.synced.values().any(|it| !it.is_lifted)
    }

    pub(crate) fn merge(&mut self, newer: Self) {
        for (slug, record) in newer.projects {
            self.projects.entry(slug).or_default().merge(record);
        }
        self.configs.extend(newer.configs);
        self.imported.extend(newer.imported);
        self.synced.extend(newer.synced);
        self.elsewhere.extend(newer.elsewhere);
    }

    /// Ends the marks by which `rules` cover a slug without fitting it.
    pub fn lift(&mut self, slug: &str, rules: impl IntoIterator<Item = PrivacyRule>) {
        let record = self.projects.entry(slug.to_owned()).or_default();
        for rule in rules {
            let PrivacyRule::Imported { synced: Some(key) } = &rule else {
                record.lifted.insert(rule);
                continue;
            };
            // The next sync tells the server, and the mark returns if its machine still has the rule.
            let marks = self.synced.values_mut().filter(|it| it.key == *key);
            marks.for_each(|it| it.is_lifted = true);
        }
    }

    /// Notes `seen` here, unless `known` already holds all of it.
    pub(super) fn learn(&mut self, slug: &str, mut seen: ProjectRecord, known: &Self) {
        // JSON cannot hold a path that is not UTF-8.
        for paths in [
            &mut seen.checkouts,
            &mut seen.enclosing,
            &mut seen.markers,
            &mut seen.folders,
        ] {
            paths.retain(|path| path.to_str().is_some());
        }
        let before = known.projects.get(slug).cloned().unwrap_or_default();
        let mut after = before.clone();
        after.merge(seen.clone());
        if after != before {
            let record = self.projects.entry(slug.to_owned()).or_default();
            record.merge(seen);
        }
    }

    /// Notes the folders that the settings of restricted repositories name.
    pub(crate) fn learn_note_folders(&mut self, drafts: &[ProjectDraft], known: &Self) {
        for draft in drafts.iter().filter(|it| it.project.is_restricted()) {
            let named = draft
                .places
                .iter()
                .filter(|it| it.role == PlaceRole::ConfiguredMemory);
            let seen = ProjectRecord {
                folders: named.map(|place| place.real.clone()).collect(),
                ..ProjectRecord::default()
            };
            if !draft.project.slug.is_empty() {
                self.learn(&draft.project.slug, seen, known);
            }
        }
    }

    /// Those of them whose settings are gone. They must not fall to a folder of notes around them.
    pub(crate) fn abandoned_note_folders(&self, drafts: &[ProjectDraft]) -> Vec<PathBuf> {
        let projects = || drafts.iter().map(|draft| &draft.project);
        let is_open = |slug: &str| projects().any(|it| it.slug == slug && !it.is_restricted());
        let places = || drafts.iter().flat_map(|draft| &draft.places);
        let is_named = |folder: &Path| places().any(|place| place.real == folder);
        let naming =
            (self.projects.iter()).filter(|(slug, it)| !it.folders.is_empty() && !is_open(slug));
        let folders = naming.flat_map(|(_, record)| &record.folders);
        folders.filter(|it| !is_named(it)).cloned().collect()
    }
}
