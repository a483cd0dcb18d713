//! Version 1 of the API, which whydex's own machines call.

use std::sync::Arc;

use anyhow::Result;
use axum::body::{Bytes, HttpBody};
use axum::extract::{DefaultBodyLimit, FromRequest, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use tokio::sync::Semaphore;

use super::{MAX_BODY_BYTES, Routes, admit, bearer_token, blocking};
use crate::{Caller, Refused, Service};
use whydex_sources::remote::{Call, ExtractRequest, ShareRequest, SyncRequest, WhoAmI};

const VERSION: u32 = 1;

/// Only so many large bodies are in memory at once. The others wait unread.
static LARGE_SYNCS: Semaphore = Semaphore::const_new(4);

type Answer<C> = fn(&Service, &Caller, C) -> Result<<C as Call>::Reply>;

pub(super) fn routes() -> Routes {
    let sync = post(sync).layer(DefaultBodyLimit::max(SyncRequest::MAX_BYTES));
    Routes::new()
        .route(SyncRequest::PATH, sync)
        .merge(route(|it, caller, _: WhoAmI| it.store.account(caller)))
        .merge(route(|it, caller, asked: ShareRequest| {
            it.store.change_shares(caller, asked)
        }))
        .merge(route(|it, caller, asked: ExtractRequest| {
            it.gather(&caller.user, &asked)
        }))
}

fn route<C: Call + 'static>(answer: Answer<C>) -> Routes {
    let handler = async move |State(service), caller: Caller, request: Request| {
        reply(service, caller, request, answer).await
    };
    Routes::new().route(C::PATH, post(handler))
}

async fn sync(State(service): State<Arc<Service>>, request: Request) -> Result<Response, Refused> {
    let (parts, body) = request.into_parts();
    let (token, own) = (bearer_token(&parts)?, service.clone());
    let caller = admit(&parts, move || own.store.caller_held_or_not(&token)).await?;
    let _turn = match body.size_hint().upper() {
        Some(bytes) if bytes <= MAX_BODY_BYTES as u64 => None,
        _ => LARGE_SYNCS.acquire().await.ok(),
    };
    let answer: Answer<SyncRequest> = |it, caller, asked| it.store.sync(caller, asked);
    reply(service, caller, Request::from_parts(parts, body), answer).await
}

async fn reply<C: Call + 'static>(
    service: Arc<Service>,
    caller: Caller,
    request: Request,
    answer: Answer<C>,
) -> Result<Response, Refused> {
    let body = (Bytes::from_request(request, &()).await)
        .map_err(|it| Refused::new(it.status(), "the body is too large, or has broken off"))?;
    let reply = blocking(move || {
        let call = serde_json::from_slice(&body).map_err(|error| {
            Refused::malformed(format!("the body is not what {} takes: {error}", C::PATH))
        })?;
        drop(body);
        Ok(serde_json::to_vec(&answer(&service, &caller, call)?)?)
    });
    Ok(([(CONTENT_TYPE, "application/json")], reply.await?).into_response())
}

pub(super) async fn no_such_route(uri: Uri) -> Refused {
    let version = || {
        uri.path()
            .strip_prefix("/v")?
            .split('/')
            .next()?
            .parse()
            .ok()
    };
    let message = match version() {
        None => "the server has no such route",
        Some(..VERSION) => "this whydex is too old for the server; upgrade whydex on this machine",
        // Calls may be added to a version.
        Some(VERSION..) => {
            "the server is too old for this call; ask its operator to upgrade whydex"
        }
    };
    Refused::new(StatusCode::NOT_FOUND, message)
}
