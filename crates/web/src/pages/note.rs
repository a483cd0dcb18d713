//! A note, with its links and its duplicates.

use anyhow::Result;
use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use crate::markdown::{Markdown, Markup};
use crate::visit::{Frame, Problem, Visit, render};
use whydex_core::catalog::DocumentInfo;
use whydex_core::dupes::Relation;
use whydex_core::engine::{Relations, Show};
use whydex_core::inventory::Shown;
use whydex_text::note::{link_key, links};
use whydex_text::shorten;

const WORDING_CHARS: usize = 400;

#[derive(Template)]
#[template(path = "note.html")]
struct Note<'a> {
    frame: &'a Frame<'a>,
    note: &'a DocumentInfo,
    body: Markup,
    /// Each with its heading.
    groups: [(&'static str, Vec<DocumentInfo>); 4],
}

pub fn show(visit: &Visit<'_>) -> Result<Response> {
    let (frame, asked) = (
        &visit.frame,
        Show {
            note: visit.id.clone(),
            raw: false,
        },
    );
    let shown = visit
        .ask(asked)?
        .ok_or_else(|| Problem::not_found("note"))?;
    let note = &shown.note;
    if note.turn.is_some() {
        return Ok(Redirect::to(&frame.address_of(note, "")).into_response());
    }
    let related = visit.ask(Relations {
        note: note.id.clone(),
        wordings: wordings(&shown),
    })?;
    let mut markdown = Markdown::default();
    for linked in &related.links {
        let names = [&*linked.path.to_string_lossy(), &linked.name].map(link_key);
        markdown
            .notes
            .extend(names.map(|name| (name, frame.address_of(linked, ""))));
    }
    let (mut duplicates, mut opposites) = (related.copies, Vec::new());
    for found in related.matches {
        let group = if found.relation == Relation::Conflict {
            &mut opposites
        } else {
            &mut duplicates
        };
        if group.iter().all(|it| it.id != found.member.note.id) {
            group.push(found.member.note);
        }
    }
    let groups = [
        ("Links to", related.links),
        ("Linked from", related.backlinks),
        ("Duplicates", duplicates),
        ("May contradict", opposites),
    ];
    render(&Note {
        frame,
        note,
        body: markdown.render(&shown.body, ""),
        groups,
    })
}

/// What it says, what it is linked to by, and what it links to.
fn wordings(Shown { note, body, .. }: &Shown) -> Vec<String> {
    let said = format!("{} {body}", note.description.as_deref().unwrap_or_default());
    let names = format!("{} {}", note.name, link_key(&note.path.to_string_lossy()));
    let targets = Vec::from_iter(links(body).iter().map(|it| link_key(&it.target))).join(" ");
    [said, names, targets]
        .map(|it| shorten(&it, WORDING_CHARS).into_owned())
        .into()
}
