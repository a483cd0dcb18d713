//! Faults that tests cannot cause from outside. A release build has none.

use std::io;
use std::sync::atomic::{AtomicU32, Ordering};

/// The argument of the fault `name`, given as `WHYDEX_FAULT=name` or `WHYDEX_FAULT=name:argument`.
pub fn injected(name: &str) -> Option<String> {
    let fault = cfg!(debug_assertions).then(|| std::env::var("WHYDEX_FAULT").ok())??;
    let (given, argument) = fault.split_once(':').unwrap_or((&fault, ""));
    (given == name).then(|| argument.to_owned())
}

/// Marks a point in a change to a user's files. At the nth, `kill:n` ends the process,
/// `fail-once:n` fails, and `full-disk:n` fails from then on.
pub fn step() -> io::Result<()> {
    static STEPS: AtomicU32 = AtomicU32::new(0);
    let step = STEPS.fetch_add(1, Ordering::Relaxed);
    let planned = |name| injected(name)?.parse::<u32>().ok();
    if planned("kill") == Some(step) {
        crate::platform::terminate(std::process::id(), true)?;
    }
    let fails = planned("fail-once") == Some(step)
        || planned("full-disk").is_some_and(|first| step >= first);
    if fails {
        Err(io::ErrorKind::StorageFull.into())
    } else {
        Ok(())
    }
}
