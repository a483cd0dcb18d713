//! Keeps other sites from reading the pages, from acting through them, and from running in them.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;

use crate::Site;
use crate::visit::{Frame, Problem};

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    // With `no-referrer`, a browser would hide the origin of our own forms as well.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

pub async fn pass(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let mut response = match objection(&site, &request) {
        Some(message) => {
            Problem::new(StatusCode::FORBIDDEN, message).page(&Frame::for_a_stranger(&site))
        }
        None => next.run(request).await,
    };
    let headers = response.headers_mut();
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    (headers.entry(CACHE_CONTROL)).or_insert(HeaderValue::from_static("no-store"));
    response
}

/// Whether the browser says that a page of another origin has caused the call.
pub fn is_from_elsewhere(headers: &HeaderMap) -> bool {
    headers
        .get("sec-fetch-site")
        .is_some_and(|it| it != "same-origin" && it != "none")
}

fn objection(site: &Site, request: &Request) -> Option<&'static str> {
    let header = |name: &str| request.headers().get(name)?.to_str().ok();
    let (scheme, own) = site.url.split_once("://")?;
    let host = header(HOST.as_str()).unwrap_or_default();
    // A server checks this for all of its routes, and has more names.
    if !site.is_a_server() && host != own {
        return Some("These pages are not known by that name.");
    }
    if !request.method().is_safe() {
        let is_own = |origin: &str| origin == site.url || origin == format!("{scheme}://{host}");
        let is_own = header(ORIGIN.as_str()).is_some_and(is_own);
        return (!is_own).then_some("That form was not sent from these pages.");
    }
    let is_embedded = header("sec-fetch-dest").is_some_and(|it| it != "document");
    (is_embedded && is_from_elsewhere(request.headers()))
        .then_some("Another site may only link to these pages.")
}
