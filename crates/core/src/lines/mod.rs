//! From a line, a file or a commit to the turns that wrote it. `docs/why.md` explains the rule.

mod authorship;
mod edits;
mod origin;
mod scope;
mod target;
mod trace;
mod traced;

pub use scope::Scope;
pub use target::{NoSuchFile, Target};
pub use trace::trace;
pub use traced::{Message, Tie, Trace, Traced};
