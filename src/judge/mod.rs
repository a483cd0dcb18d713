//! The user's own model, which reads evidence for `why` in a terminal.

mod endpoint;
mod failure;
mod reach;
mod reply;

pub use reach::Judge;
pub use reply::json_in;
