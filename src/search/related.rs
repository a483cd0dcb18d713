//! The notes around an answer: those it is linked with, and what was decided on its subject elsewhere.

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::Connection;
use super::closeness::Found;
use super::matches::{mass, presence};
use super::rank::{Points, Ranked, Ranking};
use crate::catalog::{Catalog, Loaded, Selection};
use crate::note::{Link, LinkKind, Note, link_key, links};
use crate::text::day;

const MAX_LINKED: usize = 5;
const MAX_ELSEWHERE: usize = 3;

pub(super) fn linked(
    catalog: &Catalog,
    selection: &Selection,
    answer: &Loaded,
    ranking: &mut Ranking,
) -> Result<Vec<(Ranked, Connection)>> {
    let links_of = |note: &Note| {
        if note.body.contains("[[") || note.body.contains(".md") {
            links(&note.body)
        } else {
            Vec::new()
        }
    };
    let outgoing = links_of(&answer.note);
    let mut neighbours = catalog.snapshot.docs_in(catalog.place(answer.doc).id)?;
    neighbours.retain(|&doc| {
        doc != answer.doc
            && catalog.snapshot.row(doc).source.is_topic()
            && selection.admits(catalog.snapshot.row(doc))
    });
    let connect = |&doc| {
        let other = catalog.load(doc)?;
        let connection = match () {
            () if outgoing.iter().any(|link| names(link, &other)) => Connection::LinkedFromAnswer,
            () if links_of(&other.note).iter().any(|link| names(link, answer)) => {
                Connection::LinksToAnswer
            }
            () => return None,
        };
        Some((other, connection))
    };
    let mut found: Vec<_> = neighbours
        .par_iter()
        .with_min_len(32)
        .filter_map(connect)
        .collect();
    found.sort_by_cached_key(|(loaded, connection)| (*connection as u8, loaded.path.clone()));
    let unranked = |(loaded, connection): (Loaded, _)| {
        (
            Ranked {
                found: Found::in_note(&loaded.note, &mut ranking.matcher),
                loaded,
                points: Points::default(),
                cosine: None,
            },
            connection,
        )
    };
    Ok(found.into_iter().take(MAX_LINKED).map(unranked).collect())
}

fn names(link: &Link, target: &Loaded) -> bool {
    match link.kind {
        LinkKind::Wiki => [&target.path.to_string_lossy(), &*target.note.name]
            .into_iter()
            .any(|name| link_key(name) == link_key(&link.target)),
        LinkKind::Markdown | LinkKind::Bare => {
            Path::new(&link.target).file_name() == target.path.file_name()
        }
    }
}

/// The best note on the answer's subject from each other project, and a later one from its own, oldest first.
/// The newest is always among them, since it may reverse the answer.
pub(super) fn same_subject(
    catalog: &Catalog,
    answer: &Ranked,
    mut others: Vec<Ranked>,
    ranking: &Ranking,
) -> Vec<Ranked> {
    let concepts = &ranking.concepts;
    // A note is about what its name and description say. Without those, go by all that matched.
    let mut subject = presence(answer.found.in_head(), concepts);
    if mass(&subject, concepts) == 0.0 {
        subject = presence(answer.found.all(), concepts);
    }
    let (own, mut projects) = (catalog.place(answer.loaded.doc).project, Vec::new());
    let date = |ranked: &Ranked| ranked.loaded.note.modified.map(day);
    others.retain(|other| {
        let shared: Vec<f32> = presence(other.found.in_head(), concepts)
            .iter()
            .zip(&subject)
            .map(|(a, b)| a.min(*b))
            .collect();
        let project = catalog.place(other.loaded.doc).project;
        let is_on_subject = mass(&shared, concepts)
            >= (0.5 * mass(&subject, concepts)).max(0.25 * ranking.query_mass);
        let keep = is_on_subject
            && !projects.contains(&project)
            && (project != own || date(other) > date(answer));
        projects.extend(keep.then_some(project));
        keep
    });
    let newest = others.iter().map(date).max();
    if let Some(at) = others
        .iter()
        .position(|other| Some(date(other)) == newest)
        .filter(|&at| at >= MAX_ELSEWHERE)
    {
        others.swap(at, MAX_ELSEWHERE - 1);
    }
    others.truncate(MAX_ELSEWHERE);
    others.sort_by_key(|other| other.loaded.note.modified);
    others
}
