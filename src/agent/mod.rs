//! Gives coding agents recall: a hook, and MCP tools on stdio and over HTTP.

mod call;
mod connector;
mod context;
mod conversation;
pub mod decisions;
mod digest;
mod event;
pub mod evidence;
pub mod hook;
mod host;
pub mod http;
mod lenient;
mod listing;
pub mod mcp;
mod prompt;
pub mod quote;
mod remember;
mod scope;
mod sessions;
mod stdio;
pub mod tidy;
mod tools;
mod why;
mod written;
