//! Chooses and quotes the reason for a decision, or says that no note gives it. Everything here is
//! quoted, never composed. `docs/why.md` explains the method.

mod answer;
mod candidate;
mod evidence;
mod hits;
mod judge;
mod merge;
mod outline;
mod project;
mod question;
mod quote;
mod reading;
mod reason;
mod related;
mod reply;
mod resume;
mod short;
mod terms;

pub use answer::{Length, examples, why};
pub use question::Question;
pub use reading::Reader;
pub use reply::{Connection, Passage, PassageKind, Role, WhyHit, WhyReply};
