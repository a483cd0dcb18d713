//! What can be learned about another process, where the platform tells.

use std::os::unix::net::UnixStream;

/// The process that listens at the other end of `stream`. The kernel answers even if it is frozen.
#[cfg(target_os = "linux")]
pub fn listening_process(stream: &UnixStream) -> Option<u32> {
    let peer = rustix::net::sockopt::socket_peercred(stream).ok()?;
    u32::try_from(peer.pid.as_raw_pid()).ok()
}

#[cfg(not(target_os = "linux"))]
pub fn listening_process(_: &UnixStream) -> Option<u32> {
    None
}

/// The command line of a process. It is empty once the process has ended.
pub fn arguments_of(process: u32) -> Vec<String> {
    let bytes = std::fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&bytes)
        .split_terminator('\0')
        .map(str::to_owned)
        .collect()
}

/// Makes every file that this process creates from now on private, a library's too.
pub fn keep_new_files_private() {
    rustix::process::umask(rustix::fs::Mode::RWXG | rustix::fs::Mode::RWXO);
}
