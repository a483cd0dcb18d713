//! What Linux does differently from macOS.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, Stat};

use super::FileState;

pub fn managed_settings() -> PathBuf {
    "/etc/claude-code/managed-settings.json".into()
}

/// Events are complete and in order on all but the file systems that are named below.
pub const WHY_NO_EVENTS_ARE_RELIABLE: Option<&str> = None;

/// Why file events at `path` cannot be relied on to be complete and in order, if they cannot.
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

/// The same as [`FileState::of`] gives.
#[allow(clippy::unnecessary_cast, reason = "the types vary with the processor")]
pub(super) fn state_in(stat: &Stat) -> FileState {
    FileState {
        device: stat.st_dev as u64,
        inode: stat.st_ino as u64,
        is_regular_file: FileType::from_raw_mode(stat.st_mode).is_file(),
        has_hard_links: stat.st_nlink > 1,
        changed_at: stat.st_ctime as i64,
        size_and_times: [
            stat.st_size as u64,
            stat.st_mtime as u64,
            stat.st_mtime_nsec as u64,
            stat.st_ctime as u64,
            stat.st_ctime_nsec as u64,
        ],
    }
}

/// Calls `work` with a short path that leads to `folder`.
pub(super) fn by_short_path<T>(
    folder: &Path,
    work: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let folder = File::open(folder)?;
    work(&Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()))
}

/// The process that listens at the other end of `stream`. The kernel answers even if it is frozen.
pub fn listening_process(stream: &UnixStream) -> Option<u32> {
    let peer = rustix::net::sockopt::socket_peercred(stream).ok()?;
    u32::try_from(peer.pid.as_raw_pid()).ok()
}

/// The command line of a process, where the system tells. It is empty once the process has ended.
pub fn arguments_of(process: u32) -> Option<Vec<String>> {
    let bytes = fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
    let line = String::from_utf8_lossy(&bytes);
    Some(line.split_terminator('\0').map(str::to_owned).collect())
}

/// Waits for pending writes on the file system that holds `folder`, where the system can.
pub fn flush_file_system(folder: &Path) {
    let _ = File::open(folder).map(rustix::fs::syncfs);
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
