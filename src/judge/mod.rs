//! The user's own model, which reads evidence for `why` and compares rules for `tidy`.

mod endpoint;
mod failure;
mod reach;
mod reply;

pub use reach::Judge;
pub use reply::json_in;
