//! Children that cannot outlive their task, or this process.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// Its input closes however this process ends, so no signal's meaning has to be changed here.
const WATCH: &str =
    r#"trap '' HUP TERM TTIN TTOU; read _; kill 0; command -p rm -rf "$1"; kill -9 0"#;

/// Ends the children, and all that they have started, when it is dropped or this process ends.
pub struct Tether {
    /// It leads the children's process group.
    watcher: Child,
}

impl Tether {
    /// `scratch` is a folder to remove if this process is ended before it can do so.
    pub fn new(scratch: &Path) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCH, "whydex"]).arg(scratch);
        let shell = super::process::detached(&mut shell).stdin(Stdio::piped());
        Ok(Self {
            watcher: shell.process_group(0).spawn()?,
        })
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command
            .process_group(self.watcher.id().cast_signed())
            .spawn()
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.watcher), Signal::KILL);
        let _ = self.watcher.wait();
    }
}
