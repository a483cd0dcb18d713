//! Pages for a browser: a thin front end on [`Asker`], rendered here and shown by `web` and `serve`.
//!
//! A call passes `guard`, becomes a `visit`, and is answered by one of the `pages`. Notes and turns
//! are hostile text. The templates escape it, and only `markdown` makes markup of it.

mod entrance;
mod filters;
mod guard;
mod highlight;
mod markdown;
mod pages;
mod visit;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::middleware::from_fn_with_state;
use axum::routing::{MethodFilter, get, on, post};

use pages::{ask, forget, note, project, session, timeline};
pub use visit::Problem;
use visit::page;
use whydex_core::engine::Asker;
use whydex_core::why::{Inquiry, Verdict};
use whydex_sources::platform::Clock;
use whydex_sources::remote::Share;

/// What differs between a user's own machine and a server. Each method may block, and its error is
/// shown to the visitor.
pub trait Host: Send + Sync {
    /// Trades a secret for a ticket, which the browser keeps in a cookie. `None` if it is not valid.
    fn sign_in(&self, secret: &str, call: &Parts) -> Result<Option<String>>;

    fn visitor_with(&self, ticket: &str, call: &Parts) -> Result<Option<Visitor>>;

    fn sign_out(&self, ticket: &str) -> Result<()>;

    /// Erases one of the visitor's own turns or sessions, which is given by its short id.
    fn forget(&self, visitor: &Visitor, id: &str) -> Result<()>;

    /// The projects to choose from: what a filter calls each, and what a page does.
    fn projects(&self, visitor: &Visitor) -> Result<Vec<(String, String)>>;

    /// How the visitor shares this project of their own with colleagues, if they do.
    fn share(&self, visitor: &Visitor, project_id: &str) -> Result<Option<Share>>;

    fn judge_name(&self) -> Option<String> {
        None
    }

    /// Adds the judge's wordings to the inquiry. `None` if it is about something that the judge may not read.
    fn judge(&self, _inquiry: &mut Inquiry) -> Result<Option<Verdict>> {
        Err(Problem::not_found("judge"))
    }
}

pub struct Visitor {
    /// `None` for the owner of a machine.
    pub user: Option<String>,
    pub asker: Arc<dyn Asker>,
}

pub enum Location {
    /// On loopback, where a cookie is also sent to every other port, and so to other users' servers.
    /// The pages therefore lie below `/KEY`, which is a secret, and the cookie is confined to that path.
    Machine {
        key: String,
        folder: Option<PathBuf>,
    },
    Server,
}

struct Site {
    host: Box<dyn Host>,
    location: Location,
    /// As `http://127.0.0.1:7439`.
    url: String,
    /// What the path of each page begins with.
    root: String,
    clock: Clock,
    verdicts: ask::Verdicts,
}

impl Site {
    fn is_a_server(&self) -> bool {
        matches!(self.location, Location::Server)
    }
}

const ASSETS: [(&str, &str, &str); 3] = [
    (
        "/assets/style.css",
        "text/css; charset=utf-8",
        include_str!("../assets/style.css"),
    ),
    (
        "/assets/script.js",
        "text/javascript; charset=utf-8",
        include_str!("../assets/script.js"),
    ),
    (
        "/assets/icon.svg",
        "image/svg+xml",
        include_str!("../assets/icon.svg"),
    ),
];

/// `url` is the address by which browsers know the site, with no slash at its end.
pub fn routes<S>(
    host: impl Host + 'static,
    location: Location,
    url: &str,
    clock: Clock,
) -> Router<S> {
    let root = match &location {
        Location::Machine { key, .. } => format!("/{key}"),
        Location::Server => String::new(),
    };
    let (read, change) = (MethodFilter::GET, MethodFilter::POST);
    let pages: [(_, _, visit::Show); 10] = [
        ("/", read, ask::show),
        ("/judge", change, ask::judge),
        ("/sessions/{id}", read, session::show),
        ("/sessions/{id}/forget", read, forget::confirm),
        ("/sessions/{id}/forget", change, forget::erase),
        ("/notes/{id}", read, note::show),
        ("/timeline", read, timeline::show),
        ("/projects", read, project::list),
        ("/projects/{id}", read, project::show),
        ("/sign-out", change, entrance::sign_out),
    ];
    let mut routes = Router::new();
    for (path, method, show) in pages {
        let handler = move |site, id, call| page(site, id, call, show);
        routes = routes.route(&format!("{root}{path}"), on(method, handler));
    }
    for (path, kind, text) in ASSETS {
        let headers = [(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=600")];
        routes = routes.route(path, get((headers, text)));
    }
    routes = match location {
        Location::Machine { .. } => (routes.route("/sign-in", get(entrance::sign_in)))
            .fallback(|site, id, call| page(site, id, call, |_| Err(Problem::not_found("page")))),
        Location::Server => routes.route("/sign-in", post(entrance::sign_in)),
    };
    let site = Arc::new(Site {
        host: Box::new(host),
        url: url.to_owned(),
        verdicts: Default::default(),
        location,
        root,
        clock,
    });
    (routes.layer(from_fn_with_state(site.clone(), guard::pass))).with_state(site)
}
