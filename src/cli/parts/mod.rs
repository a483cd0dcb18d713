//! The optional parts of whydex, which `setup` turns on and off and `doctor` checks.
//!
//! A part that has a command of its own implements [`Part`] beside that command.

mod part;
mod plugin;

use super::{archive::ArchivePart, daemon::DaemonPart, semantic::SemanticPart};
use crate::plugin::Client;
pub use part::{Check, Part, State};

/// In the order in which they are offered. The daemon is last, so that it starts with the rest.
pub const PARTS: [&dyn Part; 5] = [
    &Client::ClaudeCode,
    &Client::Codex,
    &ArchivePart,
    &SemanticPart,
    &DaemonPart,
];
