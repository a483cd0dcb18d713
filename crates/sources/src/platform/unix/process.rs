//! Starting, ending and outliving processes.

use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use rustix::process::{Pid, Signal};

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

/// Makes every file that this process creates from now on private, a library's too.
pub fn keep_new_files_private() {
    rustix::process::umask(rustix::fs::Mode::RWXG | rustix::fs::Mode::RWXO);
}

/// The user, as the system names them.
pub fn user_id() -> io::Result<String> {
    Ok(rustix::process::getuid().as_raw().to_string())
}

/// The time that all of this process's threads have spent on a core.
pub fn cpu_time() -> Duration {
    let mut time = libc::timespec::default();
    // SAFETY: The pointer is to a value of the type that the call fills in.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub fn host_name() -> Option<String> {
    Some(rustix::system::uname().nodename().to_str().ok()?.to_owned())
}
