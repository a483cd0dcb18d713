//! The sub-folders of a repository that have instruction files, found without walking it. Git's
//! index lists them, and git is asked again only once that has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::git::Checkout;
use super::runner::git;
use crate::agents::AGENTS;
use crate::discovery::disk::{Aspect, Disk, Scope};
use crate::platform::{self, Durability, FileState};

/// Every query looks into each. The nearest to the top are kept.
const MAX_FOLDERS: usize = 100;
const MAX_CACHE_BYTES: u64 = 64 << 20;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct IndexedFolders {
    stamp: u64,
    folders: Vec<PathBuf>,
}

/// `cache` is a file that holds the last answers.
pub(crate) fn instructed_folders(
    checkouts: &[&Checkout],
    cache: &Path,
    disk: Disk<'_>,
) -> Vec<PathBuf> {
    let (bytes, _) = platform::read_bytes(cache, MAX_CACHE_BYTES).ok().unzip();
    let known: BTreeMap<String, IndexedFolders> =
        serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default();
    let look_up = |checkout: &&Checkout| {
        let (top, index) = (checkout.top.to_str()?, checkout.git_dir.join("index"));
        disk.within(Scope::Clues).rely(Aspect::Bytes, &index);
        let stamp = FileState::of(&walkdir::metadata(&index).ok()?).digest(0);
        let folders = match known.get(top) {
            Some(known) if known.stamp == stamp => known.folders.clone(),
            _ => ask_git(top, &checkout.git_dir)?,
        };
        Some((top.to_owned(), IndexedFolders { stamp, folders }))
    };
    let found: BTreeMap<_, _> = checkouts.par_iter().filter_map(look_up).collect();
    if found != known
        && let Err(error) = save(&found, cache)
    {
        log::debug!("cannot write {}: {error}", cache.display());
    }
    found.into_values().flat_map(|it| it.folders).collect()
}

fn save(found: &BTreeMap<String, IndexedFolders>, cache: &Path) -> std::io::Result<()> {
    platform::create_private_dir_and_parent(cache.parent().unwrap_or(cache))?;
    platform::write_atomically(cache, &serde_json::to_vec(found)?, Durability::Cache)
}

fn ask_git(top: &str, git_dir: &Path) -> Option<Vec<PathBuf>> {
    // The repository's config could name any program as its file monitor.
    let options = ["-C", top, "-c", "core.fsmonitor=false"];
    // Git matches one ending many times faster than it would the names.
    let arguments = [&options[..], &["ls-files", "-z", "*.md", "*.mdc"]].concat();
    let listed = git(git_dir, &arguments)?.join("\n");
    let names = AGENTS.iter().flat_map(|agent| agent.instruction_names());
    let names = Vec::from_iter(names.map(|name| format!("/{name}")));
    let folder_of = |file: &str| {
        let end = names.iter().filter_map(|it| file.find(it));
        let folder = Path::new(&file[..end.min()?]);
        let path = platform::plain_path(&Path::new(top).join(folder));
        let is_sub_folder = path.starts_with(top) && !folder.ends_with(".claude");
        is_sub_folder.then(|| (folder.iter().count(), path))
    };
    let by_depth: BTreeSet<_> = listed.split('\0').filter_map(folder_of).collect();
    let nearest = by_depth.into_iter().take(MAX_FOLDERS);
    Some(nearest.map(|(_, folder)| folder).collect())
}
