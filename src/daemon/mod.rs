//! The daemon, which watches the notes and answers on a local socket, and its client, which works
//! an answer out itself when there is no daemon.

mod build;
mod client;
mod control;
mod embedder;
mod interests;
mod lock;
mod logging;
mod paths;
mod protocol;
mod server;
mod service;
mod status;
mod syncer;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod watcher;
mod watches;

pub use client::DaemonClient;
pub use control::{start, stop};
pub use logging::{log_to_stderr, log_to_stderr_if_asked};
pub use server::run;
pub use service::LoginService;
pub use status::{DaemonState, DaemonStatus, WatchMode, status};
pub use syncer::sync_in_background;
