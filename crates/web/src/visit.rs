//! One call for a page: who makes it, what it asks for, and what every page shows around its own part.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use askama::Template;
use askama::filters::urlencode_strict;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{Html, IntoResponse, Response};

use crate::markdown::Markup;
use crate::{Site, Visitor, entrance};
use whydex_core::catalog::DocumentInfo;
use whydex_core::engine::{Question, Warning};
use whydex_text::printable;

/// A later page of a list costs more than an earlier one.
const MAX_PAGE: usize = 500;

pub type Show = fn(&Visit<'_>) -> Result<Response>;

pub struct Frame<'a> {
    pub site: &'a Site,
    pub visitor: Option<&'a Visitor>,
    /// It is empty for a stranger, who must not learn it.
    pub root: &'a str,
    /// What the call before this one has erased.
    pub forgotten: Option<&'static str>,
    warnings: RefCell<Vec<Warning>>,
}

pub struct Visit<'a> {
    pub frame: Frame<'a>,
    pub visitor: &'a Visitor,
    pub call: &'a Parts,
    /// What stands for `{id}` in the route.
    pub id: String,
    parameters: BTreeMap<String, String>,
}

/// The addresses of the pages before and after one.
#[derive(Default)]
pub struct Pager {
    pub previous: Option<String>,
    pub next: Option<String>,
}

/// An error with the status that it is answered with.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    status: StatusCode,
    message: String,
}

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage<'a> {
    frame: &'a Frame<'a>,
    problem: &'a Problem,
}

pub async fn page(
    State(site): State<Arc<Site>>,
    id: Option<Path<String>>,
    call: Parts,
    show: Show,
) -> Response {
    blocking(site, move |site| {
        let ticket = entrance::ticket(site, &call.headers);
        let visitor = ticket.map(|it| site.host.visitor_with(it, &call));
        let Some(visitor) = &visitor.transpose()?.flatten() else {
            return entrance::ask_to_sign_in(site, &call, None);
        };
        let Query(mut parameters) = Query::<BTreeMap<String, String>>::try_from_uri(&call.uri)?;
        parameters.retain(|_, value| !value.trim().is_empty());
        let forgotten = parameters.remove("forgot");
        let forgotten = ["turn", "session"]
            .into_iter()
            .find(|&it| forgotten.as_deref() == Some(it));
        let visit = Visit {
            frame: Frame {
                visitor: Some(visitor),
                root: &site.root,
                forgotten,
                ..Frame::for_a_stranger(site)
            },
            id: id.map(|it| it.0).unwrap_or_default(),
            call: &call,
            visitor,
            parameters,
        };
        Ok(show(&visit).unwrap_or_else(|error| Problem::of(error).page(&visit.frame)))
    })
    .await
}

/// The engine and the store block, and so run beside the threads that serve connections.
pub async fn blocking(
    site: Arc<Site>,
    work: impl FnOnce(&Site) -> Result<Response> + Send + 'static,
) -> Response {
    let own = site.clone();
    let outcome = tokio::task::spawn_blocking(move || work(&own)).await;
    // A panic's message may quote a record.
    let outcome = outcome.unwrap_or_else(|_| Err(anyhow::anyhow!("whydex met a fault of its own")));
    outcome.unwrap_or_else(|error| Problem::of(error).page(&Frame::for_a_stranger(&site)))
}

/// No character of a note may turn the text around it back to front.
pub fn render(page: &impl Template) -> Result<Response> {
    Ok(Html(printable(&page.render()?).into_owned()).into_response())
}

pub fn encoded(text: &str) -> String {
    let Ok(encoded) = urlencode_strict(text);
    encoded.to_string()
}

impl<'a> Frame<'a> {
    pub fn for_a_stranger(site: &'a Site) -> Self {
        Self {
            site,
            visitor: None,
            root: "",
            forgotten: None,
            warnings: RefCell::default(),
        }
    }

    pub fn warnings(&self) -> Vec<Markup> {
        let shown = |it: &Warning| Markup::message(&it.to_string());
        self.warnings.borrow().iter().map(shown).collect()
    }

    /// A turn opens in its session. The `words` are marked there.
    pub fn address_of(&self, note: &DocumentInfo, words: &str) -> String {
        let (root, id) = (self.root, &note.id);
        match (&note.turn, words) {
            (None, _) => format!("{root}/notes/{id}"),
            (_, "") => format!("{root}/sessions/{id}#turn-{id}"),
            _ => format!("{root}/sessions/{id}?q={}#turn-{id}", encoded(words)),
        }
    }
}

impl Visit<'_> {
    pub fn ask<Q: Question>(&self, question: Q) -> Result<Q::Reply> {
        let answer = self.visitor.asker.ask(question)?;
        let mut warnings = self.frame.warnings.borrow_mut();
        for warning in answer.warnings {
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        Ok(answer.reply)
    }

    /// It is empty if it is not given.
    pub fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", |it| it.trim())
    }

    /// The number of the page, from one, that the parameter `name` asks for.
    pub fn page_number(&self, name: &str) -> usize {
        self.parameter(name).parse().unwrap_or(1).clamp(1, MAX_PAGE)
    }

    /// The query of this address with some parameters changed. An empty one is left out.
    pub fn query_with(&self, changes: &[(&str, &str)]) -> String {
        let own = self
            .parameters
            .iter()
            .map(|(name, value)| (&**name, &**value));
        let all = BTreeMap::from_iter(own.chain(changes.iter().copied()));
        let given = all.iter().filter(|(_, value)| !value.is_empty());
        let pairs = given.map(|(name, value)| format!("{}={}", encoded(name), encoded(value)));
        format!("?{}", Vec::from_iter(pairs).join("&"))
    }

    pub fn pager(&self, name: &str, number: usize, has_more: bool) -> Pager {
        let address = |number: usize| self.query_with(&[(name, &number.to_string())]);
        Pager {
            previous: (number > 1).then(|| address(number - 1)),
            next: has_more.then(|| address(number + 1)),
        }
    }

    /// The page of `all` that the parameter `name` asks for, or else the last.
    pub fn paged<T>(&self, name: &str, size: usize, all: Vec<T>) -> (Vec<T>, Pager) {
        let last = all.len().div_ceil(size).clamp(1, MAX_PAGE);
        let number = self.page_number(name).min(last);
        let shown = all.into_iter().skip((number - 1) * size).take(size);
        (shown.collect(), self.pager(name, number, number < last))
    }
}

impl Problem {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
        }
    }

    pub(crate) fn not_found(what: &str) -> anyhow::Error {
        Self::new(StatusCode::NOT_FOUND, format!("There is no such {what}.")).into()
    }

    fn of(error: anyhow::Error) -> Self {
        let failure = |error| Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}"));
        error.downcast().unwrap_or_else(failure)
    }

    pub(crate) fn page(&self, frame: &Frame<'_>) -> Response {
        let page = render(&ProblemPage {
            frame,
            problem: self,
        });
        (self.status, page.unwrap_or_default()).into_response()
    }
}
