//! The user's own model, which reads evidence for `why` in a terminal.

mod endpoint;
mod failure;
mod reach;

pub use reach::Judge;
