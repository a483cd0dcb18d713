//! Who a call is from. It is settled before any of the body is read.

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;

use super::blocking;
use super::gate::Passage;
use crate::{Caller, Refused, Service};

/// Every way of signing in goes through this, which limits the rate and names the user in the log.
/// `identify` may block, and gives `None` for a credential that is not valid.
pub async fn admit(
    parts: &Parts,
    identify: impl FnOnce() -> Result<Option<Caller>> + Send + 'static,
) -> Result<Caller, Refused> {
    let passage = parts.extensions.get::<Arc<Passage>>().cloned();
    blocking(move || {
        let passage = passage.context("the route is not behind the gate")?;
        Ok(passage.count(identify()?)?)
    })
    .await
}

impl FromRequestParts<Arc<Service>> for Caller {
    type Rejection = Refused;

    async fn from_request_parts(
        parts: &mut Parts,
        service: &Arc<Service>,
    ) -> Result<Self, Refused> {
        let (token, service) = (bearer_token(parts)?, service.clone());
        admit(parts, move || service.store.caller_with(&token)).await
    }
}

pub fn bearer_token(parts: &Parts) -> Result<String, Refused> {
    let header = parts.headers.get(AUTHORIZATION);
    match header.and_then(|it| it.to_str().ok()?.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim().into()),
        _ => Err(Refused::unauthorized()),
    }
}
