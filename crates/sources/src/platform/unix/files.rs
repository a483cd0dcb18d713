//! Opening, renaming and permissions.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    let flags = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
    OpenOptions::new().read(true).custom_flags(flags).open(path)
}

/// Whether an error comes from a shortage or from the device, and may pass by itself.
pub fn is_transient(error: &io::Error) -> bool {
    use rustix::io::Errno;
    matches!(
        Errno::from_io_error(error),
        Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM | Errno::IO | Errno::STALE)
    )
}

/// Makes a folder that only its owner can enter, or closes one that is open to others.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    if mode(&fs::metadata(path)?) & 0o077 != 0 {
        set_folder_mode(path, 0o700)?;
    }
    Ok(())
}

/// Options for a file that only its owner can read.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600);
    options
}

/// Whether an error may only mean that another program has the file open.
pub fn may_be_in_use(_: &io::Error) -> bool {
    false
}

/// Takes a lock that lasts for as long as the child that inherits the file.
pub fn lock_for_a_child(path: &Path) -> io::Result<File> {
    let file = private_file().open(path)?;
    file.try_lock()?;
    Ok(file)
}

/// The number that `FileState` has for an open file.
pub fn inode(_: &File, metadata: &Metadata) -> io::Result<u64> {
    Ok(metadata.ino())
}

/// The permissions, as the undo journal keeps them.
pub fn mode(metadata: &Metadata) -> u32 {
    metadata.permissions().mode() & 0o7777
}

pub fn set_file_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

pub fn set_folder_mode(folder: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(mode))
}

pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Removes a file, or a symlink to anything.
pub fn remove_entry(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

/// Leaves none of a file's bytes in its folder, even while another process has it mapped.
pub fn erase_file(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

pub fn rename_over(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Fails if there is something at `to`.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    let mut from = tempfile::TempPath::try_from_path(from)?;
    from.disable_cleanup(true);
    Ok(from.persist_noclobber(to)?)
}

/// A mapped file can be replaced here, so it stays.
pub fn move_mapped_aside(_: &Path) {}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}
