//! All decisions of some projects, with what a judge has said of them and what it has yet to read.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use super::decision::{Basis, Decision, Found, Status, Successor};
use super::stretch::Stretch;
use super::verdicts::{Pointer, Quote, Reading, TurnVersion, Verdicts};
use super::{explicit, written};
use crate::catalog::{Catalog, Loaded, Selection};
use crate::engine::Fresh;
use crate::index::{Doc, Row};
use whydex_sources::Project;
use whydex_text::note::Source;

pub struct Gathered<'a> {
    fresh: &'a Fresh,
    scope: &'a Selection,
    verdicts: Verdicts,
    /// The oldest first.
    found: Vec<Found>,
    /// By their documents' ids.
    turns: HashMap<u64, (Doc, TurnVersion)>,
    /// The time of the newest turn that was passed over. Nothing from then or before is listed.
    horizon: Option<i64>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Unjudged {
    pub stretches: Vec<Stretch>,
    pub comparisons: Vec<Comparison>,
}

impl<'a> Gathered<'a> {
    /// `scope` picks projects and no dates, since a decision of any day may be the one that
    /// replaces another. It admits no rewound turn. Of the turns that hold a decision, the newest
    /// `depth` are read.
    pub fn new(
        fresh: &'a Fresh,
        scope: &'a Selection,
        verdicts: Verdicts,
        now: Timestamp,
        depth: usize,
    ) -> Result<Self> {
        let mut gathered = Self {
            fresh,
            scope,
            verdicts,
            found: Vec::new(),
            turns: HashMap::default(),
            horizon: None,
        };
        gathered.add_files(&fresh.catalog, |it| it.source.is_memory_note(), now)?;
        if let Some(records) = &fresh.records {
            gathered.add_files(records, |it| it.source == Source::Adr, now)?;
        }
        if let Some(turns) = &fresh.turns {
            gathered.add_turns(turns, depth)?;
        }
        gathered.put_in_order();
        gathered.drop_repeats();
        gathered.drop_dismissed();
        gathered.mark_replaced();
        Ok(gathered)
    }

    pub fn is_whole(&self) -> bool {
        self.horizon.is_none()
    }

    /// The newest first. The options of one question stay in their order.
    pub fn list(self, selection: &Selection, status: Option<Status>) -> Vec<Decision> {
        let is_known = |it: &Found| !it.needs_a_judge || self.verdicts.compared.contains(&it.key());
        let selected = self.found.into_iter().filter(|it| {
            Some(it.row.modified) > self.horizon && selection.admits(&it.row) && is_known(it)
        });
        let mut decisions = Vec::from_iter(selected.map(|it| it.decision));
        decisions.retain(|it| status.is_none_or(|status| status == it.status));
        decisions.sort_by_key(|it| Reverse(it.note.modified));
        decisions
    }

    /// Of private projects, only the `allowed` are in it.
    pub fn unjudged(&self, selection: &Selection, allowed: &[String]) -> Result<Unjudged> {
        let layout = &self.fresh.catalog.layout;
        let allowed = Vec::from_iter(
            allowed
                .iter()
                .flat_map(|it| layout.projects_called_exactly(it)),
        );
        let may_send = |row: &Row| {
            let place = layout.any_place(row.place);
            selection.admits(row)
                && place.is_some_and(|it| it.private_to.iter().all(|it| allowed.contains(it)))
        };
        let (mut projects, mut first_checkouts) =
            (BTreeMap::<_, Vec<_>>::new(), HashMap::default());
        for found in self.found.iter().filter(|it| may_send(&it.row)) {
            let Decision { status, basis, .. } = found.decision;
            if (basis, status) != (Basis::Choice, Status::Rejected)
                && let Some(place) = layout.any_place(found.row.place)
            {
                let first = first_checkouts.entry(place.project).or_insert_with(|| {
                    let checkouts =
                        layout.with_checkouts(&[place.project], Project::is_checkout_of);
                    checkouts.into_iter().min()
                });
                projects.entry(*first).or_default().push(found);
            }
        }
        let comparisons = projects
            .values()
            .flat_map(|it| Comparison::of_project(it, &self.verdicts));
        let stretches = self
            .fresh
            .turns
            .as_ref()
            .map(|it| self.unread(it, &may_send));
        Ok(Unjudged {
            stretches: stretches.transpose()?.unwrap_or_default(),
            comparisons: comparisons.collect(),
        })
    }

    fn docs_in(&self, catalog: &Catalog, is_wanted: impl Fn(&Row) -> bool) -> Vec<Doc> {
        let is_admitted = |row: &Row| is_wanted(row) && self.scope.admits(row);
        let files = catalog.files();
        files
            .filter(|&doc| is_admitted(catalog.snapshot.row(doc)))
            .collect()
    }

    fn add_files(
        &mut self,
        catalog: &Catalog,
        is_wanted: fn(&Row) -> bool,
        now: Timestamp,
    ) -> Result<()> {
        let docs = self.docs_in(catalog, is_wanted);
        let files = docs.par_iter().filter_map(|&doc| catalog.load_file(doc));
        let found = files.map(|file| written::decision_in(catalog, &file, self.scope, now));
        let found: Vec<Option<Found>> = found.collect::<Result<_>>()?;
        self.found.extend(found.into_iter().flatten());
        Ok(())
    }

    fn add_turns(&mut self, turns: &Catalog, depth: usize) -> Result<()> {
        let row = |doc: Doc| turns.snapshot.row(doc);
        for doc in self.docs_in(turns, |_| true) {
            let (document, identity) = (row(doc).id, row(doc).identity);
            (self.turns).insert(document, (doc, TurnVersion { document, identity }));
        }
        let mut marked = turns.snapshot.turns_that_mark_a_decision()?;
        marked.retain(|&doc| self.scope.admits(row(doc)));
        let pointers = self.readings().flat_map(|it| &it.pointers);
        let pointed_at = pointers.filter_map(|it| Some(self.turns.get(&it.decision.document)?.0));
        let all = marked.iter().copied().chain(pointed_at);
        let mut times = Vec::from_iter(all.map(|doc| row(doc).modified));
        times.sort_unstable_by_key(|&time| Reverse(time));
        let horizon = times.get(depth).copied();
        self.horizon = horizon;
        let is_recent = |doc: Doc| Some(row(doc).modified) > horizon;
        marked.retain(|&doc| is_recent(doc));
        for turn in marked.into_iter().filter_map(|doc| turns.load(doc)) {
            (self.found).extend(explicit::decisions_in(turns, &turn, self.scope)?);
        }
        let quoted = |quote: &Quote| {
            let &(doc, version) = self.turns.get(&quote.document)?;
            // It may have grown since the snapshot was taken.
            let turn = (turns.load(doc)).filter(|it| it.document.identity() == version.identity)?;
            let text = turn.document.body.get(quote.span.clone())?.to_owned();
            Some((turn, text))
        };
        let decision = |pointer: &Pointer| {
            (self.turns.get(&pointer.decision.document)).filter(|it| is_recent(it.0))?;
            let (turn, text) = quoted(&pointer.decision)?;
            let why = pointer.why.as_ref().and_then(quoted).map(|(_, text)| text);
            let found = Found::new(turns, &turn, Basis::Judge, &text, why.as_deref());
            Some(found.with_status(if pointer.is_rejected {
                Status::Rejected
            } else {
                Status::InForce
            }))
        };
        let judged = Vec::from_iter(
            self.readings()
                .flat_map(|it| &it.pointers)
                .filter_map(decision),
        );
        self.found.extend(judged);
        Ok(())
    }

    /// Those whose turns the viewer may see, all of them and unchanged.
    fn readings(&self) -> impl Iterator<Item = &Reading> {
        let is_current = |turn: &TurnVersion| {
            self.turns
                .get(&turn.document)
                .is_some_and(|it| it.1 == *turn)
        };
        let readings = self.verdicts.readings.iter();
        readings.filter(move |it| it.turns.iter().all(is_current))
    }

    fn put_in_order(&mut self) {
        self.found.sort_by_cached_key(|Found { decision, .. }| {
            let note = &decision.note;
            let turn = note.turn.as_ref().map(|it| it.turn.clone());
            (note.modified, turn, note.path.clone())
        });
    }

    /// A resumed session repeats turns, and an approved plan may also open the next session. The
    /// last one stays, since a decision may be taken again after it was replaced.
    fn drop_repeats(&mut self) {
        let mut seen = HashSet::default();
        self.found.reverse();
        self.found.retain(|Found { decision: it, .. }| {
            // The titles of two plans or records may be alike by chance.
            let why = (it.why.as_ref()).filter(|_| matches!(it.basis, Basis::Plan | Basis::Record));
            let said = (&it.decision, &it.question, why, it.status);
            seen.insert(format!("{:?}", (&it.note.project_id, it.private, said)))
        });
        self.found.reverse();
    }

    /// The options of one question go together.
    fn drop_dismissed(&mut self) {
        let subject = |Found { row, decision, .. }: &Found| {
            let words = decision.question.as_ref().unwrap_or(&decision.decision);
            (row.id, words.clone())
        };
        let dismissed = self
            .found
            .iter()
            .filter(|it| self.verdicts.dismissed.contains(&it.key()));
        let dismissed = HashSet::from_iter(dismissed.map(subject));
        self.found.retain(|it| !dismissed.contains(&subject(it)));
    }

    fn mark_replaced(&mut self) {
        let positions = HashMap::<_, usize>::from_iter(self.found.iter().map(Found::key).zip(0..));
        for (old, new) in &self.verdicts.replacements {
            if let (Some(&old), Some(&new)) = (positions.get(old), positions.get(new)) {
                let Decision { note, decision, .. } = &self.found[new].decision;
                let successor = Successor::new(note, decision.clone());
                let old = &mut self.found[old].decision;
                old.status = Status::Replaced;
                old.replaced_by.get_or_insert(successor);
            }
        }
    }

    /// The turns of one stretch are equally private, so that its verdict is shown to all who may
    /// see any of them.
    fn unread(&self, turns: &Catalog, may_send: &impl Fn(&Row) -> bool) -> Result<Vec<Stretch>> {
        let read = HashSet::from_iter(self.readings().flat_map(|it| &it.turns));
        let mut unread = Vec::from_iter(self.turns.values().filter(|it| !read.contains(&it.1)));
        unread.retain(|(doc, _)| may_send(turns.snapshot.row(*doc)));
        let mut loaded = Vec::from_iter(unread.iter().filter_map(|(doc, _)| turns.load(*doc)));
        loaded.sort_by_cached_key(|it| (it.document.modified, it.document.line, it.label()));
        let audience = |turn: &Loaded| {
            let place = turns.place(turn.doc);
            (place.project, place.private_to.clone())
        };
        let mut sessions = BTreeMap::<_, Vec<_>>::new();
        for turn in loaded {
            let before = match turn.is_a_reply() {
                true => turns.turn_before(&turn, self.scope)?,
                false => None,
            };
            let before = before.filter(|it| audience(it) == audience(&turn));
            let session = turn.turn.as_ref().map(|it| it.session.clone());
            let key = (session.unwrap_or_default(), audience(&turn));
            sessions.entry(key).or_default().push((turn, before));
        }
        let cut = sessions
            .iter()
            .flat_map(|((session, _), its)| Stretch::cut(session, turns, its));
        Ok(cut.collect())
    }
}
