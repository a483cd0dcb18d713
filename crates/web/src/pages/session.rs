//! A conversation, a page of turns at a time.

use std::num::NonZero;

use anyhow::Result;
use askama::Template;
use axum::response::Response;

use crate::filters::agent_title;
use crate::markdown::{Markdown, Markup};
use crate::visit::{Frame, Pager, Problem, Visit, render};
use whydex_core::catalog::DocumentInfo;
use whydex_core::engine::ReadSession;
use whydex_core::inventory::{Exchange, Paging, SessionInfo};
use whydex_sources::agents::{PartKind, TurnPart, agent_named};
use whydex_text::{counted, one_line, shorten};

const TURNS_PER_PAGE: NonZero<usize> = NonZero::new(20).unwrap();
/// A longer prompt is mostly something pasted, and is folded as a long plan is.
const MAX_UNFOLDED_BYTES: usize = 2000;
const SUMMARY_CHARS: usize = 140;

#[derive(Template)]
#[template(path = "session.html")]
struct Session<'a> {
    frame: &'a Frame<'a>,
    session: &'a SessionInfo,
    /// The first turn of the page.
    first: &'a DocumentInfo,
    turns: Vec<Turn<'a>>,
    commits: Vec<&'a String>,
    pager: Pager,
}

struct Turn<'a> {
    number: usize,
    note: &'a DocumentInfo,
    exchange: &'a Exchange,
    is_asked: bool,
    parts: Vec<Part>,
}

struct Part {
    is_persons: bool,
    speaker: String,
    /// What shows of it while it is folded.
    summary: Option<String>,
    text: Markup,
}

pub fn show(visit: &Visit<'_>) -> Result<Response> {
    let number = visit
        .parameter("page")
        .parse()
        .ok()
        .map(|it: usize| it.saturating_sub(1));
    let page = Some(Paging {
        turns: TURNS_PER_PAGE,
        number,
    });
    let reading = visit.ask(ReadSession {
        session: visit.id.clone(),
        page,
    })?;
    let (Some(session), Some(first)) = (&reading.session, reading.documents.first()) else {
        return Err(Problem::not_found("session"));
    };
    let (markdown, mut turns) = (Markdown::default(), Vec::new());
    for (number, shown) in (reading.skipped + 1..).zip(&reading.documents) {
        let Some(exchange) = &shown.exchange else {
            continue;
        };
        let is_asked = reading.asked_turn.as_ref() == Some(&shown.note.id);
        let words = if is_asked { visit.parameter("q") } else { "" };
        let runs = exchange
            .parts
            .chunk_by(|a, b| a.kind == PartKind::Narration && a.kind == b.kind);
        let parts = runs
            .map(|run| Part::of(run, session, |text| markdown.render(text, words)))
            .collect();
        turns.push(Turn {
            number,
            note: &shown.note,
            exchange,
            is_asked,
            parts,
        });
    }
    let has_more = reading.skipped + TURNS_PER_PAGE.get() < session.turns;
    render(&Session {
        frame: &visit.frame,
        first: &first.note,
        commits: turns.iter().flat_map(|it| &it.exchange.commits).collect(),
        pager: visit.pager("page", reading.skipped / TURNS_PER_PAGE + 1, has_more),
        session,
        turns,
    })
}

impl Part {
    /// The parts of the `run` are of one kind.
    fn of(run: &[TurnPart], session: &SessionInfo, render: impl Fn(&str) -> Markup) -> Self {
        let joined = Vec::from_iter(run.iter().map(|it| &*it.text)).join("\n\n");
        let (kind, agent) = (&run[0].kind, agent_named(&session.agent));
        let text = match agent.filter(|_| *kind == PartKind::Answer) {
            Some(agent) => agent.without_directives(&joined),
            None => &joined,
        };
        let opening = || {
            shorten(
                &one_line(text.trim_start_matches(['#', ' '])),
                SUMMARY_CHARS,
            )
            .into_owned()
        };
        let if_long = || (text.len() > MAX_UNFOLDED_BYTES).then(opening);
        let person = session.author.as_deref().unwrap_or("You");
        let (speaker, summary) = match kind {
            PartKind::Prompt => (person.into(), if_long()),
            PartKind::Aside => (format!("{person}, meanwhile"), if_long()),
            PartKind::Answer => (agent_title(&session.agent).into(), None),
            PartKind::Narration => (
                String::new(),
                Some(format!("{} between tools", counted(run.len(), "remark"))),
            ),
            PartKind::Report => (String::new(), Some("A subagent's report".into())),
            _ => (kind.title(), if_long()),
        };
        let is_persons = matches!(
            kind,
            PartKind::Prompt | PartKind::Aside | PartKind::Choice | PartKind::Approval
        );
        Self {
            is_persons,
            speaker,
            summary,
            text: render(text),
        }
    }
}
