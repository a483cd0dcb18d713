//! Answers a viewer's request, and prints nothing. [`engine::Engine`] is the way in.

pub mod audit;
pub mod catalog;
pub mod decisions;
pub mod dupes;
pub mod engine;
pub mod index;
pub mod inventory;
pub mod lines;
pub mod recall;
pub mod search;
#[cfg(test)]
mod tests;
pub mod tidy;
pub mod weights;
pub mod why;
