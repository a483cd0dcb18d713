//! Watches the notes and serves answers on a local socket; and the client that does without.

mod build;
mod client;
mod control;
mod embedder;
mod interests;
#[cfg(all(test, target_os = "linux"))]
mod interleavings;
mod lock;
mod logging;
mod paths;
mod protocol;
mod server;
mod service;
mod status;
mod watcher;
mod watches;

pub use client::Client;
pub use control::{Started, start, stop};
pub use logging::log_to_stderr_if_asked;
pub use server::run;
pub use service::Service;
pub use status::{DaemonStatus, Mode, State, status};
