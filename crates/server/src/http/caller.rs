//! Who a call is from. It is settled before any of the body is read.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;

use super::blocking;
use crate::{Caller, Refused, Service};

impl FromRequestParts<Arc<Service>> for Caller {
    type Rejection = Refused;

    async fn from_request_parts(
        parts: &mut Parts,
        service: &Arc<Service>,
    ) -> Result<Self, Refused> {
        let (token, service) = (bearer_token(parts), service.clone());
        blocking(move || {
            let caller = token
                .map(|it| service.store.caller_with(&it))
                .transpose()?
                .flatten();
            caller.ok_or_else(|| {
                Refused::with(
                    StatusCode::UNAUTHORIZED,
                    "the token is missing, unknown or revoked",
                )
            })
        })
        .await
    }
}

fn bearer_token(parts: &Parts) -> Option<String> {
    let (scheme, token) = parts
        .headers
        .get(AUTHORIZATION)?
        .to_str()
        .ok()?
        .split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then(|| token.trim().to_owned())
}
