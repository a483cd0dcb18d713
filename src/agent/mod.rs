//! Gives coding agents recall: an MCP server and a hook. Both only read.

mod call;
mod context;
mod conversation;
pub mod decisions;
mod digest;
mod event;
pub mod evidence;
pub mod hook;
mod lenient;
mod listing;
pub mod mcp;
mod prompt;
pub mod quote;
mod scope;
mod sessions;
mod stdio;
pub mod tidy;
mod tools;
mod why;
mod written;
