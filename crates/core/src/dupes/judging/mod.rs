//! The steps in which a large model judges rules, be it the user's judge or an agent.
//!
//! Rules are filed by topic, the rules of a topic are compared, and a group that several projects
//! have gets a short draft. `pending` says which batches are due, `batch` checks each reply, and
//! `verdicts` remembers the outcome by the rules' contents. Nothing here calls a model.

mod batch;
mod pending;
mod short_rule;
mod verdicts;

pub use batch::{Batch, JudgeReply};
pub use pending::{Pending, RuleScope, pending, pending_drafts};
pub(super) use short_rule::{USUAL_RULE_LINES, can_be_drafted};
pub use verdicts::Verdicts;
pub(crate) use verdicts::{RuleKey, key_of_note};
