//! What to do about a group, and the command that does it.

use serde::{Deserialize, Serialize};

use super::Relation;
use crate::catalog::Catalog;
use crate::index::Doc;
use crate::note::Source;
use crate::sources::ProjectKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Promote,
    Merge,
    Drop,
    Review,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Advice {
    pub action: Action,
    pub advice: String,
    pub command: Option<String>,
}

/// `docs` has the newest note first.
pub(super) fn advise(catalog: &Catalog, relation: Relation, docs: &[Doc]) -> Advice {
    let row = |doc: &Doc| catalog.snapshot.row(*doc);
    let project = |doc: &Doc| catalog.place(*doc).project;
    let notes: Vec<Doc> = docs
        .iter()
        .copied()
        .filter(|doc| row(doc).source.is_topic())
        .collect();
    let advice = |action, advice: &str, command: Option<(&str, &[Doc])>| Advice {
        action,
        advice: advice.to_owned(),
        command: command.map(|(verb, docs)| {
            docs.iter().fold(format!("whydex {verb}"), |line, &doc| {
                line + " " + &catalog.id(doc)
            })
        }),
    };
    let load_together = docs.iter().all(|doc| {
        project(doc) == project(&docs[0]) || catalog.project(*doc).kind == ProjectKind::User
    });
    if relation == Relation::Conflict {
        let older = notes
            .get(1..)
            .filter(|older| !older.is_empty())
            .unwrap_or(&notes);
        return if load_together && !older.is_empty() {
            advice(
                Action::Review,
                "They steer one project both ways. Forget or edit the one that no longer holds.",
                Some(("forget", older)),
            )
        } else {
            advice(
                Action::Review,
                "Projects may differ on purpose. If these should not, `whydex forget` the outdated one.",
                None,
            )
        };
    }

    let loads_with = |instruction: &Doc, note: &Doc| {
        let owner = catalog.project(*instruction);
        let is_everywhere = owner.kind == ProjectKind::User
            && owner.claude_dir == catalog.project(*note).claude_dir;
        row(instruction).source == Source::Instructions
            && (is_everywhere || project(instruction) == project(note))
    };
    let instructions: Vec<&Doc> = docs
        .iter()
        .filter(|doc| row(doc).source == Source::Instructions)
        .collect();
    let covered: Vec<Doc> = notes
        .iter()
        .copied()
        .filter(|note| instructions.iter().any(|doc| loads_with(doc, note)))
        .collect();
    // A subagent's memory, or a project's own facts, have no place in every conversation.
    let is_general = |doc: &Doc| {
        row(doc).source == Source::Memory && row(doc).kind != crate::index::kind_hash("project")
    };
    let shareable: Vec<Doc> = notes
        .iter()
        .copied()
        .filter(|doc| !catalog.place(*doc).is_private && is_general(doc))
        .collect();
    let mut seen = foldhash::HashSet::default();
    let repeated: Vec<Doc> = notes
        .iter()
        .copied()
        .filter(|doc| !seen.insert(row(doc).place))
        .collect();
    if !covered.is_empty() {
        advice(
            Action::Drop,
            "An instruction file already says this. Unless the note adds something, drop it.",
            Some(("forget", &covered)),
        )
    } else if shareable
        .iter()
        .any(|doc| project(doc) != project(&shareable[0]))
    {
        advice(
            Action::Promote,
            "Promote it to a user rule, which every project loads.",
            Some(("promote", &shareable)),
        )
    } else if !repeated.is_empty() {
        advice(
            Action::Merge,
            "Merge them: move what matters into the newest, and forget the rest.",
            Some(("forget", &repeated)),
        )
    } else {
        advice(
            Action::Review,
            "Each copy serves only its own project or agent. Keep them in step.",
            None,
        )
    }
}
