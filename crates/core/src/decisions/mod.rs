//! What was decided, and whether it still holds. Each decision is a quotation.
//!
//! `written.rs` and `explicit.rs` find those that need no judge. A judge is sent the `stretch`es of
//! sessions and then a `comparison` of the decisions, and `verdicts.rs` keeps what it pointed at.

mod comparison;
mod decision;
mod explicit;
mod gathering;
mod stretch;
mod verdicts;
mod wording;
mod written;

pub use comparison::{Comparison, Review};
pub use decision::{Basis, Decision, Status, Successor};
pub use explicit::marks_a_decision;
pub use gathering::{Gathered, Unjudged};
pub use stretch::{Claim, Stretch};
pub use verdicts::Verdicts;
