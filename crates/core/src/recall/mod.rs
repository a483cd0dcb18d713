//! What an agent is told unasked.

mod judge;
mod known;
mod like;
mod prompt;
mod written;

pub use known::{Known, Listener};
pub use like::{LikeHit, like};
pub use prompt::{Recalled, examples, recall, recall_beyond};
pub use written::{Remarks, matches_of, written};

#[cfg(test)]
mod tests;
