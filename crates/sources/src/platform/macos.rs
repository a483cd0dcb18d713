//! What macOS does differently from Linux. Any other Unix is treated the same.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn managed_settings() -> PathBuf {
    let folder = if cfg!(target_os = "macos") {
        "/Library/Application Support/ClaudeCode"
    } else {
        "/etc/claude-code"
    };
    Path::new(folder).join("managed-settings.json")
}

/// FSEvents merges events and may reorder them, so a marker's event vouches for no earlier one.
pub const WHY_NO_EVENTS_ARE_RELIABLE: Option<&str> =
    Some("this platform does not deliver file events in order");

pub fn why_events_are_unreliable(_: &Path) -> Option<String> {
    WHY_NO_EVENTS_ARE_RELIABLE.map(str::to_owned)
}

/// Calls `work` with a short path that leads to `folder`. `$TMPDIR` is itself long here.
pub(super) fn by_short_path<T>(
    folder: &Path,
    work: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let link = tempfile::Builder::new()
        .prefix("whydex-")
        .make_in("/tmp", |link| std::os::unix::fs::symlink(folder, link))?;
    work(link.path())
}

pub fn listening_process(_: &UnixStream) -> Option<u32> {
    None
}

pub fn arguments_of(_: u32) -> Option<Vec<String>> {
    None
}

pub fn flush_file_system(_: &Path) {}

pub fn peak_memory_bytes() -> Option<u64> {
    None
}

pub fn processor_name() -> Option<String> {
    let output = Command::new("/usr/sbin/sysctl")
        .args(["-n", "machdep.cpu.brand_string"])
        .output()
        .ok()?;
    let name = String::from_utf8(output.stdout).ok()?;
    output.status.success().then(|| name.trim().to_owned())
}
