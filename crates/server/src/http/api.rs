//! Version 1 of the API, which whydex's own machines call.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::routing::post;

use super::blocking;
use crate::{Caller, Refused, Service};
use whydex_sources::remote::{Call, ExtractRequest, ShareRequest, SyncRequest, WhoAmI};

const VERSION: u32 = 1;

pub(super) fn routes() -> Router<Arc<Service>> {
    let small = Router::new()
        .merge(route(|it, caller, _: WhoAmI| it.store.account(caller)))
        .merge(route(|it, caller, asked: ShareRequest| {
            it.store.change_shares(caller, asked)
        }))
        .merge(route(|it, caller, asked: ExtractRequest| {
            it.gather(&caller.user, &asked)
        }));
    let sync = route(|it, caller, asked: SyncRequest| it.store.sync(caller, asked));
    small.merge(sync.layer(DefaultBodyLimit::max(SyncRequest::MAX_BYTES)))
}

fn route<C: Call + 'static>(
    answer: fn(&Service, &Caller, C) -> Result<C::Reply>,
) -> Router<Arc<Service>> {
    let handler = async move |State(service): State<Arc<Service>>, caller: Caller, body: Bytes| {
        let reply = blocking(move || {
            let call = serde_json::from_slice(&body).map_err(|error| {
                Refused::malformed(format!("the body is not what {} takes: {error}", C::PATH))
            })?;
            Ok(serde_json::to_vec(&answer(&service, &caller, call)?)?)
        });
        Ok::<_, Refused>(([(CONTENT_TYPE, "application/json")], reply.await?))
    };
    Router::new().route(C::PATH, post(handler))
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
