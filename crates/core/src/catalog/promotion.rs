//! Which notes may become a rule that every project loads, and which are only stubs.

use crate::index::{Doc, kind_hash};
use whydex_text::Document;
use whydex_text::note::{Source, links};
use whydex_text::{Folded, Literal, fold, lexicon};

use super::{Catalog, Loaded};

/// A shorter name, such as "app", is as often an ordinary word.
const MIN_PROJECT_NAME_CHARS: usize = 5;

impl Catalog {
    pub fn is_team_memory(&self, doc: Doc) -> bool {
        let path = self.snapshot.path(doc).unwrap_or_default();
        self.place(doc).is_team_memory(path.as_ref())
    }

    /// What forbids it, as the rest of a sentence that starts with the note's path.
    pub fn why_not_promoted(&self, doc: Doc) -> Option<&'static str> {
        if !self.snapshot.row(doc).source.is_memory_note() {
            Some("is not a memory note")
        } else if self.is_team_memory(doc) {
            Some("is team memory, which your collaborators would lose")
        } else if self.place(doc).is_private() {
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

    /// Whether a text has words such as "this repo", which mean something else in each project.
    pub fn speaks_of_own_project(text: &str) -> bool {
        let text = fold(text);
        lexicon::list("this-project")
            .iter()
            .any(|phrase| text.contains(&*fold(phrase)))
    }

    /// Whether the rule says "this repo" or names it. Its **Why:** is not read, since a rule that was
    /// learnt in one repository may hold in all.
    pub fn is_about_own_project(&self, loaded: &Loaded) -> bool {
        let (note, name) = (&loaded.document, fold(&self.project(loaded.doc).name));
        let is_telling = name.chars().count() >= MIN_PROJECT_NAME_CHARS;
        let rule = [
            note.description.as_deref(),
            note.statement(),
            note.how_to_apply(),
        ];
        rule.into_iter().flatten().any(|text| {
            Self::speaks_of_own_project(text)
                || is_telling && Literal::new(&name).is_in(&Folded::new(text))
        })
    }

    /// Whether it only tells where its text went, as one named "Merged into other.md" does.
    pub fn is_stub(note: &Document) -> bool {
        let name = &note.name;
        (name.contains(".md") || name.contains("[["))
            && links(name).first().is_some_and(|link| {
                let words = format!("{} {}", &name[..link.span.start], &name[link.span.end..]);
                lexicon::list("moved").any_is_in(&Folded::new(&words))
            })
    }
}
