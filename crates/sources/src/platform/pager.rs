//! The user's pager.

use std::io::Write;
use std::process::{Command, Stdio};

use super::editor::words_of;

/// Shows the text in `$PAGER`, or else in `less`, and waits for it. Says whether there was one.
pub fn page(text: &str) -> bool {
    let words = words_of(&std::env::var("PAGER").unwrap_or_else(|_| "less -FRX".into()));
    let Some((program, arguments)) = words.split_first() else {
        return false;
    };
    let mut command = Command::new(which::which(program).unwrap_or_else(|_| program.into()));
    // A plain `less` would spell out the colours, and hold back even one line.
    if std::env::var_os("LESS").is_none() {
        command.env("LESS", "FRX");
    }
    let Ok(mut pager) = command.args(arguments).stdin(Stdio::piped()).spawn() else {
        return false;
    };
    if let Some(mut input) = pager.stdin.take() {
        // The reader may leave before the end.
        let _ = input.write_all(text.as_bytes());
    }
    let _ = pager.wait();
    true
}
