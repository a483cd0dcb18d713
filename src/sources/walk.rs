//! Lists the Markdown files of one place, each once, without opening any of them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::Metadata;
use walkdir::cursor::Cursor;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::disk::{Aspect, Disk, Scope};
use super::layout::{Layout, Place, Skipped};
use super::places::{IGNORE_MARKER, OUT_OF_BOUNDS};
use crate::platform::{FileState, is_absent};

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
    let disk = disk.within(Scope::Place(place.id));
    let mut walk = Walk {
        place,
        layout,
        disk,
        listing: Listing::default(),
        links: Vec::new(),
        followed: Vec::new(),
    };
    if place.is_file {
        walk.file_at(&place.path, &place.real);
        return walk.listing;
    }
    walk.folder(&place.path, &place.real, 0);
    // In order and after all else, so that a file with two names always gets the same one.
    while !walk.links.is_empty() {
        let mut links = std::mem::take(&mut walk.links);
        links.sort();
        links
            .into_iter()
            .for_each(|(path, depth)| walk.link(&path, depth));
    }
    walk.listing
}

struct Walk<'a> {
    place: &'a Place,
    layout: &'a Layout,
    disk: Disk<'a>,
    listing: Listing,
    /// Symlinks still to follow, with their depth.
    links: Vec<(PathBuf, usize)>,
    /// Where the symlinks followed so far led.
    followed: Vec<PathBuf>,
}

impl Walk<'_> {
    fn folder(&mut self, path: &Path, real: &Path, depth: usize) {
        self.disk.rely(Aspect::Files, real);
        let mut cursor = Cursor::builder().min_depth(1).build(path);
        while let Some(next) = cursor.next() {
            let found = match next {
                Ok(found) => found,
                Err(error) => {
                    let cause = error.io_error().filter(|cause| !is_absent(cause));
                    self.listing.skipped.extend(
                        cause.map(|cause| Skipped::new(error.path().unwrap_or(path), cause)),
                    );
                    continue;
                }
            };
            let entry = found.dir_entry();
            let (name, kind, depth) = (entry.file_name(), entry.file_type(), depth + entry.depth());
            let is_hidden = name.as_encoded_bytes().starts_with(b".");
            if kind.is_dir() {
                if is_hidden
                    || !self.may_enter(entry.path(), &real.join(entry.relative_path()), depth)
                {
                    cursor.skip_current_dir();
                }
            } else if kind.is_symlink() && !is_hidden {
                self.links.push((entry.path().to_owned(), depth));
            } else if is_markdown(name) && !is_hidden {
                let metadata = found.parent().map_or_else(
                    || walkdir::metadata(entry.path()),
                    |folder| folder.symlink_metadata(name),
                );
                match metadata {
                    // An edit through another hard link fires no event in this folder.
                    Ok(metadata) if FileState::of(&metadata).has_hard_links => {
                        self.file_at(entry.path(), &real.join(entry.relative_path()))
                    }
                    _ if !self.followed.is_empty()
                        && self.followed.contains(&real.join(entry.relative_path())) => {}
                    metadata => self.file(entry.path(), metadata),
                }
            }
        }
    }

    fn may_enter(&mut self, path: &Path, real: &Path, depth: usize) -> bool {
        if self.layout.claimed.contains(real)
            || self.followed.iter().any(|followed| followed == real)
        {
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
        if !is_dir && !is_markdown(path.as_os_str()) {
            return;
        }
        let above = path
            .parent()
            .and_then(|folder| folder.canonicalize().ok())
            .unwrap_or_default();
        if is_dir && (above.starts_with(&real) || self.place.real.starts_with(&real)) {
            return self.skip(path, "symlink loop");
        }
        if !self.place.may_reach(&real) {
            return self.skip(path, OUT_OF_BOUNDS);
        }
        let is_listed_elsewhere = |above: &Path| {
            self.layout.claimed.contains(above)
                || self.followed.iter().any(|followed| followed == above)
        };
        if real.ancestors().any(is_listed_elsewhere)
            || (is_dir && !self.may_enter(path, &real, depth))
        {
            return;
        }
        if is_dir {
            self.folder(path, &real, depth);
        } else {
            self.file_at(path, &real);
        }
        self.followed.push(real);
    }

    /// A file that needs a watch of its own.
    fn file_at(&mut self, path: &Path, real: &Path) {
        self.disk.rely(Aspect::Bytes, real);
        self.file(path, walkdir::metadata(real));
    }

    fn file(&mut self, path: &Path, metadata: std::io::Result<Metadata>) {
        match (metadata, path.to_str()) {
            (Err(error), _) if is_absent(&error) => {}
            (Err(error), _) => self.skip(path, error),
            (Ok(metadata), _) if !metadata.is_file() => self.skip(path, "not a regular file"),
            (Ok(_), None) => self.skip(path, "its name is not UTF-8"),
            (Ok(metadata), Some(path)) => {
                let state = FileState::of(&metadata);
                let stamp = state.digest(xxh3_64_with_seed(path.as_bytes(), self.place.id));
                self.listing.files.push(NoteFile {
                    path: path.into(),
                    stamp,
                    changed_at: state.changed_at,
                    size: metadata.len(),
                    inode: state.inode,
                });
            }
        }
    }

    fn skip(&mut self, path: &Path, reason: impl ToString) {
        self.listing.skipped.push(Skipped::new(path, reason));
    }
}

fn is_markdown(name: &OsStr) -> bool {
    name.as_encoded_bytes()
        .last_chunk::<3>()
        .is_some_and(|ending| ending.eq_ignore_ascii_case(b".md"))
}
