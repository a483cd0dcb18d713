//! Gives coding agents recall: an MCP server and a prompt hook. Both only read.

mod conversation;
pub mod hook;
pub mod mcp;
mod quote;
mod tools;

use std::path::PathBuf;

use crate::catalog::Filter;

/// What an agent may see. `working_in` is its folder, where it has told us.
fn agent_filter(working_in: Option<PathBuf>) -> Filter {
    // Claude Code reads and writes the memory of the folder that it was launched in, wherever it goes from there.
    let launched_in = std::env::var_os("CLAUDE_PROJECT_DIR")
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute());
    let folder = launched_in
        .or(working_in)
        .or_else(|| std::env::current_dir().ok())
        .unwrap_or_default();
    Filter {
        agent_in: Some(folder),
        ..Filter::default()
    }
}
