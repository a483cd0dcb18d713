//! A group as it is reported: its members, the evidence and the advice.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::catalog::{DocumentInfo, Suggestion};
use crate::index::Doc;
use whydex_text::counted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Relation {
    Identical,
    Duplicate,
    Conflict,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    /// The same under any filter and after any rebuild, until a member's text changes.
    pub key: String,
    /// Whether the user has said to leave it.
    pub kept: bool,
    pub relation: Relation,
    pub score: f32,
    /// Notes before instructions, and the newest first.
    pub notes: Vec<Member>,
    /// Words that most of the members' quotes have.
    pub shared: Vec<String>,
    #[serde(flatten)]
    pub advice: Advice,
    /// The best first. `keep` is always among them, and those after it are doubtful.
    pub suggestions: Vec<Suggestion>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    #[serde(flatten)]
    pub note: DocumentInfo,
    /// The line in which the note states its rule.
    pub quote: String,
    /// A hash of its path and its text.
    pub fingerprint: String,
    /// Valid only in the process and the snapshot in which the note was compared.
    #[serde(skip)]
    pub(super) doc: Doc,
}

/// The best suggestion, in words.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Advice {
    pub action: Action,
    pub advice: String,
    pub command: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Promote,
    Merge,
    Drop,
    Review,
}

impl Relation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Identical => "identical",
            Self::Duplicate => "duplicate",
            Self::Conflict => "conflict",
        }
    }
}

impl Group {
    /// Such as "duplicate: 3 notes in 2 projects".
    pub fn title(&self) -> String {
        let projects: HashSet<&str> = self
            .notes
            .iter()
            .map(|member| &*member.note.project_id)
            .collect();
        format!(
            "{}: {} in {}",
            self.relation.name(),
            counted(self.notes.len(), "note"),
            counted(projects.len(), "project")
        )
    }
}
