//! Erases a turn or a session, after a confirmation.

use std::num::NonZero;

use anyhow::Result;
use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};

use crate::visit::{Frame, Problem, Visit, render};
use whydex_core::catalog::DocumentInfo;
use whydex_core::engine::ReadSession;
use whydex_core::inventory::{Paging, SessionInfo};

#[derive(Template)]
#[template(path = "forget.html")]
struct Forget<'a> {
    frame: &'a Frame<'a>,
    session: SessionInfo,
    /// `None` if it is about the whole session.
    turn: Option<DocumentInfo>,
}

pub fn confirm(visit: &Visit<'_>) -> Result<Response> {
    render(&Forget::of(visit)?)
}

pub fn erase(visit: &Visit<'_>) -> Result<Response> {
    let (Forget { session, turn, .. }, site) = (Forget::of(visit)?, visit.frame.site);
    site.host.forget(visit.visitor, &visit.id)?;
    site.verdicts.kept().clear();
    Ok(Redirect::to(&match turn {
        Some(_) if session.turns > 1 => {
            format!("{}/sessions/{}?forgot=turn", site.root, session.id)
        }
        Some(_) => format!("{}/timeline?forgot=turn", site.root),
        None => format!("{}/timeline?forgot=session", site.root),
    })
    .into_response())
}

impl<'a> Forget<'a> {
    fn of(visit: &'a Visit<'_>) -> Result<Self> {
        let page = Some(Paging {
            turns: NonZero::<usize>::MIN,
            number: None,
        });
        let mut reading = visit.ask(ReadSession {
            session: visit.id.clone(),
            page,
        })?;
        let turn = reading
            .documents
            .pop()
            .map(|it| it.note)
            .filter(|it| it.id == visit.id);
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
            session,
            turn,
        })
    }
}
