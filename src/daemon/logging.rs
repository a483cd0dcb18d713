//! Where log records go: to a bounded file for the daemon, and to stderr for any other command.
//!
//! No record holds a query or a note's text. Other crates promise no such thing, so theirs are
//! left out.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};
use flexi_logger::{
    Cleanup, Criterion, DeferredNow, Duplicate, ErrorChannel, FileSpec, LogSpecification, Logger,
    Naming,
};
use log::{LevelFilter, Record};

use whydex_sources::Setup;
use whydex_sources::platform;
use whydex_text::{one_line, shorten};

pub(super) const VARIABLE: &str = "WHYDEX_LOG";
const MAX_FILE_BYTES: u64 = 256 * 1024;
const MAX_RECORD_CHARS: usize = 1000;

/// The file that the daemon is writing to.
pub(super) fn log_file(setup: &Setup) -> PathBuf {
    file_spec(setup).as_pathbuf(Some("rCURRENT"))
}

pub fn log_to_stderr_if_asked() -> Result<()> {
    if let Some(level) = asked_level()? {
        logger(level).start()?;
    }
    Ok(())
}

/// For a server, whose service manager keeps the lines.
pub fn log_to_stderr() -> Result<()> {
    logger(asked_level()?.unwrap_or(LevelFilter::Info)).start()?;
    log_panics();
    Ok(())
}

/// Also writes to stderr, for a terminal or a service manager, unless the daemon `is_detached`.
pub(super) fn log_to_file(setup: &Setup, is_detached: bool) -> Result<()> {
    let level = asked_level()?.unwrap_or(LevelFilter::Info);
    let to_stderr = if is_detached {
        Duplicate::None
    } else {
        Duplicate::All
    };
    let to_file = logger(level)
        .log_to_file(file_spec(setup))
        .append()
        .rotate(
            Criterion::Size(MAX_FILE_BYTES),
            Naming::Numbers,
            Cleanup::KeepLogFiles(1),
        )
        .cleanup_in_background_thread(false)
        .duplicate_to_stderr(to_stderr);
    let _ = platform::create_private_dir_and_parent(&setup.instance_cache_dir());
    match to_file.start() {
        // Dropping the handle would close the file.
        Ok(handle) => std::mem::forget(handle),
        // A log that cannot be written is no reason to stop answering.
        Err(error) => {
            logger(level).start()?;
            log::warn!("cannot write {}: {error}", log_file(setup).display());
        }
    }
    log_panics();
    Ok(())
}

/// A panic's message may quote the text that was being worked on, so only its place is logged.
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| match panic.location() {
        Some(location) => log::error!("panicked at {location}"),
        None => log::error!("panicked"),
    }));
}

fn asked_level() -> Result<Option<LevelFilter>> {
    let Some(value) = std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    let level = value.to_string_lossy().trim().parse().ok();
    level.map(Some).with_context(|| {
        format!("{VARIABLE} must be off, error, warn, info or debug, not {value:?}")
    })
}

fn file_spec(setup: &Setup) -> FileSpec {
    FileSpec::default()
        .directory(setup.instance_cache_dir())
        .basename("daemon")
        .suppress_timestamp()
}

fn logger(level: LevelFilter) -> Logger {
    // It is matched as a prefix, and so takes in each crate of the workspace.
    let own_records = LogSpecification::builder()
        .module(env!("CARGO_CRATE_NAME"), level)
        .build();
    Logger::with(own_records)
        .format(format_record)
        .error_channel(ErrorChannel::DevNull)
        .panic_if_error_channel_is_broken(false)
}

/// One line, even if a path in the record holds line ends or escape sequences.
fn format_record(
    out: &mut dyn io::Write,
    now: &mut DeferredNow,
    record: &Record,
) -> io::Result<()> {
    let message = record.args().to_string();
    write!(
        out,
        "{} {:5} {}",
        now.format_rfc3339(),
        record.level(),
        shorten(&one_line(&message), MAX_RECORD_CHARS)
    )
}
