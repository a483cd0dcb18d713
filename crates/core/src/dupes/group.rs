//! A group as it is reported: its members, the evidence and the advice.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::judging::{RuleKey, key_of_note};
use crate::catalog::{Catalog, DocumentInfo, Suggestion};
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
    /// Whether a judge has compared all of its notes.
    pub judged: bool,
    /// How many of them it has compared.
    pub judged_notes: usize,
    pub relation: Relation,
    pub score: f32,
    /// Notes before instructions, and the newest first. A conflict has one camp and then the other.
    pub notes: Vec<Member>,
    /// Words that most of the members' quotes have.
    pub shared: Vec<String>,
    #[serde(flatten)]
    pub advice: Advice,
    /// The best first. `keep` is always among them, and those after it are doubtful.
    pub suggestions: Vec<Suggestion>,
    /// The notes for which a judge could draft one rule. They are valid where a member's `doc` is.
    #[serde(skip)]
    pub(super) undrafted: Vec<Doc>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    #[serde(flatten)]
    pub note: DocumentInfo,
    /// The line in which the note states its rule.
    pub quote: String,
    /// A hash of its path and its text.
    pub fingerprint: String,
    /// Its side of a conflict: 1 or 2.
    pub camp: Option<u8>,
    /// Whether it is the user's own, and no project's.
    #[serde(skip)]
    pub(super) is_everywhere: bool,
    /// Whether it is a memory note, and not another agent's.
    #[serde(skip)]
    pub is_changeable: bool,
    #[serde(skip)]
    pub(super) key: RuleKey,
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

/// No project is on both sides, and neither side is a rule of the user's, which loads everywhere.
pub(super) fn can_hold_apart(members: &[Member]) -> bool {
    members.iter().all(|ours| {
        let is_at_odds =
            |it: &Member| it.camp != ours.camp && it.note.project_id == ours.note.project_id;
        !ours.is_everywhere && !members.iter().any(is_at_odds)
    })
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
    pub fn camp(&self, camp: u8) -> impl Iterator<Item = &Member> {
        self.notes.iter().filter(move |it| it.camp == Some(camp))
    }

    /// Whether it could become one rule, once a judge has drafted that.
    pub fn awaits_draft(&self) -> bool {
        !self.undrafted.is_empty()
    }

    /// Whether each side of a conflict can hold in its own projects.
    pub fn can_hold_apart(&self) -> bool {
        self.relation == Relation::Conflict && can_hold_apart(&self.notes)
    }

    /// Whether those of its notes that have these ids still say what they said when it was found.
    pub fn is_current(&self, catalog: &Catalog, ids: &[String]) -> bool {
        let mut named = self.notes.iter().filter(|it| ids.contains(&it.note.id));
        named.all(|member| {
            let doc = catalog.find(&member.note.id, |_| true).ok().flatten();
            let note = doc.and_then(|doc| catalog.load_file(doc));
            note.is_some_and(|note| key_of_note(&note.document) == member.key)
        })
    }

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
