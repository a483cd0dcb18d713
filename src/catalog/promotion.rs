//! Which notes may become a rule that every project loads.

use crate::index::{Doc, kind_hash};
use crate::note::Source;

use super::Catalog;

impl Catalog {
    /// What forbids it, as the rest of a sentence that starts with the note's path.
    pub fn why_not_promoted(&self, doc: Doc) -> Option<&'static str> {
        if !self.snapshot.row(doc).source.can_be_removed() {
            Some("is not a memory note")
        } else if self.place(doc).is_private {
            Some("is private to its project, and a rule loads in every project")
        } else if self.project(doc).claude_dir.is_none() {
            Some("is in no Claude Code folder, so it has no rules/")
        } else {
            None
        }
    }

    /// Whether to advise it. A subagent's memory and a project's own facts may be promoted on
    /// request, but have no place in every conversation.
    pub fn is_worth_promoting(&self, doc: Doc) -> bool {
        let row = self.snapshot.row(doc);
        self.why_not_promoted(doc).is_none()
            && row.source == Source::Memory
            && row.kind != kind_hash("project")
    }
}
