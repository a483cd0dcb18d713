//! What an agent is told unasked.

mod judge;
mod like;
mod prompt;
mod written;

pub use like::{LikeHit, like};
pub use prompt::{Recalled, examples, recall};
pub use written::{Remarks, written};

#[cfg(test)]
mod tests;
