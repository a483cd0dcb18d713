//! Signing in and out, and the cookie that holds the ticket in between.

use std::sync::Arc;

use anyhow::Result;
use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::Site;
use crate::guard::is_from_elsewhere;
use crate::visit::{Frame, Problem, Visit, blocking, render};

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    frame: &'a Frame<'a>,
    /// Where the visitor wanted to go.
    next: &'a str,
    has_failed: bool,
    is_from_elsewhere: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Credential {
    token: String,
    next: String,
}

pub fn ask_to_sign_in(site: &Site, call: &Parts, failed: Option<&Credential>) -> Result<Response> {
    let wanted = call.uri.path_and_query().filter(|_| call.method.is_safe());
    let page = SignIn {
        frame: &Frame::for_a_stranger(site),
        next: failed.map_or(wanted.map_or("/", |it| it.as_str()), |it| &it.next),
        has_failed: failed.is_some(),
        is_from_elsewhere: is_from_elsewhere(&call.headers),
    };
    Ok((StatusCode::UNAUTHORIZED, render(&page)?).into_response())
}

pub async fn sign_in(
    State(site): State<Arc<Site>>,
    call: Parts,
    Form(given): Form<Credential>,
) -> Response {
    blocking(site, move |site| {
        let Some(ticket) = site.host.sign_in(given.token.trim(), &call)? else {
            return ask_to_sign_in(site, &call, Some(&given));
        };
        let next = if is_of_this_site(&given.next) {
            &given.next
        } else {
            "/"
        };
        let onward = Redirect::to(&format!("{}{next}", site.root));
        Ok(([(SET_COOKIE, cookie(site, &ticket))], onward).into_response())
    })
    .await
}

pub fn sign_out(visit: &Visit<'_>) -> Result<Response> {
    let site = visit.frame.site;
    let ticket = ticket(site, &visit.call.headers).ok_or_else(|| Problem::not_found("sign-in"))?;
    site.host.sign_out(ticket)?;
    let ended = format!("{}; Max-Age=0", cookie(site, ""));
    Ok(([(SET_COOKIE, ended)], Redirect::to("/")).into_response())
}

pub fn ticket<'a>(site: &Site, headers: &'a HeaderMap) -> Option<&'a str> {
    let (lines, start) = (headers.get_all(COOKIE), format!("{}=", cookie_name(site)));
    // Another program on the same host may have set a cookie that is not ASCII.
    let pairs = lines
        .into_iter()
        .flat_map(|it| it.as_bytes().split(|&byte| byte == b';'));
    pairs
        .filter_map(|it| str::from_utf8(it).ok())
        .find_map(|it| it.trim().strip_prefix(&start))
}

/// It is `Lax`, since `Strict` would lock out whoever follows a link from a chat.
fn cookie(site: &Site, ticket: &str) -> String {
    let secure = if site.url.starts_with("https://") {
        "; Secure"
    } else {
        ""
    };
    format!(
        "{}={ticket}; Path={}/; HttpOnly; SameSite=Lax{secure}",
        cookie_name(site),
        site.root
    )
}

/// The prefix keeps a neighbouring domain from setting it.
fn cookie_name(site: &Site) -> &'static str {
    match site.is_a_server() {
        true if site.url.starts_with("https://") => "__Host-whydex",
        true => "whydex",
        false => "whydex-web",
    }
}

/// A browser takes `//host` and `/\host` for another site, and drops a tab between the slashes.
fn is_of_this_site(path: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b'\\';
    path.starts_with('/') && !path.starts_with("//") && path.bytes().all(is_plain)
}
