//! The groups and findings that the user has seen and wants left alone: `kept.json`.
//!
//! Keys are made from the text that they are about, so an edit of that text ends the keeping.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::data_file::{Stored, read_data_file, write_durably};
use crate::platform;

const VERSION: u32 = 1;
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
pub struct Record {
    pub key: String,
    pub time: Timestamp,
    /// Such as "duplicate: 2 notes in 2 projects", or the name of a check.
    pub summary: String,
    pub paths: Vec<PathBuf>,
    /// The fingerprints of a group's members.
    pub members: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct KeptFile {
    version: u32,
    kept: Vec<Record>,
}

#[derive(Default)]
pub struct Kept {
    records: BTreeMap<String, Record>,
    /// For each member's fingerprint, the keys of the groups that it is in.
    groups_of: HashMap<String, Vec<String>>,
    /// Why nothing counts as kept, if the file could not be used.
    pub warning: Option<String>,
}

impl Kept {
    pub fn load(data_dir: &Path) -> Self {
        Self::from_stored(read_data_file(&file_in(data_dir), VERSION))
    }

    fn from_stored(stored: Stored<KeptFile>) -> Self {
        let mut kept = Self::default();
        match stored {
            Stored::Missing => {}
            Stored::Whole(file) => {
                for record in file.kept {
                    kept.insert(record);
                }
            }
            Stored::Untouchable(warning) | Stored::SetAside(warning) => {
                kept.warning = Some(warning);
            }
        }
        kept
    }

    fn insert(&mut self, record: Record) {
        for member in &record.members {
            let groups = self.groups_of.entry(member.clone()).or_default();
            groups.push(record.key.clone());
        }
        self.records.insert(record.key.clone(), record);
    }

    pub fn has(&self, key: &str) -> bool {
        self.records.contains_key(key)
    }

    pub fn get(&self, key: &str) -> Option<&Record> {
        self.records.get(key)
    }

    /// Whether every two of these members were kept together. So a part of a kept group stays
    /// quiet, and a new or edited member brings the group back.
    pub fn covers(&self, members: &[String]) -> bool {
        let groups: Option<Vec<&Vec<String>>> = members
            .iter()
            .map(|member| self.groups_of.get(member))
            .collect();
        let Some(groups) = groups.filter(|groups| !groups.is_empty()) else {
            return false;
        };
        groups.iter().enumerate().all(|(nth, ours)| {
            groups[..nth]
                .iter()
                .all(|theirs| ours.iter().any(|key| theirs.contains(key)))
        })
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.records.values()
    }

    /// Adds and removes records under a lock, so that two commands at once lose neither's.
    /// Returns a warning if the old file was damaged and has been set aside.
    pub fn update(data_dir: &Path, add: &[Record], remove: &[String]) -> Result<Option<String>> {
        let path = file_in(data_dir);
        let failed = || format!("cannot write {}", path.display());
        platform::create_private_dir(data_dir).with_context(failed)?;
        let lock = platform::private_file()
            .open(path.with_extension("lock"))
            .with_context(failed)?;
        lock.lock().with_context(failed)?;

        let Self {
            mut records,
            warning,
            ..
        } = match read_data_file(&path, VERSION) {
            Stored::Untouchable(reason) => bail!(reason),
            stored => Self::from_stored(stored),
        };
        records.retain(|key, _| !remove.contains(key));
        for record in add {
            records.insert(record.key.clone(), record.clone());
        }
        let file = KeptFile {
            version: VERSION,
            kept: records.into_values().collect(),
        };
        write_durably(&path, &serde_json::to_vec_pretty(&file)?).with_context(failed)?;
        Ok(warning)
    }
}

fn file_in(data_dir: &Path) -> PathBuf {
    data_dir.join("kept.json")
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
            kept.insert(Record {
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
            assert_eq!(kept.covers(&members(letters)), is_covered, "{letters}");
        }
        assert!(kept.has(&group_key(&members("bca"))));
    }

    #[test]
    fn a_fingerprint_tells_where_its_parts_end() {
        assert_ne!(fingerprint(&["ab", "c"]), fingerprint(&["a", "bc"]));
    }
}
