//! Windows. What each function is for is said at its twin in `unix/` or `linux.rs`, and the comments
//! here say what differs.

mod call;
pub mod files;
pub mod host;
pub mod lock;
pub mod process;
mod security;
pub mod socket;
pub mod status;
pub mod tether;
