//! Runs the hook before anything else is parsed, since it must never fail.

use std::ffi::OsString;
use std::time::Instant;

use clap::Parser;
use clap::error::ErrorKind;

use super::commands::{Cli, Command};
use crate::agent;
use whydex_sources::Setup;

/// Whether `hook` is the command, even in a line that clap would reject.
pub fn is_hook(arguments: &[OsString]) -> bool {
    let mut words = arguments.iter().skip(1);
    let mut follows_a_flag = false;
    while let Some(word) = words.next() {
        let is_a_flag = word.as_encoded_bytes().starts_with(b"-");
        if word == "--root" || word == "--color" {
            // Its value, unless that was left out.
            if words.next().is_some_and(|value| value == "hook")
                && Cli::try_parse_from(arguments).is_err()
            {
                return true;
            }
        } else if word == "hook" {
            return true;
        } else if word == "help"
            // This begins a query, as in `whydex git hook`.
            || !(is_a_flag || follows_a_flag)
            || word
                .to_str()
                .is_some_and(<Command as clap::Subcommand>::has_subcommand)
        {
            return false;
        } else {
            follows_a_flag = is_a_flag;
        }
    }
    false
}

/// Exit 2 would erase the user's prompt, so nothing here has a way to fail.
pub fn run(arguments: &[OsString]) {
    let started = Instant::now();
    std::panic::set_hook(Box::new(|_| {}));
    let _ = crate::daemon::log_to_stderr_if_asked();
    let _ = std::panic::catch_unwind(|| match super::frequent::parse(arguments) {
        Ok(cli) => {
            let client = match cli.command {
                Command::Hook(hook) => hook.client,
                _ => None,
            };
            if let Ok(setup) = Setup::from_environment(&cli.root) {
                agent::hook::run(&setup, client, started);
            }
        }
        Err(error) if error.kind() == ErrorKind::DisplayHelp || error.use_stderr() => {
            drop(error.print())
        }
        Err(_) => {}
    });
}
