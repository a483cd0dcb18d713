//! All that one name stands for: a note, a turn with those around it, or a session.

use std::num::NonZero;
use std::ops::Range;

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::session::SessionInfo;
use super::shown::{Shown, show, shown_turn};
use crate::catalog::{Catalog, SeenSession, Selection};
use crate::index::document_id;
use whydex_sources::archive::TurnOutline;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    /// It is there if the name is a session's.
    pub session: Option<SessionInfo>,
    /// In order. There are none if the name stands for nothing.
    pub documents: Vec<Shown>,
    /// The id of the turn by which the session was asked for.
    pub asked_turn: Option<String>,
    /// How many of the session's turns come before the documents.
    pub skipped: usize,
}

/// A part of a session.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Paging {
    pub turns: NonZero<usize>,
    /// From zero. Without one, it is the page that holds the turn which was asked for.
    pub number: Option<usize>,
}

/// `context` is how many turns are given on each side of a turn.
pub fn read(
    notes: &Catalog,
    turns: Option<&Catalog>,
    name: &str,
    context: usize,
    visible: &Selection,
    is_raw: bool,
) -> Result<Reading> {
    let one_of = |catalog| show(std::iter::once(catalog), name, visible, is_raw);
    let of = |documents| Reading {
        documents,
        ..Reading::default()
    };
    let note = one_of(notes)?;
    let (None, Some(turns)) = (&note, turns) else {
        return Ok(of(Vec::from_iter(note)));
    };
    if let Some(session) = turns.session_called(name, visible)? {
        return Ok(whole(&session, turns, visible));
    }
    match one_of(turns)? {
        Some(turn) => Ok(of(around(turn, context, turns, visible)?)),
        None => {
            let session = turns.session_starting(name, visible)?;
            Ok(session
                .map(|it| whole(&it, turns, visible))
                .unwrap_or_default())
        }
    }
}

/// The session that `name` stands for, or that of the turn that it does.
pub fn read_session(
    turns: Option<&Catalog>,
    name: &str,
    page: Option<Paging>,
    visible: &Selection,
) -> Result<Reading> {
    let Some(turns) = turns else {
        return Ok(Reading::default());
    };
    let (mut session, mut asked_turn) = (turns.session_called(name, visible)?, None);
    if session.is_none() {
        let doc = turns.find(name, |doc| visible.may_see(turns.snapshot.row(doc)))?;
        asked_turn = doc.map(|doc| turns.id(doc));
        session = match doc.and_then(|doc| turns.load(doc)?.turn) {
            Some(turn) => turns.session(&turn.session, visible)?,
            None => turns.session_starting(name, visible)?,
        };
    }
    let Some(session) = session else {
        return Ok(Reading::default());
    };
    let count = session.turns.len();
    let range = page.map_or(0..count, |Paging { turns, number }| {
        let is_asked = |it: &TurnOutline| asked_turn.as_ref() == Some(&id_of(&it.key));
        let asked = || session.turns.iter().position(is_asked).unwrap_or(0) / turns;
        let start = number.unwrap_or_else(asked).min((count - 1) / turns) * turns.get();
        start..count.min(start + turns.get())
    });
    Ok(Reading {
        session: SessionInfo::of(&session, turns, visible, visible),
        skipped: range.start,
        documents: shown_turns(&session, range, turns, visible),
        asked_turn,
    })
}

fn id_of(key: &str) -> String {
    format!("{:010x}", document_id(key))
}

fn whole(session: &SeenSession, catalog: &Catalog, visible: &Selection) -> Reading {
    Reading {
        session: SessionInfo::of(session, catalog, visible, visible),
        documents: shown_turns(session, 0..session.turns.len(), catalog, visible),
        ..Reading::default()
    }
}

fn around(
    turn: Shown,
    context: usize,
    catalog: &Catalog,
    visible: &Selection,
) -> Result<Vec<Shown>> {
    if let (1.., Some(info)) = (context, &turn.note.turn)
        && let Some(session) = catalog.session(&info.session, visible)?
        && let Some(at) = session.turns.iter().position(|it| it.key == info.turn)
    {
        let end = session.turns.len().min(context.saturating_add(at + 1));
        return Ok(shown_turns(
            &session,
            at.saturating_sub(context)..end,
            catalog,
            visible,
        ));
    }
    Ok(vec![turn])
}

fn shown_turns(
    session: &SeenSession,
    range: Range<usize>,
    catalog: &Catalog,
    visible: &Selection,
) -> Vec<Shown> {
    let mut previous = HashMap::from_iter(session.turns.iter().map(|it| (&it.key, None)));
    let mut next = HashMap::default();
    for turn in &session.turns {
        if let Some(before) = turn
            .previous
            .as_ref()
            .filter(|it| previous.contains_key(it))
        {
            previous.insert(&turn.key, Some(before));
            next.insert(before, &turn.key);
        }
    }
    let turns = session.turns[range].par_iter().with_min_len(16);
    let shown = turns.filter_map(|turn| {
        let neighbours = [previous[&turn.key], next.get(&turn.key).copied()];
        let loaded = catalog.load_in(session, turn)?;
        let record = &loaded.turn.as_ref()?.record;
        Some(shown_turn(
            catalog,
            &loaded,
            record,
            neighbours.map(|it| it.map(|key| id_of(key))),
            visible,
        ))
    });
    shown.collect()
}
