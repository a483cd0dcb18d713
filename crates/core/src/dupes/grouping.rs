//! The groups among all notes.
//!
//! Groups are formed from every note that the asker may see, and a filter then chooses among their
//! members. So a group has the same key and score under any filter, and no filter brings back a
//! group that was kept.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::advice::Adviser;
use super::comparison::{Comparison, DEFAULT_THRESHOLD};
use super::content::shared_words;
use super::graph::{Graph, ShownGroup, fingerprints};
use super::group::{Action, Group, Member, Relation};
use super::judging::Verdicts;
use super::rule::is_users;
use crate::catalog::{Catalog, Filter, Selection};
use crate::index::Row;
use whydex_models::Vectors;
use whydex_sources::store::kept::{Kept, KeptItem};
use whydex_text::note::Source;

/// Which groups are asked for.
pub struct Wanted<'a> {
    pub filter: &'a Filter,
    pub selection: &'a Selection,
    /// All that the viewer may see. Groups are made of that, whatever the filter.
    pub visible: &'a Selection,
    /// Only groups with a member in one of its places.
    pub involving: Option<&'a Selection>,
    pub threshold: f32,
    pub kept: &'a Kept,
    pub with_kept: bool,
    pub verdicts: &'a Verdicts,
}

/// The strongest first, and conflicts after all duplicates.
pub fn groups(catalog: &Catalog, vectors: Option<&Vectors>, wanted: &Wanted<'_>) -> Vec<Group> {
    let comparison = Comparison::of(catalog, vectors, |row| wanted.visible.admits(row));
    let found =
        Graph::new(&comparison, wanted.threshold, wanted.verdicts).groups_at(wanted.threshold);

    let row = |copy: &Member| catalog.snapshot.row(copy.doc);
    let mut shown_groups = Vec::new();
    for whole in &found {
        let Some(shown) = whole.shown(&comparison, |copy| wanted.shows(catalog, row(copy))) else {
            continue;
        };
        let rows = || shown.copies.iter().map(row);
        let is_involved =
            |involving: &Selection| rows().any(|row| involving.admits_place(row.place));
        if wanted.involving.is_none_or(is_involved) && rows().any(|row| wanted.asks_for(row)) {
            shown_groups.push(shown);
        }
    }
    let mut groups = finish(catalog, shown_groups, wanted.kept, wanted.verdicts);
    groups.retain(|group| wanted.with_kept || !group.kept);
    groups.sort_by(|a, b| {
        let is_conflict = |group: &Group| group.relation == Relation::Conflict;
        is_conflict(a)
            .cmp(&is_conflict(b))
            .then(b.score.total_cmp(&a.score))
            .then(b.notes.len().cmp(&a.notes.len()))
            .then_with(|| a.notes[0].note.path.cmp(&b.notes[0].note.path))
    });
    groups
}

/// The whole groups that were printed with `keys`, at whichever threshold, and with `vectors` or
/// by words alone. A key that no group has is left out.
pub fn groups_with_keys(
    catalog: &Catalog,
    vectors: Option<&Vectors>,
    visible: &Selection,
    keys: &[String],
    verdicts: &Verdicts,
) -> Vec<Group> {
    let mut missing: HashSet<&str> = keys.iter().map(String::as_str).collect();
    let mut shown_groups = Vec::new();
    for vectors in vectors.map(Some).into_iter().chain([None]) {
        let comparison = Comparison::of(catalog, vectors, |row| visible.admits(row));
        // Nearly every key was printed at the default, where there are far fewer pairs to judge.
        for lowest in [DEFAULT_THRESHOLD, 0.0] {
            let graph = Graph::new(&comparison, lowest, verdicts);
            for percent in (lowest * 100.0) as u8..=100 {
                for whole in graph.groups_at(f32::from(percent) / 100.0) {
                    let is_wanted = missing.remove(whole.key(&comparison).as_str());
                    if is_wanted {
                        shown_groups.extend(whole.shown(&comparison, |_| true));
                    }
                }
                if missing.is_empty() {
                    return finish(catalog, shown_groups, &Kept::default(), verdicts);
                }
            }
        }
    }
    finish(catalog, shown_groups, &Kept::default(), verdicts)
}

impl Wanted<'_> {
    /// Instruction files are cited beside notes, and compared with each other only on request.
    fn asks_for(&self, row: &Row) -> bool {
        row.source != Source::Instructions || !self.filter.sources.is_empty()
    }

    fn shows(&self, catalog: &Catalog, row: &Row) -> bool {
        if self.asks_for(row) {
            return self.selection.admits(row);
        }
        is_users(catalog, row) || self.selection.admits_place(row.place)
    }
}

fn finish(
    catalog: &Catalog,
    mut shown_groups: Vec<ShownGroup>,
    kept: &Kept,
    verdicts: &Verdicts,
) -> Vec<Group> {
    // There is room for only so many user rules, and those that most projects have come first.
    shown_groups.sort_by_cached_key(|shown| {
        let projects = HashSet::from_iter(shown.copies.iter().map(|it| &it.note.project_id));
        let is_kept = kept.covers(&fingerprints(&shown.copies), |_| true);
        (is_kept, Reverse(projects.len()), shown.key.clone())
    });
    let members = shown_groups.iter().flat_map(|shown| &shown.copies);
    let mut adviser = Adviser::new(catalog, verdicts, members);
    let group = |shown: ShownGroup| {
        let counsel = adviser.advise(&shown);
        let notes = shown.copies;
        // To keep both sides of a conflict is not to keep a note that one project has twice.
        let counts = |record: &KeptItem| {
            counsel.advice.action == Action::Review
                || record.key == shown.key
                || !record.summary.starts_with(Relation::Conflict.name())
        };
        let judged = notes.iter().filter_map(|it| verdicts.group_of(it.key));
        let judged_notes = judged.count();
        Group {
            kept: kept.covers(&fingerprints(&notes), counts),
            judged: judged_notes == notes.len(),
            judged_notes,
            key: shown.key,
            relation: shown.relation,
            score: shown.score,
            shared: shared_words(notes.iter().map(|note| note.quote.as_str())),
            notes,
            advice: counsel.advice,
            suggestions: counsel.suggestions,
            undrafted: counsel.undrafted,
        }
    };
    shown_groups.into_iter().map(group).collect()
}
