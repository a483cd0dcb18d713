//! The command line: a file for each command, and what they share.

mod agent;
mod archive;
mod audit;
mod bench;
mod browse;
mod combine;
mod commands;
mod consent;
mod console;
mod context;
mod daemon;
mod decisions;
mod diffs;
mod doctor;
mod dupes;
mod edit;
mod filters;
mod forget;
mod frequent;
mod hook;
mod index;
mod judge;
mod keep;
mod list;
mod log;
mod manual;
mod parts;
mod progress;
mod projects;
mod remote;
mod render;
mod search;
mod semantic;
mod serve;
mod setup;
mod shorthand;
mod show;
mod status;
mod tidy;
mod undo;
mod web;
mod why;

use std::path::PathBuf;
use std::process::ExitCode;

use commands::run;
use console::Console;
use context::Exit;
pub use why::why_screen;
use whydex_sources::platform::Clock;

pub fn main() -> ExitCode {
    whydex_sources::platform::survive_file_size_limit();
    let arguments: Vec<_> = std::env::args_os().collect();
    if hook::is_hook(&arguments) {
        hook::run(&arguments);
        return ExitCode::SUCCESS;
    }
    let cli = shorthand::parse(arguments);
    let exit = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let color = cli.color;
        run(cli).unwrap_or_else(|error| {
            Console::new(color, PathBuf::new(), Clock::SYSTEM).error(&format!("{error:#}"));
            Exit::Failure
        })
    }));
    ExitCode::from(exit.unwrap_or(Exit::Failure) as u8)
}
