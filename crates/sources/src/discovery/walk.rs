//! Lists the Markdown files of one place, each once.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::disk::{Aspect, Disk, Scope};
use super::layout::Layout;
use super::place::{OUT_OF_BOUNDS, Place, PlaceRole, Skipped};
use super::read::MAX_NOTE_BYTES;
use super::restricted::RestrictedFiles;
use super::team_writing::record_name;
use crate::platform::{self, EntryKind, FileState, FolderEntry, is_absent};
use crate::privacy::IGNORE_MARKER;

/// Folders below a memory folder, counting those that symlinks lead to.
const MAX_DEPTH: usize = 16;

pub struct NoteFile {
    pub path: Box<str>,
    /// A hash of the place, the path and what `stat` says. It changes when the file does.
    pub stamp: u64,
    pub changed_at: i64,
    pub size: u64,
    pub inode: u64,
}

#[derive(Default)]
pub struct Listing {
    pub files: Vec<NoteFile>,
    pub skipped: Vec<Skipped>,
}

pub fn walk(place: &Place, layout: &Layout, disk: Disk<'_>) -> Listing {
    list(place, layout, disk.within(Scope::Place(place.id)))
}

/// A place's files, before it is known which other places there are.
pub(crate) fn files_of(place: &Place, disk: Disk<'_>) -> impl Iterator<Item = PathBuf> {
    let files = list(place, &Layout::default(), disk).files.into_iter();
    files.map(|file| PathBuf::from(&*file.path))
}

fn list(place: &Place, layout: &Layout, disk: Disk<'_>) -> Listing {
    let mut walk = Walk {
        place,
        layout,
        disk,
        listing: Listing::default(),
        links: Vec::new(),
        followed: HashSet::default(),
        is_following_links: false,
        restricted_files: None,
    };
    if place.is_file {
        walk.is_following_links = place.path.file_name() != place.real.file_name();
        walk.file_at(&place.path, &place.real);
        return walk.listing;
    }
    walk.folder(&place.path, &place.real, 0);
    // In order and after all else, so that a file with two names always gets the same one.
    walk.is_following_links = true;
    while !walk.links.is_empty() {
        let mut links = std::mem::take(&mut walk.links);
        links.sort();
        for (path, depth) in links {
            walk.link(&path, depth);
        }
    }
    walk.listing
}

struct Walk<'a> {
    place: &'a Place,
    layout: &'a Layout,
    disk: Disk<'a>,
    listing: Listing,
    /// Symlinks still to follow, each with its depth.
    links: Vec<(PathBuf, usize)>,
    /// Where the symlinks followed so far led.
    followed: HashSet<PathBuf>,
    /// Whether the files that are met now lie behind a symlink.
    is_following_links: bool,
    restricted_files: Option<&'a RestrictedFiles>,
}

impl<'a> Walk<'a> {
    fn folder(&mut self, path: &Path, real: &Path, depth: usize) {
        self.disk.rely(Aspect::Files, real);
        let listed = platform::list_folder(path, |entry| self.entry(path, real, depth + 1, entry));
        if let Some(error) = listed.err().filter(|error| !is_absent(error)) {
            self.listing.skipped.push(Skipped::of_error(path, &error));
        }
    }

    fn entry(&mut self, folder: &Path, real_folder: &Path, depth: usize, entry: FolderEntry<'_>) {
        let FolderEntry { name, kind, state } = entry;
        let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
        path.extend([folder.as_os_str(), name]);
        if name.as_encoded_bytes().starts_with(b".") || self.place.leaves_out(&path) {
            return;
        }
        let real = || real_folder.join(name);
        match kind {
            EntryKind::Folder if self.may_enter(&path, &real(), depth) => {
                self.folder(&path, &real(), depth);
            }
            EntryKind::Symlink => self.links.push((path, depth)),
            EntryKind::Other if self.place.reads_file_named(name) => {
                if self.is_following_links && self.is_taken(&path, &real()) {
                    return;
                }
                match state() {
                    // An edit through another hard link fires no event in this folder.
                    Ok(state) if state.has_hard_links => self.file_at(&path, &real()),
                    state => self.file(path, state),
                }
            }
            EntryKind::Folder | EntryKind::Other => {}
        }
    }

    /// Whether a file behind a symlink is listed under another name, or is another project's.
    fn is_taken(&mut self, path: &Path, real: &Path) -> bool {
        self.is_listed_elsewhere(real) || self.is_restricted(path)
    }

    fn is_listed_elsewhere(&self, real: &Path) -> bool {
        self.layout.claimed.contains(real) || self.followed.contains(real)
    }

    /// Whether a link has given another name to a file of a private or excluded project.
    fn is_restricted(&mut self, file: &Path) -> bool {
        let (layout, disk) = (self.layout, self.disk);
        let files = self.restricted_files.get_or_insert_with(|| {
            // The list lives as long as the layout, so a change to it must end both that and this.
            let list =
                || RestrictedFiles::list(&layout.restricted_places, disk.within(Scope::Clues));
            let files = layout.restricted_files.get_or_init(list);
            for folder in &files.folders {
                disk.rely(Aspect::Files, folder);
            }
            files
        });
        files.keep_from(self.place.project, file, self.is_following_links)
    }

    fn may_enter(&mut self, path: &Path, real: &Path, depth: usize) -> bool {
        if self.is_listed_elsewhere(real) {
            return false;
        }
        if depth > MAX_DEPTH {
            self.skip(
                path,
                format!("deeper than the limit of {MAX_DEPTH} folders"),
            );
            return false;
        }
        self.disk.rely(Aspect::Files, real);
        !real.join(IGNORE_MARKER).exists()
    }

    fn link(&mut self, path: &Path, depth: usize) {
        let real = match self.disk.real(path) {
            Ok(real) => real,
            Err(error) => return self.skip(path, format!("broken symlink: {error}")),
        };
        let is_dir = real.is_dir();
        if !is_dir && !self.place.reads_file_named(path.as_os_str()) {
            return;
        }
        if is_dir && self.is_loop(path, &real) {
            return self.skip(path, "symlink loop");
        }
        if self.place.settings_exclude(&real) {
            return;
        }
        if !self.place.may_lead_to(&real, !is_dir) {
            return self.skip(path, OUT_OF_BOUNDS);
        }
        if real
            .ancestors()
            .any(|above| self.is_listed_elsewhere(above))
        {
            return;
        }
        if self.leads_into_restricted_repository(&real) {
            return;
        }
        if !is_dir {
            self.file_at(path, &real);
        } else if self.may_enter(path, &real, depth) {
            self.folder(path, &real, depth);
        }
        self.followed.insert(real);
    }

    /// The user's rules may well be kept in a private repository, and load everywhere all the same.
    fn leads_into_restricted_repository(&self, target: &Path) -> bool {
        let repositories = &self.layout.restricted_repositories;
        let is_anothers = |path| repositories.is_anothers(self.place.project, path);
        self.place.role != PlaceRole::Instructions
            && is_anothers(target)
            && !is_anothers(&self.place.real)
    }

    fn is_loop(&self, link: &Path, target: &Path) -> bool {
        let around = link
            .parent()
            .and_then(|folder| platform::real_path(folder).ok());
        self.place.real.starts_with(target) || around.is_some_and(|it| it.starts_with(target))
    }

    /// A file that needs a watch of its own.
    fn file_at(&mut self, path: &Path, real: &Path) {
        self.disk.rely(Aspect::Bytes, real);
        let state = walkdir::metadata(real).map(|metadata| FileState::of(&metadata));
        let has_other_names =
            self.is_following_links || state.as_ref().is_ok_and(|it| it.has_hard_links);
        if !(has_other_names && self.is_restricted(real)) {
            self.file(path.to_owned(), state);
        }
    }

    fn file(&mut self, path: PathBuf, state: io::Result<FileState>) {
        match state {
            _ if self.place.role == PlaceRole::Records && !self.is_record(&path) => {}
            Err(error) if is_absent(&error) => {}
            Err(error) => self.listing.skipped.push(Skipped::of_error(&path, &error)),
            Ok(state) if !state.is_regular_file => self.skip(&path, "not a regular file"),
            _ if self.place.settings_exclude(&path) || self.is_checked_out_copy(&path) => {}
            Ok(state) => match path.into_os_string().into_string() {
                Ok(path) => self.listing.files.push(NoteFile {
                    stamp: state.digest(xxh3_64_with_seed(path.as_bytes(), self.place.id)),
                    path: path.into(),
                    changed_at: state.changed_at,
                    size: state.size(),
                    inode: state.inode,
                }),
                Err(path) => self.skip(Path::new(&path), "its name is not UTF-8"),
            },
        }
    }

    /// A record that CLAUDE.md imports is listed as an instruction file.
    fn is_record(&self, path: &Path) -> bool {
        record_name(path).is_some() && (self.place.is_file || !self.layout.claimed.contains(path))
    }

    /// Git copies committed notes into every worktree. They count there once they differ.
    fn is_checked_out_copy(&self, path: &Path) -> bool {
        let Some(folder) = &self.place.original else {
            return false;
        };
        let original = folder.join(path.strip_prefix(&self.place.path).unwrap_or(path));
        self.disk.rely(Aspect::Bytes, &original);
        let bytes = |file| Some(platform::read_bytes(file, MAX_NOTE_BYTES).ok()?.0);
        bytes(&original).is_some_and(|original| Some(original) == bytes(path))
    }

    fn skip(&mut self, path: &Path, reason: impl ToString) {
        self.listing.skipped.push(Skipped::new(path, reason));
    }
}
