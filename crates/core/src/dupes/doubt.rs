//! Reasons to have the user look at a group before its notes are made one.

use super::graph::ShownGroup;
use super::group::Relation;
use super::instruction::{Instruction, instructions_in};
use crate::catalog::{Catalog, Loaded};
use crate::index::Doc;
use whydex_text::Document;
use whydex_text::note::{BlockKind, links, typed_blocks};

/// Below this score, notes often share a subject and not a rule.
const SURE_SCORE: f32 = 0.7;
/// So many headings or dividers make a note a collection. One with no description needs one fewer.
const MIN_TOPICS: usize = 3;
const MIN_INDEX_ENTRIES: usize = 2;

pub(super) fn about_merging(
    catalog: &Catalog,
    group: &ShownGroup,
    docs: &[Doc],
) -> Option<&'static str> {
    if group.score < SURE_SCORE {
        Some("They are only somewhat alike. Read them, and keep them unless they are one rule.")
    } else if group.relation != Relation::Identical
        && any(catalog, docs, |loaded| is_collection(&loaded.document))
    {
        Some("One of them covers several subjects. Keep them, or move the shared part by hand.")
    } else {
        None
    }
}

pub(super) fn about_promoting(
    catalog: &Catalog,
    group: &ShownGroup,
    docs: &[Doc],
) -> Option<&'static str> {
    if any(catalog, docs, |loaded| catalog.is_about_own_project(loaded)) {
        Some("It speaks of its own project. Keep them, unless it holds in every project.")
    } else if group.relation == Relation::Identical && docs.len() == 2 {
        // A rule that was taught twice is worded in two ways.
        Some(
            "One is a copy of the other, as in a fork. Keep them, unless it holds in every project.",
        )
    } else if first_grants_more(catalog, docs) {
        Some("One allows what another does not. Keep them, unless that holds in every project.")
    } else {
        about_merging(catalog, group, docs)
    }
}

/// Whether the first note, which would become the rule, has an exception that another note lacks.
fn first_grants_more(catalog: &Catalog, docs: &[Doc]) -> bool {
    let notes = docs.iter().filter_map(|&doc| catalog.load_file(doc));
    let notes = Vec::from_iter(notes.map(|note| instructions_in(&note.document)));
    let notes = Vec::from_iter(notes.iter().map(|note| Instruction::all(note)));
    let mut grants = notes.iter().take(1).flatten().filter(|it| it.grants());
    grants.any(|grant| !notes.iter().all(|note| grant.is_carried_by(note)))
}

fn any(catalog: &Catalog, docs: &[Doc], test: impl Fn(&Loaded) -> bool) -> bool {
    docs.iter()
        .any(|&doc| catalog.load_file(doc).is_some_and(|loaded| test(&loaded)))
}

/// Whether it has sections on several subjects, or is an index of other notes.
fn is_collection(note: &Document) -> bool {
    let (body, parts) = (&note.body, note.labelled_parts());
    let blocks = typed_blocks(body);
    // "## Why" and "## How to apply" start no new subject.
    let is_label = |nth: usize| {
        let next = blocks.get(nth + 1).map_or(body.len(), |next| next.span.end);
        parts
            .iter()
            .any(|(_, part)| (blocks[nth].span.start..next).contains(&part.start))
    };
    let starts_topic = |&nth: &usize| {
        matches!(blocks[nth].kind, BlockKind::Heading(2) | BlockKind::Rule) && !is_label(nth)
    };
    let topics = (0..blocks.len()).filter(starts_topic).count();
    let entries = links(body)
        .iter()
        .filter(|link| link.leads_its_line(body))
        .count();
    topics + usize::from(note.description.is_none()) >= MIN_TOPICS
        || note.reason().is_none() && entries >= MIN_INDEX_ENTRIES
}
