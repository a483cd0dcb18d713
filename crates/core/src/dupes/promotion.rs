//! Whether to advise one user rule in place of a group's notes. Every session pays for each of its
//! lines, so it must be short, nothing may oppose it, and there must be room for it.

use super::covering::says_it_all;
use super::graph::ShownGroup;
use super::group::{Member, Relation};
use super::judging::{USUAL_RULE_LINES, Verdicts, can_be_drafted};
use super::rule::is_users;
use crate::catalog::{Catalog, Loaded};
use crate::index::Doc;

/// No advice makes the files in rules/ longer than this, all together.
const MAX_USER_RULE_LINES: usize = 120;
/// A longer note is no short rule as it stands.
const MAX_UNDRAFTED_LINES: usize = 8;

const CONTESTED: &str = "Another rule says the opposite, so this one cannot hold in every project.";
const NO_ROOM: &str = "Your rules are long enough, and every session loads them. Keep these notes.";
const DECLINED: &str = "The judge drafted no short rule that says all that the notes do, and holds \
                        in every project. Keep them.";
const SECRET: &str = "A note holds a secret, and a rule loads in every project. Take it out first: \
                      `whydex audit` shows where it is.";
const TOO_LONG: &str = "No note is short and says it all, and they are too long for a judge to draft \
                        one rule. `whydex promote --edit` lets you write it.";
const FORK: &str = "One is a copy of the other, as in a fork, and too long for a rule. Keep them.";
const UNDRAFTED: &str = "No note is short and says it all. With a judge, `whydex tidy` drafts one \
                         rule, and `whydex promote --edit` lets you write it.";

pub(super) struct Promoter<'a> {
    catalog: &'a Catalog,
    verdicts: &'a Verdicts,
    lines_left: usize,
}

pub(super) enum Promotion {
    Drafted(Vec<Doc>),
    /// The first of the notes is short, and says all that the others do.
    AsWritten(Vec<Doc>),
    /// With the reason.
    NotAdvised(&'static str),
}

impl<'a> Promoter<'a> {
    pub fn new(catalog: &'a Catalog, verdicts: &'a Verdicts) -> Self {
        let is_user_rule = |&doc: &Doc| {
            is_users(catalog, catalog.snapshot.row(doc))
                && catalog.place(doc).path.ends_with("rules")
        };
        let rules = catalog.files().filter(is_user_rule);
        let rules = rules.filter_map(|doc| catalog.load_file(doc));
        let lines = rules.map(|rule| rule.document.body.lines().count());
        Self {
            catalog,
            verdicts,
            lines_left: MAX_USER_RULE_LINES.saturating_sub(lines.sum()),
        }
    }

    /// `None` unless several projects have one of the `notes`. Also gives those for which a judge
    /// could draft a rule, if none has been asked yet.
    pub fn consider(
        &mut self,
        group: &ShownGroup,
        mut notes: Vec<&Member>,
    ) -> Option<(Promotion, Vec<Doc>)> {
        let catalog = self.catalog;
        notes.retain(|note| catalog.is_worth_promoting(note.doc));
        self.in_several_projects(&notes)?;
        notes.retain(|note| {
            let note = catalog.load_file(note.doc);
            note.is_some_and(|note| note.document.secrets().is_empty())
        });
        let Some(docs) = self.in_several_projects(&notes) else {
            return Some((Promotion::NotAdvised(SECRET), Vec::new()));
        };
        if group.is_contested || self.lines_left < USUAL_RULE_LINES {
            let reason = if group.is_contested {
                CONTESTED
            } else {
                NO_ROOM
            };
            return Some((Promotion::NotAdvised(reason), Vec::new()));
        }
        // One file and its exact copy are a fork's, and no rule that was taught twice.
        let is_fork = group.relation == Relation::Identical && notes.len() == 2;
        notes.retain(|note| !is_fork && can_be_drafted(catalog, note.doc));
        let obstacle = match self.in_several_projects(&notes) {
            Some(_) => UNDRAFTED,
            None if is_fork => FORK,
            None => TOO_LONG,
        };
        // A draft is free of doubt only for notes that the judge itself has called one rule.
        let label = |note: &&Member| self.verdicts.group_of(note.key);
        let first = notes.iter().find_map(label);
        notes.retain(|note| first.is_some() && label(note) == first);
        let keys = Vec::from_iter(notes.iter().map(|note| note.key));
        if let Some(drafted) = self.verdicts.drafted(&keys) {
            let drafted = drafted.rule.as_ref().and_then(|rule| {
                notes.retain(|note| rule.notes.contains(&note.key));
                let docs = self.in_several_projects(&notes)?;
                Some(self.if_room(rule.text.lines().count(), Promotion::Drafted(docs)))
            });
            return Some((
                drafted.unwrap_or(Promotion::NotAdvised(DECLINED)),
                Vec::new(),
            ));
        }
        let undrafted = self.in_several_projects(&notes).unwrap_or_default();
        let promotion = match self.as_written(docs) {
            Some((docs, lines)) => self.if_room(lines, Promotion::AsWritten(docs)),
            None if undrafted.is_empty() => Promotion::NotAdvised(obstacle),
            None => self.if_room(USUAL_RULE_LINES, Promotion::NotAdvised(UNDRAFTED)),
        };
        Some((promotion, undrafted))
    }

    fn in_several_projects(&self, notes: &[&Member]) -> Option<Vec<Doc>> {
        let project = |note: &Member| self.catalog.place(note.doc).project;
        let is_in_several = notes.iter().any(|it| project(it) != project(notes[0]));
        is_in_several.then(|| notes.iter().map(|note| note.doc).collect())
    }

    /// The notes with the one that says it all first, and about how many lines its rule would take.
    fn as_written(&self, mut docs: Vec<Doc>) -> Option<(Vec<Doc>, usize)> {
        let notes = docs.iter().map(|&doc| self.catalog.load_file(doc));
        let notes: Vec<Loaded> = notes.collect::<Option<_>>()?;
        let longest = (0..notes.len()).rev();
        let longest = longest.max_by_key(|&nth| notes[nth].document.body.len())?;
        let lines = notes[longest].document.body.trim().lines().count();
        docs[..=longest].rotate_right(1);
        // A title, a description and each note's summary in MEMORY.md may add a paragraph.
        let added = 2 * (2 + notes.len());
        (lines <= MAX_UNDRAFTED_LINES && says_it_all(&notes[longest], &notes))
            .then_some((docs, lines + added))
    }

    fn if_room(&mut self, lines: usize, promotion: Promotion) -> Promotion {
        let Some(left) = self.lines_left.checked_sub(lines) else {
            return Promotion::NotAdvised(NO_ROOM);
        };
        self.lines_left = left;
        promotion
    }
}
