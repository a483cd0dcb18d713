//! One box for a search, a question or `path:line`.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};

use crate::Location;
use crate::filters::Filters;
use crate::guard::is_from_elsewhere;
use crate::markdown::{Markdown, Markup};
use crate::visit::{Frame, Pager, Visit, render};
use whydex_core::catalog::{DocumentInfo, Filter};
use whydex_core::engine::{Log, Search, Why};
use whydex_core::inventory::Logged;
use whydex_core::lines::NoSuchFile;
use whydex_core::lines::Trace;
use whydex_core::search::{Hit, Query};
use whydex_core::why::{
    Connection, Inquiry, Length, QuotationKind, Reference, Role, Verdict, WhyHit, WhyReply,
    is_a_question,
};

const HITS_PER_PAGE: usize = 10;
const LATEST_SESSIONS: usize = 4;
const VERDICTS_KEPT: usize = 100;
const NO_MATCH: &str = "Nothing matches. Try other words, or fewer filters.";

#[derive(Template)]
#[template(path = "ask.html")]
struct Ask<'a> {
    frame: &'a Frame<'a>,
    visit: &'a Visit<'a>,
    text: &'a str,
    filters: Filters,
    found: Found,
    latest: Vec<Logged>,
}

#[derive(Default)]
struct Found {
    /// `answer` or `matches`, once something has been looked for.
    view: &'static str,
    remarks: Vec<String>,
    trace: Option<Trace>,
    answer: Option<Card>,
    cards: Vec<Card>,
    pager: Pager,
    /// The judge that may yet be asked.
    judge: Option<String>,
}

struct Card {
    note: DocumentInfo,
    title: Markup,
    /// What it has to do with the answer, or with the code that was asked about.
    bearing: Option<String>,
    replaced_by: Option<Reference>,
    /// Each with its label.
    quotes: Vec<(&'static str, Markup)>,
}

/// What the judge said of the latest questions, by their addresses, so that Back does not call it again.
#[derive(Default)]
pub struct Verdicts(Mutex<VecDeque<(String, Inquiry, Verdict)>>);

impl Verdicts {
    pub fn kept(&self) -> std::sync::MutexGuard<'_, VecDeque<(String, Inquiry, Verdict)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ask<'_> {
    fn address_of_view(&self, view: &str) -> String {
        self.visit.query_with(&[("view", view), ("page", "")])
    }
}

pub fn show(visit: &Visit<'_>) -> Result<Response> {
    let (text, filters) = (visit.parameter("q"), Filters::of(visit)?);
    let (mut status, mut found, mut latest) = (StatusCode::OK, Found::default(), Vec::new());
    if text.is_empty() {
        let (filter, folder) = (filters.filter.clone(), Default::default());
        latest = visit
            .ask(Log {
                filter,
                file: None,
                folder,
                limit: LATEST_SESSIONS,
            })?
            .sessions;
    } else if is_from_elsewhere(&visit.call.headers) {
        found
            .remarks
            .push("This came from another site. Press Ask to look for it.".into());
    } else {
        found = find(visit, &filters.filter).unwrap_or_else(|error| {
            status = StatusCode::BAD_REQUEST;
            Found {
                remarks: vec![format!("That cannot be answered: {error:#}.")],
                ..Found::default()
            }
        });
    }
    let page = Ask {
        frame: &visit.frame,
        visit,
        text,
        filters,
        found,
        latest,
    };
    Ok((status, render(&page)?).into_response())
}

pub fn judge(visit: &Visit<'_>) -> Result<Response> {
    let site = visit.frame.site;
    let mut inquiry = inquiry(visit, &Filters::of(visit)?.filter)?;
    let verdict = site.host.judge(&mut inquiry)?;
    let verdict =
        verdict.context("that code is of a private project, which the judge may not read")?;
    let query = visit.query_with(&[("view", "judged")]);
    let mut kept = site.verdicts.kept();
    kept.truncate(VERDICTS_KEPT);
    kept.push_front((query.clone(), inquiry, verdict));
    Ok(Redirect::to(&format!("{}/{query}", site.root)).into_response())
}

fn inquiry(visit: &Visit<'_>, filter: &Filter) -> Result<Inquiry> {
    let folder = match &visit.frame.site.location {
        Location::Machine { folder, .. } => folder.clone(),
        Location::Server => None,
    };
    let query = Query::plain(visit.parameter("q"), filter.clone())?;
    let inquiry = Inquiry::new(query, Vec::new(), folder, visit.frame.site.clock.now())?;
    match inquiry.clone().or_about_code() {
        // The box is also the search, and `localhost:8080` only looks like a line of a file.
        Err(error) if error.is::<NoSuchFile>() => Ok(inquiry),
        outcome => outcome,
    }
}

fn find(visit: &Visit<'_>, filter: &Filter) -> Result<Found> {
    let (text, view) = (visit.parameter("q"), visit.parameter("view"));
    let site = visit.frame.site;
    if view == "matches" {
        return matches(visit, filter);
    }
    let (query, kept) = (visit.query_with(&[]), site.verdicts.kept());
    let judged = kept.iter().find(|it| it.0 == query).cloned();
    drop(kept);
    let (inquiry, verdict) = match judged {
        Some((_, inquiry, verdict)) => (inquiry, Some(verdict)),
        None => (inquiry(visit, filter)?, None),
    };
    if view.is_empty() && inquiry.target.is_none() && !is_a_question(text) {
        return matches(visit, filter);
    }
    let judge = site.host.judge_name().filter(|_| verdict.is_none());
    let reply = visit.ask(Why {
        inquiry,
        length: Length::Full,
        verdict,
    })?;
    let (remarks, markdown) = (remarks_on(&reply), Markdown::default());
    let has_answer = reply.has_answer() && reply.trace.is_none();
    let words = if reply.trace.is_none() { text } else { "" };
    let mut cards =
        (reply.results.hits.into_iter()).map(|it| Card::of_evidence(it, words, &markdown));
    Ok(Found {
        view: "answer",
        answer: has_answer.then(|| cards.next()).flatten(),
        cards: cards.collect(),
        trace: reply.trace,
        pager: Pager::default(),
        remarks,
        judge,
    })
}

fn matches(visit: &Visit<'_>, filter: &Filter) -> Result<Found> {
    let query = Query::parse(visit.parameter("q"), filter.clone())?;
    let limit = visit.page_number("page") * HITS_PER_PAGE + 1;
    let results = visit.ask(Search {
        query,
        limit,
        explain: false,
    })?;
    let mut remarks = results.remarks_on_corrections();
    remarks.extend(results.hits.is_empty().then(|| NO_MATCH.into()));
    let (hits, pager) = visit.paged("page", HITS_PER_PAGE, results.hits);
    let cards = hits
        .into_iter()
        .map(|it| Card::of_hit(it, visit.parameter("q")))
        .collect();
    Ok(Found {
        view: "matches",
        remarks,
        cards,
        pager,
        ..Found::default()
    })
}

fn remarks_on(reply: &WhyReply) -> Vec<String> {
    let first = reply.results.hits.first();
    let mut remarks = reply.results.remarks_on_corrections();
    remarks.extend(reply.trace.iter().flat_map(|it| it.remarks.clone()));
    remarks.extend(match (&reply.judge, first.filter(|_| reply.has_answer())) {
        (Some(judge), Some(answer)) if answer.judged_by.is_some() => {
            Some(format!("{judge} chose this quotation."))
        }
        (Some(_), Some(_)) => Some("This was not judged, since its project is private.".into()),
        (Some(judge), None) => Some(format!("Nothing answers this, as far as {judge} has read.")),
        (None, _) if reply.trace.is_some() => None,
        (None, Some(answer)) => (!answer.lacks.is_empty())
            .then(|| format!("The answer lacks: {}.", answer.lacks.join(", "))),
        (None, None) if first.is_none() => Some(NO_MATCH.into()),
        (None, None) => Some("Nothing answers this well.".into()),
    });
    let absent = reply.remark_on_absent_words();
    remarks.extend(absent.filter(|_| !reply.has_answer()));
    remarks.extend(reply.remark_on_replacement());
    let project = first.map(|it| &*it.hit.note.project);
    remarks.extend(reply.understood.sentences(project));
    remarks
}

impl Card {
    fn of_hit(hit: Hit, words: &str) -> Self {
        // A word may have been corrected, or completed.
        let matched = hit
            .matches
            .iter()
            .filter_map(|&[start, end]| hit.snippet.get(start..end));
        let matched = Vec::from_iter(matched).join(" ");
        Self {
            title: Markup::plain(&hit.note.name, words),
            quotes: vec![("", Markup::line(&hit.snippet, &matched))],
            note: hit.note,
            bearing: None,
            replaced_by: None,
        }
    }

    fn of_evidence(found: WhyHit, words: &str, markdown: &Markdown) -> Self {
        // Other evidence may be about anything, so none of it is called a reason or a decision.
        let has_labels = found.role == Role::Answer || found.link.is_some();
        let mut quotes = Vec::new();
        let request = found.link.as_ref().and_then(|it| it.request.as_ref());
        let request = request.filter(|it| **it != found.hit.note.name);
        quotes.extend(request.map(|it| ("Asked", Markup::line(it, words))));
        for passages in found.passages.chunk_by(|a, b| a.kind == b.kind) {
            let label = match passages[0].kind {
                _ if !has_labels => "",
                QuotationKind::Reason
                    if found.understood.asks_for_a_fact && found.judged_by.is_some() =>
                {
                    "Answer"
                }
                QuotationKind::Reason => "Why",
                QuotationKind::Decision => found.label_of_decision(),
                QuotationKind::HowToApply => "How to apply",
                QuotationKind::Context if found.link.is_some() => "Said",
                QuotationKind::Context if !quotes.is_empty() => "Also",
                QuotationKind::Context => "",
            };
            let texts = passages
                .iter()
                .flat_map(|it| it.heading.iter().chain([&it.text]));
            let text = Vec::from_iter(texts.map(String::as_str)).join("\n\n");
            quotes.push((label, markdown.render(&text, words)));
        }
        let bearing = found.connection.and_then(|connection| match connection {
            Connection::Later => Some("Said later"),
            Connection::TurnBefore => Some("The turn before"),
            Connection::TurnAfter => Some("The turn after"),
            Connection::Replaced => Some("Replaced by the answer"),
            Connection::LinkedFromAnswer | Connection::LinksToAnswer => Some("Linked note"),
            _ => None,
        });
        let borrowed =
            (found.why_from).map(|it| format!("The reason is quoted from \"{}\"", it.name));
        let plain = Self::of_hit(found.hit, words);
        Self {
            bearing: bearing
                .map(str::to_owned)
                .or(found.link.map(|it| it.basis))
                .or(borrowed),
            replaced_by: found.replaced_by,
            quotes: if quotes.is_empty() {
                plain.quotes
            } else {
                quotes
            },
            ..plain
        }
    }
}
