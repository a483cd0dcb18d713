//! The groups and findings that the user has seen and wants left alone: `kept.json`.
//!
//! Keys are made from the text that they are about, so an edit of that text ends the keeping.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::SharedFile;

const KEY_DIGITS: usize = 10;
pub const GROUP_PREFIX: &str = "g-";
pub const FINDING_PREFIX: &str = "f-";

/// A hash of some texts. It is stored, so it must stay the same from release to release.
pub fn fingerprint(parts: &[&str]) -> String {
    let mut hasher = Xxh3Default::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part.as_bytes());
    }
    format!("{:016x}", hasher.digest())
}

/// From the fingerprints of the members, in any order.
pub fn group_key(members: &[String]) -> String {
    let mut members: Vec<&str> = members.iter().map(String::as_str).collect();
    members.sort_unstable();
    format!("{GROUP_PREFIX}{}", &fingerprint(&members)[..KEY_DIGITS])
}

pub fn finding_key(parts: &[&str]) -> String {
    format!("{FINDING_PREFIX}{}", &fingerprint(parts)[..KEY_DIGITS])
}

/// One kept group or finding. It holds no text of a note.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeptItem {
    pub key: String,
    pub time: Timestamp,
    /// Such as "duplicate: 2 notes in 2 projects", or the name of a check.
    pub summary: String,
    pub paths: Vec<PathBuf>,
    /// The fingerprints of a group's members.
    pub members: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct KeptFile {
    kept: Vec<KeptItem>,
}

#[derive(Default)]
pub struct Kept {
    records: BTreeMap<String, KeptItem>,
    /// For each member's fingerprint, the keys of the groups that it is in.
    groups_of: HashMap<String, Vec<String>>,
    /// Why nothing counts as kept, if the file could not be used.
    pub warning: Option<String>,
}

impl Kept {
    pub fn load(data_dir: &Path) -> Self {
        let (file, warning) = file_in(data_dir).read::<KeptFile>();
        let mut kept = Self {
            warning,
            ..Self::default()
        };
        for record in file.unwrap_or_default().kept {
            kept.insert(record);
        }
        kept
    }

    fn insert(&mut self, record: KeptItem) {
        for member in &record.members {
            let groups = self.groups_of.entry(member.clone()).or_default();
            groups.push(record.key.clone());
        }
        self.records.insert(record.key.clone(), record);
    }

    pub fn has(&self, key: &str) -> bool {
        self.records.contains_key(key)
    }

    pub fn get(&self, key: &str) -> Option<&KeptItem> {
        self.records.get(key)
    }

    /// Whether every two of these members were kept together, in a group that `counts`. So a part of
    /// a kept group stays quiet, and a new or edited member brings the group back.
    pub fn covers(&self, members: &[String], counts: impl Fn(&KeptItem) -> bool) -> bool {
        let groups: Option<Vec<&Vec<String>>> = members
            .iter()
            .map(|member| self.groups_of.get(member))
            .collect();
        let Some(groups) = groups.filter(|groups| !groups.is_empty()) else {
            return false;
        };
        groups.iter().enumerate().all(|(nth, ours)| {
            groups[..nth].iter().all(|theirs| {
                ours.iter()
                    .any(|key| theirs.contains(key) && counts(&self.records[key]))
            })
        })
    }

    pub fn records(&self) -> impl Iterator<Item = &KeptItem> {
        self.records.values()
    }

    /// Adds and removes records under a lock, so that two commands at once lose neither's.
    /// Returns a warning if the old file was damaged and has been set aside.
    pub fn update(data_dir: &Path, add: &[KeptItem], remove: &[String]) -> Result<Option<String>> {
        let file = file_in(data_dir);
        let updated = file.update(|KeptFile { kept }| {
            kept.retain(|record| !remove.contains(&record.key));
            let all = kept.drain(..).chain(add.iter().cloned());
            let by_key: BTreeMap<_, _> = all.map(|record| (record.key.clone(), record)).collect();
            kept.extend(by_key.into_values());
        });
        updated.with_context(|| format!("cannot write {}", file.path.display()))
    }
}

fn file_in(data_dir: &Path) -> SharedFile {
    SharedFile {
        path: data_dir.join("kept.json"),
        version: 1,
        patience: Duration::MAX,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn members(letters: &str) -> Vec<String> {
        letters.chars().map(String::from).collect()
    }

    #[test]
    fn a_group_is_covered_when_each_of_its_pairs_was_kept() {
        let mut kept = Kept::default();
        for letters in ["abc", "cd"] {
            kept.insert(KeptItem {
                key: group_key(&members(letters)),
                time: Timestamp::UNIX_EPOCH,
                summary: String::new(),
                paths: Vec::new(),
                members: members(letters),
            });
        }
        for (letters, is_covered) in [
            ("cab", true),
            ("ac", true),
            ("dc", true),
            ("acd", false),
            ("abe", false),
            ("", false),
        ] {
            assert_eq!(
                kept.covers(&members(letters), |_| true),
                is_covered,
                "{letters}"
            );
        }
        assert!(kept.has(&group_key(&members("bca"))));
    }

    #[test]
    fn a_fingerprint_tells_where_its_parts_end() {
        assert_ne!(fingerprint(&["ab", "c"]), fingerprint(&["a", "bc"]));
    }
}
