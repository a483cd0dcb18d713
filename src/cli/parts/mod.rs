//! The optional parts of whydex, which `setup` turns on and off and `doctor` checks.
//!
//! A part that has a command of its own implements [`SetupPart`] beside that command.

mod part;
mod plugin;

use super::{archive::ArchivePart, daemon::DaemonPart, judge::JudgePart, semantic::SemanticPart};
use crate::clients::CLIENTS;
pub use part::{Check, PartState, SetupPart};

/// In the order in which they are offered. The daemon is last, so that it starts with the rest.
pub fn all_parts() -> impl Iterator<Item = &'static dyn SetupPart> {
    let own: [&dyn SetupPart; 4] = [&ArchivePart, &SemanticPart, &JudgePart, &DaemonPart];
    CLIENTS.iter().map(|it| it as &dyn SetupPart).chain(own)
}
