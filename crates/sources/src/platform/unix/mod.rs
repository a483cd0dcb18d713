//! What Linux and macOS have in common.

pub mod files;
pub mod lock;
pub mod process;
pub mod socket;
pub mod status;
pub mod tether;
