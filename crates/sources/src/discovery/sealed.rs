//! The files of private and excluded projects, known by identity and not by name.
//!
//! A hard link, or a symlink to where one of their own symlinks leads, gives such a file a name
//! that shows nothing of whose it is.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::disk::{Aspect, Disk};
use super::place::is_markdown;
use crate::platform::FileId;

/// A place of a private or excluded project, or a folder with a `.whydexignore`.
pub(crate) struct Sealed {
    pub real: PathBuf,
    /// `None` if it is not indexed at all.
    pub project: Option<usize>,
    /// Whether its symlinks count. Those in a repository may lead to rules that many others share.
    pub follows_symlinks: bool,
}

#[derive(Default)]
pub(crate) struct SealedFiles {
    holders: HashMap<FileId, Vec<Holder>>,
    /// The folders that were listed.
    pub folders: HashSet<PathBuf>,
}

struct Holder {
    project: Option<usize>,
    is_by_symlink: bool,
}

impl SealedFiles {
    pub fn list(sealed: &[Sealed], disk: Disk<'_>) -> Self {
        let mut files = Self::default();
        for place in sealed {
            files.add(place, &place.real, false, &mut HashSet::default(), disk);
        }
        files
    }

    fn add(
        &mut self,
        place: &Sealed,
        real: &Path,
        is_by_symlink: bool,
        entered: &mut HashSet<PathBuf>,
        disk: Disk<'_>,
    ) {
        let Ok(metadata) = walkdir::metadata(real) else {
            return;
        };
        if !metadata.is_dir() {
            let holders = self.holders.entry(FileId::of(&metadata)).or_default();
            return holders.push(Holder {
                project: place.project,
                is_by_symlink,
            });
        }
        if !entered.insert(real.to_owned()) {
            return;
        }
        disk.rely(Aspect::Files, real);
        self.folders.insert(real.to_owned());
        let entries = Disk::UNWATCHED.list(real).unwrap_or_default();
        for (name, kind) in entries.iter().filter(|(name, _)| !name.starts_with('.')) {
            let path = real.join(name);
            if kind.is_symlink() {
                let target = disk.real(&path).ok().filter(|_| place.follows_symlinks);
                if let Some(target) = target.filter(|target| !real.starts_with(target)) {
                    self.add(place, &target, true, entered, disk);
                }
            } else if kind.is_dir() || is_markdown(path.as_os_str()) {
                self.add(place, &path, is_by_symlink, entered, disk);
            }
        }
    }

    /// Whether `project` must leave a file out. One that lies in the project's own folder, and is
    /// not reached `by_symlink`, is not taken from it by another project's symlink.
    pub fn keep_from(&self, project: usize, file: &Path, by_symlink: bool) -> bool {
        let holders = FileId::at(file).ok().and_then(|id| self.holders.get(&id));
        let Some(holders) = holders else {
            return false;
        };
        let is_held_outright = holders.iter().any(|holder| !holder.is_by_symlink);
        if !is_held_outright && !by_symlink {
            return false;
        }
        let mut strongest = holders
            .iter()
            .filter(|it| it.is_by_symlink != is_held_outright);
        strongest.clone().any(|holder| holder.project.is_none())
            || strongest.all(|holder| holder.project != Some(project))
    }
}
