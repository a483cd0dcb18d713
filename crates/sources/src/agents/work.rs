//! What a turn and its subagents changed. It holds no file's contents.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::folders::seen_from;
use whydex_text::mask_secrets;

/// A shorter line, such as `return;`, could have come from anywhere.
const MIN_LINE_CHARS: usize = 10;
const MAX_LINES: usize = 20_000;
const MAX_FILES: usize = 1000;
const MAX_PATH_BYTES: usize = 1024;
const MAX_COMMITS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    /// By absolute path, the edited files, each with the hashes of the lines that were written in it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, BTreeSet<u32>>,
    /// The hashes of its commits, as git printed them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub commits: BTreeSet<String>,
}

impl Work {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Adds as much as the limits of a turn allow.
    pub(super) fn add(&mut self, other: Self) {
        let mut room = MAX_LINES.saturating_sub(self.files.values().map(BTreeSet::len).sum());
        for (path, hashes) in other.files {
            let has_room = self.files.len() < MAX_FILES || self.files.contains_key(&path);
            if has_room && path.len() <= MAX_PATH_BYTES {
                let known = self.files.entry(path).or_default();
                for hash in hashes {
                    room -= usize::from(room > 0 && known.insert(hash));
                }
            }
        }
        let room = MAX_COMMITS.saturating_sub(self.commits.len());
        self.commits.extend(other.commits.into_iter().take(room));
    }

    /// The lines that `new` shares with `old` only say where the edit goes.
    pub(super) fn add_edit(&mut self, folder: &str, path: &str, old: &str, new: &str) {
        let old: HashSet<&str> = old.lines().map(str::trim).collect();
        let is_new = Vec::from_iter(new.lines().map(|line| !old.contains(line.trim())));
        self.add_lines(folder, path, new, |nth| is_new.get(nth) == Some(&true));
    }

    /// The text is masked whole, since a key may span many lines.
    pub(super) fn add_lines(
        &mut self,
        folder: &str,
        path: &str,
        text: &str,
        is_written: impl Fn(usize) -> bool,
    ) {
        if let Some(path) = absolute(folder, path) {
            let masked = mask_secrets(text);
            let written = masked.lines().enumerate().filter(|it| is_written(it.0));
            let hashes = written.filter_map(|(_, line)| hash_of_masked(line));
            self.files
                .entry(path)
                .or_default()
                .extend(hashes.take(MAX_LINES));
        }
    }
}

/// What [`Work::files`] holds for a line of a masked text, however it is indented. A short line has none.
pub fn hash_of_masked(line: &str) -> Option<u32> {
    let bare: String = line.split_whitespace().collect();
    (bare.chars().count() >= MIN_LINE_CHARS).then(|| xxh3_64(bare.as_bytes()) as u32)
}

/// Without `.` and `..`, and with the separator of the system that it is from.
fn absolute(folder: &str, path: &str) -> Option<String> {
    let path = seen_from(folder, path).filter(|it| !it.starts_with('~'))?;
    let separator = if path.starts_with('/') { '/' } else { '\\' };
    let mut names = Vec::new();
    for name in path.split(['/', separator]) {
        match name {
            "." => {}
            "" if names.iter().any(|it: &&str| !it.is_empty()) => {}
            ".." => names.truncate(names.len().saturating_sub(1).max(1)),
            name => names.push(name),
        }
    }
    Some(names.join(&separator.to_string()))
}
