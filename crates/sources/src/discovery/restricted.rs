//! What belongs to private and excluded projects: their folders by path, and their files by inode.
//!
//! A hard link, or a symlink to where one of their own symlinks leads, gives such a file a name
//! that shows nothing of whose it is.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::disk::{Aspect, Disk};
use super::place::is_markdown;
use crate::platform::FileId;

/// The projects that each real folder belongs to. `None` stands for one that is not indexed.
#[derive(Clone, Default)]
pub(crate) struct FolderOwners(pub HashMap<PathBuf, Vec<Option<usize>>>);

impl FolderOwners {
    pub fn add(&mut self, folder: &Path, owner: Option<usize>) {
        self.0.entry(folder.to_owned()).or_default().push(owner);
    }

    /// Whether any of the folders at or above `path` is not `project`'s.
    pub fn keep_out(&self, project: usize, path: &Path) -> bool {
        !self.0.is_empty() && self.around(path).any(|it| !it.contains(&Some(project)))
    }

    /// Whether the nearest of them is not.
    pub fn is_anothers(&self, project: usize, path: &Path) -> bool {
        let nearest = self.around(path).next();
        nearest.is_some_and(|owners| !owners.contains(&Some(project)))
    }

    fn around(&self, path: &Path) -> impl Iterator<Item = &Vec<Option<usize>>> {
        path.ancestors().filter_map(|folder| self.0.get(folder))
    }
}

/// A place of a private or excluded project, or a folder with a `.whydexignore`.
pub(crate) struct RestrictedPlace {
    pub real: PathBuf,
    /// `None` if it is not indexed at all.
    pub project: Option<usize>,
    /// Whether its symlinks count. Those in a repository may lead to rules that many others share.
    pub follows_symlinks: bool,
}

/// For each file, the projects that have it. `None` stands for one that is not indexed.
#[derive(Default)]
pub(crate) struct RestrictedFiles {
    in_their_folders: HashMap<FileId, Vec<Option<usize>>>,
    behind_their_symlinks: HashMap<FileId, Vec<Option<usize>>>,
    /// The folders that were listed.
    pub folders: HashSet<PathBuf>,
}

impl RestrictedFiles {
    pub fn list(places: &[RestrictedPlace], disk: Disk<'_>) -> Self {
        let mut files = Self::default();
        places.iter().for_each(|place| files.add(place, disk));
        files
    }

    fn add(&mut self, place: &RestrictedPlace, disk: Disk<'_>) {
        let (mut waiting, mut entered) = (vec![(place.real.clone(), false)], HashSet::default());
        while let Some((real, is_by_symlink)) = waiting.pop() {
            let Ok(metadata) = walkdir::metadata(&real) else {
                continue;
            };
            if !metadata.is_dir() {
                let owners = match is_by_symlink {
                    true => self.behind_their_symlinks.entry(FileId::of(&metadata)),
                    false => self.in_their_folders.entry(FileId::of(&metadata)),
                };
                owners.or_default().push(place.project);
            } else if entered.insert((real.clone(), is_by_symlink)) {
                disk.rely(Aspect::Files, &real);
                let entries = Disk::UNWATCHED.list(&real).unwrap_or_default();
                for (name, kind) in entries.iter().filter(|(name, _)| !name.starts_with('.')) {
                    let path = real.join(name);
                    if kind.is_symlink() && place.follows_symlinks {
                        let target = disk.real(&path).ok().filter(|it| !real.starts_with(it));
                        waiting.extend(target.map(|target| (target, true)));
                    } else if kind.is_dir() || !kind.is_symlink() && is_markdown(name.as_ref()) {
                        waiting.push((path, is_by_symlink));
                    }
                }
                self.folders.insert(real);
            }
        }
    }

    /// Whether `project` must leave a file out. One that lies in the project's own folder, and is
    /// not reached `by_symlink`, is not taken from it by another project's symlink.
    pub fn keep_from(&self, project: usize, file: &Path, by_symlink: bool) -> bool {
        if self.in_their_folders.is_empty() && self.behind_their_symlinks.is_empty() {
            return false;
        }
        let owners = FileId::at(file)
            .ok()
            .and_then(|id| match self.in_their_folders.get(&id) {
                None if by_symlink => self.behind_their_symlinks.get(&id),
                owners => owners,
            });
        owners.is_some_and(|it| it.contains(&None) || !it.contains(&Some(project)))
    }
}
