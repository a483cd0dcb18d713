//! Starting, ending and outliving processes.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use windows_sys::Win32::Foundation::{FILETIME, HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS, GetCurrentProcess, GetProcessTimes,
    PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, TerminateProcess, WaitForSingleObject,
};

use super::call::{checked, open_process};
use super::security::user_of;

/// What a Unix shell reports of a process that was killed.
const KILLED: u32 = 137;
const LONGEST_END_IN_MS: u32 = 3000;

/// The child has no console, so closing ours or pressing Ctrl-C there does not end it.
pub fn detached(command: &mut Command) -> &mut Command {
    // A child inherits these whatever it is given as its own, and whoever reads our output would
    // wait until the child had ended.
    for handle in [
        io::stdin().as_raw_handle(),
        io::stdout().as_raw_handle(),
        io::stderr().as_raw_handle(),
    ] {
        // SAFETY: The call takes no pointers, and only fails if there is no such handle.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    // The folder that a process works in can be neither removed nor renamed.
    let folder = std::env::var_os("SystemRoot").unwrap_or_else(|| "/".into());
    command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .current_dir(folder)
        .creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP)
}

/// [`detached`] has done this.
pub fn leave_session() {}

/// A process without a console cannot be asked to end, so this always uses force.
pub fn terminate(process: u32, _by_force: bool) -> io::Result<()> {
    let process = open_process(process, PROCESS_TERMINATE | PROCESS_SYNCHRONIZE)?;
    // SAFETY: The handle is open, with the rights for both calls.
    unsafe {
        checked(TerminateProcess(process.as_raw_handle(), KILLED))?;
        WaitForSingleObject(process.as_raw_handle(), LONGEST_END_IN_MS);
    }
    Ok(())
}

pub fn on_termination(stop: impl Fn(bool) + Send + 'static) -> io::Result<()> {
    type Stop = Box<dyn Fn(bool) + Send>;
    static STOP: Mutex<Option<Stop>> = Mutex::new(None);

    /// Windows calls this on a thread of its own.
    extern "system" fn on_event(event: u32) -> i32 {
        if let Some(stop) = &*STOP.lock().unwrap_or_else(PoisonError::into_inner) {
            stop(event == CTRL_C_EVENT);
        }
        1
    }

    *STOP.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(stop));
    // SAFETY: The handler has the signature that the call asks for, and lives for good.
    checked(unsafe { SetConsoleCtrlHandler(Some(on_event), 1) })
}

/// There is no such limit here.
pub fn survive_file_size_limit() {}

/// Files get the access list of their folder.
pub fn keep_new_files_private() {}

pub fn user_id() -> io::Result<String> {
    user_of(std::process::id())
}

/// The time that all of this process's threads have spent on a core.
pub fn cpu_time() -> Duration {
    let mut times = [FILETIME::default(); 4];
    let [created, ended, kernel, user] = &mut times;
    // SAFETY: The handle is this process's own, and each pointer is to a value of the right type.
    unsafe { GetProcessTimes(GetCurrentProcess(), created, ended, kernel, user) };
    let ticks =
        |time: &FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Duration::from_nanos(100 * (ticks(kernel) + ticks(user)))
}

pub fn host_name() -> Option<String> {
    std::env::var("COMPUTERNAME").ok()
}
