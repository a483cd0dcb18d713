//! Everything that depends on the operating system.

#[cfg(not(unix))]
compile_error!("whydex needs Linux, macOS or another Unix. On Windows, use WSL.");

mod atomic;
mod clock;
mod editor;
mod identity;
mod process;

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
pub use std::os::unix::fs::symlink;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
pub use std::os::unix::net::{UnixListener as Listener, UnixStream as Stream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use atomic::{Durability, StagedFile, sync_folder_of, write_atomically};
pub use clock::Clock;
pub use editor::{edit_file, edit_text};
pub use identity::{FileId, FolderId};
pub use process::{arguments_of, keep_new_files_private, listening_process};
use rustix::process::{Pid, Signal};
use walkdir::os::unix::MetadataExt;

pub const IS_MACOS: bool = cfg!(target_os = "macos");
const IS_LINUX: bool = cfg!(target_os = "linux");

pub fn managed_settings() -> PathBuf {
    let folder = if IS_MACOS {
        "/Library/Application Support/ClaudeCode"
    } else {
        "/etc/claude-code"
    };
    Path::new(folder).join("managed-settings.json")
}

/// What `stat` says of a file. An edit that keeps size and mtime still moves the ctime.
pub struct FileState {
    pub inode: u64,
    pub has_hard_links: bool,
    pub changed_at: i64,
    fields: [u64; 6],
}

impl FileState {
    pub fn of(metadata: &walkdir::Metadata) -> Self {
        let times = [
            metadata.mtime(),
            metadata.mtime_nsec(),
            metadata.ctime(),
            metadata.ctime_nsec(),
        ]
        .map(i64::cast_unsigned);
        Self {
            inode: metadata.ino(),
            has_hard_links: metadata.nlink() > 1,
            changed_at: metadata.ctime(),
            fields: [
                metadata.ino(),
                metadata.size(),
                times[0],
                times[1],
                times[2],
                times[3],
            ],
        }
    }

    pub fn digest(&self, seed: u64) -> u64 {
        xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::bytes_of(&self.fields), seed)
    }
}

/// Opens a regular file. A FIFO or a device is an error, and never a wait.
pub fn open_regular(path: &Path) -> io::Result<(File, fs::Metadata)> {
    let flags = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(flags)
        .open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok((file, metadata))
    } else {
        Err(io::Error::other("not a regular file"))
    }
}

pub fn read_bytes(path: &Path, limit: u64) -> io::Result<(Vec<u8>, fs::Metadata)> {
    let (file, metadata) = open_regular(path)?;
    if metadata.len() > limit {
        return Err(io::Error::other(format!(
            "larger than the limit of {} MB",
            limit >> 20
        )));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok((bytes, metadata))
}

/// Whether an error only says that there is nothing at the path.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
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
        fs::set_permissions(path, permissions(0o700))?;
    }
    Ok(())
}

/// For a folder directly inside one of our own, which must be as private as it is.
pub fn create_private_dir_and_parent(path: &Path) -> io::Result<()> {
    path.ancestors().take(2).try_for_each(create_private_dir)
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

pub fn inode(metadata: &fs::Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

pub fn mode(metadata: &fs::Metadata) -> u32 {
    metadata.permissions().mode() & 0o7777
}

pub fn permissions(mode: u32) -> fs::Permissions {
    fs::Permissions::from_mode(mode)
}

/// Why file events at `path` cannot be relied on to be complete and in order, if they cannot.
#[cfg(target_os = "linux")]
pub fn why_events_are_unreliable(path: &Path) -> Option<String> {
    // NFS, SMB, SMB2, CIFS, FUSE, 9P, Ceph, AFS, VirtualBox: others write there without our kernel
    // knowing.
    const SHARED: [u32; 9] = [
        0x6969,
        0x517b,
        0xfe53_4d42,
        0xff53_4d42,
        0x6573_5546,
        0x0102_1997,
        0x00c3_6400,
        0x5346_414f,
        0x786f_4256,
    ];
    let kind = rustix::fs::statfs(path).ok()?.f_type as u32;
    SHARED
        .contains(&kind)
        .then(|| format!("{} is on a network or FUSE file system", path.display()))
}

#[cfg(not(target_os = "linux"))]
pub fn why_events_are_unreliable(_: &Path) -> Option<String> {
    Some("this platform does not deliver file events in order".into())
}

pub fn listen(path: &Path) -> io::Result<Listener> {
    let listener = with_socket_address(path, |address| Listener::bind(address))?;
    fs::set_permissions(path, permissions(0o600))?;
    Ok(listener)
}

/// Never waits: a daemon that has stopped accepting has a full backlog, which is an error here.
pub fn connect(path: &Path) -> io::Result<Stream> {
    use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};
    with_socket_address(path, |address| {
        let stream = Stream::from(rustix::net::socket(
            AddressFamily::UNIX,
            SocketType::STREAM,
            None,
        )?);
        stream.set_nonblocking(true)?;
        rustix::net::connect(&stream, &SocketAddrUnix::new(address)?)?;
        stream.set_nonblocking(false)?;
        Ok(stream)
    })
}

/// A socket's address holds about a hundred bytes. Linux can name a deep folder by its descriptor.
fn with_socket_address<T>(path: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if IS_LINUX && path.as_os_str().len() > 100 => {
            let folder = File::open(folder)?;
            open(
                &Path::new("/proc/self/fd")
                    .join(folder.as_raw_fd().to_string())
                    .join(name),
            )
        }
        _ => open(path),
    }
}

/// For a process that is to outlive this one, and hold none of its pipes.
pub fn detached(command: &mut Command) -> &mut Command {
    command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .current_dir("/")
}

/// Leaves the terminal's session, so that closing it or pressing Ctrl-C there does not end us.
pub fn leave_session() {
    let _ = rustix::process::setsid();
}

pub fn terminate(process: u32, by_force: bool) -> io::Result<()> {
    let process = Pid::from_raw(process.cast_signed()).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(rustix::process::kill_process(
        process,
        if by_force { Signal::KILL } else { Signal::TERM },
    )?)
}

/// Calls `stop` on another thread at each request to end the process, with whether it is a Ctrl-C.
pub fn on_termination(stop: impl Fn(bool) + Send + 'static) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    std::thread::spawn(move || signals.forever().for_each(|signal| stop(signal == SIGINT)));
    Ok(())
}

/// Makes a write past the file size limit an error, as on a full disk, and not the end of the
/// process.
pub fn survive_file_size_limit() {
    let _ = signal_hook::flag::register(
        signal_hook::consts::SIGXFSZ,
        Arc::new(AtomicBool::new(false)),
    );
}

/// Waits for pending writes on the file system that holds `folder`, where the platform can.
pub fn flush_file_system(folder: &Path) {
    #[cfg(target_os = "linux")]
    let _ = File::open(folder).map(rustix::fs::syncfs);
    #[cfg(not(target_os = "linux"))]
    let _ = folder;
}

pub fn user_id() -> u32 {
    rustix::process::getuid().as_raw()
}

/// The most memory that this process has held, where the platform tells.
pub fn peak_memory_bytes() -> Option<u64> {
    let kilobytes = proc_field("/proc/self/status", "VmHWM")?;
    Some(kilobytes.trim_end_matches(" kB").parse::<u64>().ok()? * 1024)
}

pub fn processor_name() -> Option<String> {
    proc_field("/proc/cpuinfo", "model name")
}

fn proc_field(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| {
        Some(
            line.strip_prefix(name)?
                .split_once(':')?
                .1
                .trim()
                .to_owned(),
        )
    })
}
