//! Gathers the evidence for a question, and quotes the reason in it or says that none is known.
//! Everything here is quoted, never composed. `docs/why.md` explains the method.

mod candidate;
mod confidence;
mod evidence;
mod hits;
mod languages;
mod pages;
mod parts;
mod project;
mod question;
mod related;
mod reply;
mod terms;
mod traced;

pub use evidence::{Evidence, examples};
pub use hits::{Length, why};
pub use languages::{ProjectLanguages, languages};
pub use pages::{Excerpt, NAME_CHARS, PAGE_CHARS, Pages, pages};
pub use question::{Inquiry, Question, as_a_question, is_a_question};
pub use reply::{
    Choice, Connection, Hints, Link, Quotation, QuotationKind, Reference, Role, Verdict, WhyHit,
    WhyReply,
};
