//! Faults that tests cannot cause from outside. A release build has none.

use std::io;
use std::sync::atomic::{AtomicU32, Ordering};

/// The argument of the fault `name`, given as `WHYDEX_FAULT=name` or `WHYDEX_FAULT=name:argument`.
/// Commas part several faults.
pub fn injected(name: &str) -> Option<String> {
    if !cfg!(debug_assertions) {
        return None;
    }
    let faults = std::env::var("WHYDEX_FAULT").ok()?;
    faults.split(',').find_map(|fault| {
        let (given, argument) = fault.split_once(':').unwrap_or((fault, ""));
        (given == name).then(|| argument.to_owned())
    })
}

pub fn is_injected(name: &str) -> bool {
    injected(name).is_some()
}

/// Stops this thread for good, as a read from a dead network drive would.
pub fn hang_if_injected(name: &str) {
    while is_injected(name) {
        std::thread::park();
    }
}

/// Marks a point in a change to a user's files. At the nth, `kill:n` ends the process,
/// `fail-once:n` fails, and `full-disk:n` fails from then on.
pub fn step() -> io::Result<()> {
    static STEPS: AtomicU32 = AtomicU32::new(0);
    let step = next_step(&STEPS, "kill");
    let is_full = planned_step("full-disk").is_some_and(|first| step >= first);
    fail_if(is_full || planned_step("fail-once") == Some(step))
}

/// Marks a point in a change to the index's files. At the nth, `kill-in-commit:n` ends the process.
pub fn commit_step() {
    static STEPS: AtomicU32 = AtomicU32::new(0);
    next_step(&STEPS, "kill-in-commit");
}

/// Marks a point in a change to the archive. At the nth, `kill-in-archive:n` ends the process, and
/// `full-archive:n` fails from then on.
pub fn archive_step() -> io::Result<()> {
    static STEPS: AtomicU32 = AtomicU32::new(0);
    let step = next_step(&STEPS, "kill-in-archive");
    fail_if(planned_step("full-archive").is_some_and(|first| step >= first))
}

/// At the step that the fault `kill` plans, ends as `kill -9` would, with nothing cleaned up.
fn next_step(steps: &AtomicU32, kill: &str) -> u32 {
    let step = steps.fetch_add(1, Ordering::Relaxed);
    if planned_step(kill) == Some(step) {
        let _ = crate::platform::terminate(std::process::id(), true);
        std::process::abort()
    }
    step
}

fn planned_step(name: &str) -> Option<u32> {
    injected(name)?.parse().ok()
}

fn fail_if(is_full: bool) -> io::Result<()> {
    if is_full {
        return Err(io::ErrorKind::StorageFull.into());
    }
    Ok(())
}
