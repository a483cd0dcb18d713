//! Lists a folder, for the scan that every query without the daemon begins with.

use std::ffi::OsStr;
use std::io;
use std::path::Path;

use super::FileState;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    Folder,
    Symlink,
    Other,
}

pub struct FolderEntry<'a> {
    pub name: &'a OsStr,
    pub kind: EntryKind,
    /// Asks the system about the entry itself, and not about what it may link to.
    pub state: &'a dyn Fn() -> io::Result<FileState>,
}

/// The system calls are most of a scan's time, and a general walker adds much to them.
#[cfg(target_os = "linux")]
pub fn list_folder(path: &Path, mut visit: impl FnMut(FolderEntry<'_>)) -> io::Result<()> {
    use rustix::fs::{AtFlags, FileType, Mode, OFlags, RawDir};
    use std::os::unix::ffi::OsStrExt;

    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let folder = rustix::fs::open(path, flags, Mode::empty())?;
    let mut buffer = [std::mem::MaybeUninit::uninit(); 8 << 10];
    let mut entries = RawDir::new(&folder, &mut buffer);
    while let Some(entry) = entries.next().transpose()? {
        let name = entry.file_name();
        let stat = || rustix::fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW);
        let kind = match (entry.file_type(), name.to_bytes()) {
            (_, b"." | b"..") => continue,
            (FileType::Unknown, _) => {
                stat().map_or(FileType::Unknown, |it| FileType::from_raw_mode(it.st_mode))
            }
            (known, _) => known,
        };
        visit(FolderEntry {
            name: OsStr::from_bytes(name.to_bytes()),
            kind: match kind {
                FileType::Directory => EntryKind::Folder,
                FileType::Symlink => EntryKind::Symlink,
                _ => EntryKind::Other,
            },
            state: &|| Ok(super::linux::state_in(&stat()?)),
        });
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn list_folder(path: &Path, mut visit: impl FnMut(FolderEntry<'_>)) -> io::Result<()> {
    let only_children = walkdir::cursor::Cursor::builder().min_depth(1).max_depth(1);
    let mut cursor = only_children.build(path);
    let mut failure = None;
    while let Some(next) = cursor.next() {
        // One entry that cannot be read does not hide the others.
        let Ok(found) = next.map_err(|error| failure = error.into_io_error()) else {
            continue;
        };
        let entry = found.dir_entry();
        let metadata = || match found.parent() {
            Some(folder) => folder.symlink_metadata(entry.file_name()),
            None => walkdir::metadata(entry.path()),
        };
        visit(FolderEntry {
            name: entry.file_name(),
            kind: match entry.file_type() {
                kind if kind.is_dir() => EntryKind::Folder,
                kind if kind.is_symlink() => EntryKind::Symlink,
                _ => EntryKind::Other,
            },
            state: &|| Ok(FileState::of(&metadata()?)),
        });
    }
    failure.map_or(Ok(()), Err)
}
