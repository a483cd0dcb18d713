//! The twin of `linux.rs` and `macos.rs`.

use std::env;
use std::path::{Path, PathBuf};

use windows_sys::Win32::System::ProcessStatus::{GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::call::checked;
use super::socket::Stream;

pub fn managed_settings() -> PathBuf {
    r"C:\Program Files\ClaudeCode\managed-settings.json".into()
}

/// A write may be reported only once it leaves the cache, which can be after a later one. A watch
/// would also keep the folders above it from being renamed.
pub const WHY_NO_EVENTS_ARE_RELIABLE: Option<&str> =
    Some("this platform does not deliver file events in order");

pub fn why_events_are_unreliable(_: &Path) -> Option<String> {
    WHY_NO_EVENTS_ARE_RELIABLE.map(str::to_owned)
}

pub fn listening_process(stream: &Stream) -> Option<u32> {
    Some(stream.listening_process)
}

pub fn arguments_of(_: u32) -> Option<Vec<String>> {
    None
}

/// Only an administrator may flush a volume.
pub fn flush_file_system(_: &Path) {}

pub fn peak_memory_bytes() -> Option<u64> {
    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    let size = size_of_val(&counters) as u32;
    // SAFETY: The struct is the one that the call fills, and has that size.
    checked(unsafe { GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size) }).ok()?;
    Some(counters.PeakWorkingSetSize as u64)
}

pub fn processor_name() -> Option<String> {
    env::var("PROCESSOR_IDENTIFIER").ok()
}
