//! Opening, renaming and permissions.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Read};
use std::os::windows::fs::{FileTypeExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::os::windows::io::AsRawHandle;
use std::path::{Component, Path, PathBuf, Prefix};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_IO_DEVICE, ERROR_LOCK_VIOLATION, ERROR_NETNAME_DELETED,
    ERROR_NO_SYSTEM_RESOURCES, ERROR_NOT_ENOUGH_MEMORY, ERROR_SHARING_VIOLATION,
    ERROR_TOO_MANY_OPEN_FILES,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, CreateDirectoryW, FILE_FLAG_BACKUP_SEMANTICS,
    GetFileInformationByHandle, MOVEFILE_WRITE_THROUGH, MoveFileExW,
};

use super::call::{checked, is_one_of, wide};
use super::security::for_owner_only;

/// Ends the name of a mapped file that has been replaced.
const REPLACED: &str = "replaced";

/// The flag lets a folder be opened too, so that it is refused for what it is.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS)
        .open(path)
}

pub fn is_transient(error: &io::Error) -> bool {
    is_one_of(
        error,
        &[
            ERROR_SHARING_VIOLATION,
            ERROR_LOCK_VIOLATION,
            ERROR_TOO_MANY_OPEN_FILES,
            ERROR_NOT_ENOUGH_MEMORY,
            ERROR_NO_SYSTEM_RESOURCES,
            ERROR_IO_DEVICE,
            ERROR_NETNAME_DELETED,
        ],
    )
}

/// Access is also denied to a file that is open while it is being replaced or removed.
pub fn may_be_in_use(error: &io::Error) -> bool {
    is_one_of(error, &[ERROR_SHARING_VIOLATION, ERROR_ACCESS_DENIED])
}

/// A folder that is there already keeps its access list.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), create_private_dir)?;
    let name = of_any_length(path)?;
    // SAFETY: The name ends in a NUL, and the attributes outlive the call.
    let made = for_owner_only(|access| checked(unsafe { CreateDirectoryW(name.as_ptr(), access) }));
    // Another process may have made it first.
    if path.is_dir() { Ok(()) } else { made }
}

/// The file gets its folder's access list.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).truncate(false);
    options
}

/// A real lock would end with this process. A handle that is not shared lasts with its last copy.
pub fn lock_for_a_child(path: &Path) -> io::Result<File> {
    private_file().share_mode(0).open(path)
}

pub fn inode(file: &File, _: &Metadata) -> io::Result<u64> {
    let mut about = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: The handle is open, and the struct is the one that the call fills.
    checked(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut about) })?;
    Ok(u64::from(about.nFileIndexHigh) << 32 | u64::from(about.nFileIndexLow))
}

/// Only the read-only attribute of a file has a place in a mode.
pub fn mode(metadata: &Metadata) -> u32 {
    if metadata.is_dir() {
        0o755
    } else if metadata.permissions().readonly() {
        0o444
    } else {
        0o644
    }
}

pub fn set_file_mode(file: &File, mode: u32) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

pub fn set_folder_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

/// This needs Developer Mode, or an administrator.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    if link.as_ref().with_file_name(target.as_ref()).is_dir() {
        symlink_dir(target, link)
    } else {
        symlink_file(target, link)
    }
}

pub fn remove_entry(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path)?.file_type().is_symlink_dir() {
        fs::remove_dir(path)
    } else {
        though_read_only(path, || fs::remove_file(path))
    }
}

/// A mapped file can be neither cut short nor always removed, so it is overwritten with zeros, and
/// stays under another name. Its reader sees the zeros until it opens the file again.
pub fn erase_file(path: &Path) -> io::Result<()> {
    // This fails while SQLite has the file open, so no database is wiped under it.
    let aside = aside(path);
    fs::rename(path, &aside)?;
    let mut file = OpenOptions::new().write(true).open(&aside)?;
    if file.set_len(0).is_ok() {
        drop(file);
        let _ = fs::remove_file(aside);
        return Ok(());
    }
    io::copy(&mut io::repeat(0).take(file.metadata()?.len()), &mut file)?;
    file.sync_all()
}

pub fn rename_over(from: &Path, to: &Path) -> io::Result<()> {
    though_read_only(to, || fs::rename(from, to))
}

/// On Unix a file's own permissions do not keep it from being replaced or removed.
fn though_read_only(path: &Path, change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let Err(error) = change() else {
        return Ok(());
    };
    let before = match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_file() && metadata.permissions().readonly() => {
            metadata.permissions()
        }
        _ => return Err(error),
    };
    let mut writable = before.clone();
    #[expect(
        clippy::permissions_set_readonly_false,
        reason = "it is only an attribute here"
    )]
    writable.set_readonly(false);
    fs::set_permissions(path, writable)?;
    change().inspect_err(|_| {
        let _ = fs::set_permissions(path, before);
    })
}

pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    let (from, to) = (of_any_length(from)?, of_any_length(to)?);
    // SAFETY: Both names end in a NUL.
    checked(unsafe { MoveFileExW(from.as_ptr(), to.as_ptr(), MOVEFILE_WRITE_THROUGH) })
}

/// A mapped file can be renamed, though neither replaced nor always removed. What is still mapped
/// now is removed by a later call.
pub fn move_mapped_aside(path: &Path) {
    let _ = fs::rename(path, aside(path));
    let entries = path.parent().and_then(|folder| folder.read_dir().ok());
    for entry in entries.into_iter().flatten().flatten() {
        if entry.path().extension().is_some_and(|end| end == REPLACED) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn aside(path: &Path) -> PathBuf {
    path.with_extension(format!("{:08x}.{REPLACED}", fastrand::u32(..)))
}

/// NTFS flushes a folder that is open for writing. Other file systems refuse, and offer no other
/// way, so a refusal is no error.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    let mut options = OpenOptions::new();
    options.write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    match options.open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if error.kind() == io::ErrorKind::StorageFull => Err(error),
        _ => Ok(()),
    }
}

/// A path of more than 260 characters needs a prefix, which the standard library adds only for its
/// own calls.
fn of_any_length(path: &Path) -> io::Result<Vec<u16>> {
    let path = std::path::absolute(path)?;
    let Some(Component::Prefix(start)) = path.components().next() else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let (prefix, left_off) = match start.kind() {
        Prefix::Disk(_) => (r"\\?\", 0),
        Prefix::UNC(..) => (r"\\?\UNC", 1),
        _ => ("", 0),
    };
    let rest = wide(&path).into_iter().skip(left_off);
    Ok(prefix.encode_utf16().chain(rest).collect())
}
