//! Search, deduplicate and audit Claude Code's memory across every repository.
//!
//! whydex is a program: its commands and their JSON are its interface. This library holds the
//! program, and exports only the way to run it.

mod agent;
mod bench;
mod cli;
mod clients;
mod daemon;
mod judge;
mod tui;

/// Made-up notes, for `benches/`.
#[doc(hidden)]
pub use bench::synthetic;

/// Runs the `whydex` command with this process's arguments, and returns its exit code.
pub fn main() -> std::process::ExitCode {
    cli::main()
}

/// What `why` prints, for `eval/`.
#[doc(hidden)]
pub use cli::why_screen;
