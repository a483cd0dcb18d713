//! Everything that depends on the operating system, named by what the rest of whydex wants done.
//!
//! `unix/` and `windows/` export the same names, and so do `linux.rs`, `macos.rs` and
//! `windows/host.rs`. The other files are the same code everywhere.

mod atomic;
mod clock;
mod editor;
mod files;
mod folders;
mod identity;
#[cfg(target_os = "linux")]
mod linux;
mod listing;
#[cfg(all(unix, not(target_os = "linux")))]
mod macos;
mod pager;
mod paths;
mod retry;
mod shell;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
use linux as host;
#[cfg(all(unix, not(target_os = "linux")))]
use macos as host;
#[cfg(unix)]
use unix as family;
#[cfg(windows)]
use windows as family;
#[cfg(windows)]
use windows::host;

pub use atomic::{
    Durability, StagedFile, rename_over_mapped, sync_folder_of, write_atomically, write_over_mapped,
};
pub use clock::Clock;
pub use editor::{edit_file, edit_text};
pub use family::files::{
    create_private_dir, erase_file, inode, is_transient, lock_for_a_child, mode, private_file,
    remove_entry, set_file_mode, set_folder_mode, symlink,
};
pub use family::lock::{is_locked, lock_readable, try_lock_readable};
pub use family::process::{
    cpu_time, detached, host_name, keep_new_files_private, leave_session, on_termination,
    survive_file_size_limit, terminate, user_id,
};
pub use family::socket::{Listener, Stream, connect, listen};
pub use family::tether::Tether;
pub use files::{create_private_dir_and_parent, is_absent, open_regular, read_bytes, read_opened};
pub use folders::{FOLDER_VARIABLES, Folders, HOME_VARIABLE, second_config_home};
pub use host::{
    WHY_NO_EVENTS_ARE_RELIABLE, arguments_of, flush_file_system, listening_process,
    managed_settings, peak_memory_bytes, processor_name, why_events_are_unreliable,
};
pub use identity::{FileId, FileState, FolderId};
pub use listing::{EntryKind, FolderEntry, list_folder};
pub use pager::page;
pub use paths::{is_on_network, plain_path, real_path, with_forward_slashes};
pub use retry::retry_while_in_use;
pub use shell::Shell;

/// Whether a file answers to its name in any letter case, as it does by default.
pub const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));
/// Whether Claude Code may compose the letters and accents of a path before it makes a slug.
pub const COMPOSES_NAMES: bool = cfg!(target_os = "macos");
/// Whether a path begins with a drive.
pub const HAS_DRIVES: bool = cfg!(windows);

/// Where the person's answer can be read when stdin is a pipe.
pub const TERMINAL: &str = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };

/// What starts a user's programs at login.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Launcher {
    Systemd,
    Launchd,
    StartupFolder,
}

impl Launcher {
    pub const NATIVE: Self = if cfg!(windows) {
        Self::StartupFolder
    } else if cfg!(target_os = "macos") {
        Self::Launchd
    } else {
        Self::Systemd
    };

    /// Containers, some distributions and some set-ups of WSL do without systemd.
    pub fn is_running(self) -> bool {
        self != Self::Systemd || std::path::Path::new("/run/systemd/system").is_dir()
    }
}
