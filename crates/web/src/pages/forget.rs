//! Erases a turn or a session, after a confirmation.

use std::num::NonZero;

use anyhow::Result;
use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};

use crate::visit::{Frame, Problem, Visit, render};
use whydex_core::catalog::DocumentInfo;
use whydex_core::engine::ReadSession;
use whydex_core::inventory::{Paging, Reading, SessionInfo};

#[derive(Template)]
#[template(path = "forget.html")]
struct Forget<'a> {
    frame: &'a Frame<'a>,
    session: SessionInfo,
    /// `None` if it is about the whole session.
    turn: Option<DocumentInfo>,
    /// That of the turn in its session, from zero.
    position: usize,
}

pub fn confirm(visit: &Visit<'_>) -> Result<Response> {
    render(&Forget::of(visit)?)
}

pub fn erase(visit: &Visit<'_>) -> Result<Response> {
    let (forgotten, site) = (Forget::of(visit)?, visit.frame.site);
    site.host.forget(visit.visitor, &visit.id)?;
    site.verdicts.kept().clear();
    let rest = one_turn(visit, &forgotten.session.id, Some(forgotten.position))?;
    let page = match (forgotten.turn, rest.documents.first()) {
        (Some(_), Some(near)) => format!("sessions/{0}?forgot=turn#turn-{0}", near.note.id),
        (Some(_), None) => "timeline?forgot=turn".into(),
        (None, _) => "timeline?forgot=session".into(),
    };
    Ok(Redirect::to(&format!("{}/{page}", site.root)).into_response())
}

/// A `number` past the end stands for the last.
fn one_turn(visit: &Visit<'_>, id: &str, number: Option<usize>) -> Result<Reading> {
    let turns = NonZero::<usize>::MIN;
    let (session, page) = (id.to_owned(), Some(Paging { turns, number }));
    visit.ask(ReadSession { session, page })
}

impl<'a> Forget<'a> {
    fn of(visit: &'a Visit<'_>) -> Result<Self> {
        let mut reading = one_turn(visit, &visit.id, None)?;
        let turn = reading.documents.pop().map(|it| it.note);
        let turn = turn.filter(|it| it.id == visit.id);
        // Erasing is for good, so the start of an id is not enough.
        let session = reading
            .session
            .filter(|it| turn.is_some() || it.id == visit.id);
        let session = session.ok_or_else(|| Problem::not_found("turn or session"))?;
        if session.author.is_some() {
            return Err(
                Problem::new(StatusCode::FORBIDDEN, "Only its author can forget that.").into(),
            );
        }
        Ok(Self {
            frame: &visit.frame,
            position: reading.skipped,
            session,
            turn,
        })
    }
}
