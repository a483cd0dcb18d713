//! Version 1 of the API, which whydex's own machines call.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::CONTENT_TYPE;
use axum::routing::post;

use super::blocking;
use crate::{Caller, Refused, Service};
use whydex_sources::remote::{Call, ExtractRequest, ShareRequest, SyncRequest, WhoAmI};

const MAX_QUESTION_BYTES: usize = 1 << 20;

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
    (small.layer(DefaultBodyLimit::max(MAX_QUESTION_BYTES)))
        .merge(sync.layer(DefaultBodyLimit::max(SyncRequest::MAX_BYTES)))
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
