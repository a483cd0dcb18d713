//! What every call passes through, whatever its route: the limits, and the line in the log.

use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use axum::body::HttpBody;
use axum::extract::{ConnectInfo, MatchedPath, Request, State};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, HOST, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use governor::{DefaultKeyedRateLimiter, Quota};
use tokio::sync::Semaphore;

use super::{HEALTH_PATH, Site};
use crate::{Caller, Refused};
use whydex_sources::remote::{Call, SyncRequest};

/// That of any body but a sync's.
pub const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_CALLS_AT_ONCE: usize = 256;
/// For the body to arrive and the answer to be made.
const PATIENCE_WITH_A_CALL: Duration = Duration::from_secs(120);
const CALLS: Quota =
    Quota::per_second(NonZeroU32::new(2000).unwrap()).allow_burst(NonZeroU32::new(10_000).unwrap());
const FAILED_SIGN_INS: Quota =
    Quota::per_second(NonZeroU32::MIN).allow_burst(NonZeroU32::new(30).unwrap());
const MAX_ADDRESSES_KEPT: usize = 10_000;

pub(super) struct Gate {
    site: Site,
    is_behind_proxy: bool,
    room: Semaphore,
    /// By user and token.
    calls: DefaultKeyedRateLimiter<(String, Option<String>)>,
    failed_sign_ins: DefaultKeyedRateLimiter<IpAddr>,
}

/// One call's way through the gate. It is among the request's extensions.
pub(super) struct Passage {
    gate: Arc<Gate>,
    from: IpAddr,
    user: OnceLock<String>,
}

impl Gate {
    pub fn new(site: Site, is_behind_proxy: bool) -> Arc<Self> {
        Arc::new(Self {
            site,
            is_behind_proxy,
            room: Semaphore::new(MAX_CALLS_AT_ONCE),
            calls: DefaultKeyedRateLimiter::keyed(CALLS),
            failed_sign_ins: DefaultKeyedRateLimiter::keyed(FAILED_SIGN_INS),
        })
    }

    async fn answer(&self, request: Request, next: Next) -> Result<Response, Refused> {
        let path = request.uri().path();
        let host = request.headers().get(HOST).map(HeaderValue::as_bytes);
        let host = (request.uri().authority().cloned()).or_else(|| host?.try_into().ok());
        // A load balancer may ask for the health by any name.
        if path != HEALTH_PATH && !host.is_some_and(|it| self.site.is_meant_by(&it)) {
            return Err(Refused::new(
                StatusCode::MISDIRECTED_REQUEST,
                "the server is not known by that name; its operator gives the name with --public-url",
            ));
        }
        let limit = match path {
            SyncRequest::PATH => SyncRequest::MAX_BYTES,
            _ => MAX_BODY_BYTES,
        };
        if request.body().size_hint().lower() > limit as u64 {
            let message = format!("the body of this call is {} MB at most", limit >> 20);
            return Err(Refused::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        let _place = self
            .room
            .try_acquire()
            .map_err(|_| Refused::new(StatusCode::SERVICE_UNAVAILABLE, "the server is too busy"))?;
        let answered = tokio::time::timeout(PATIENCE_WITH_A_CALL, next.run(request)).await;
        answered.map_err(|_| Refused::new(StatusCode::REQUEST_TIMEOUT, "the call took too long"))
    }

    /// A proxy adds its own caller to the end of the header. What comes before is anyone's claim.
    fn forwarded_for(&self, request: &Request) -> Option<IpAddr> {
        let values = request.headers().get_all("x-forwarded-for");
        let value = values.iter().next_back().filter(|_| self.is_behind_proxy)?;
        value.to_str().ok()?.rsplit(',').next()?.trim().parse().ok()
    }
}

impl Passage {
    /// Only a credential that has failed is held against its address, so no valid one is locked out.
    pub fn count(&self, caller: Option<Caller>) -> Result<Caller, Refused> {
        let (calls, failures) = (&self.gate.calls, &self.gate.failed_sign_ins);
        let too_many = |message| Refused::new(StatusCode::TOO_MANY_REQUESTS, message);
        let Some(caller) = caller else {
            if failures.len() > MAX_ADDRESSES_KEPT {
                failures.retain_recent();
            }
            let message =
                "the token is unknown or revoked, and too many such have come from this address";
            failures
                .check_key(&self.from)
                .map_err(|_| too_many(message))?;
            return Err(Refused::unauthorized());
        };
        let _ = self.user.set(caller.user.clone());
        let key = (caller.user.clone(), caller.token_hash.clone());
        (calls.check_key(&key)).map_err(|_| too_many("too many calls with this token"))?;
        Ok(caller)
    }
}

pub(super) async fn pass(
    State(gate): State<Arc<Gate>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    let started = Instant::now();
    let passage = Arc::new(Passage {
        from: gate.forwarded_for(&request).unwrap_or(peer.ip()),
        user: OnceLock::new(),
        gate: gate.clone(),
    });
    // The path itself may hold a note's name, or a token that was put there by mistake.
    let route = request.extensions().get::<MatchedPath>().cloned();
    request.extensions_mut().insert(passage.clone());
    let response = explained(gate.answer(request, next).await.into_response());
    let route = route.as_ref().map_or("-", MatchedPath::as_str);
    let level = match (route, response.status()) {
        (HEALTH_PATH, StatusCode::OK) => log::Level::Debug,
        _ => log::Level::Info,
    };
    log::log!(
        level,
        "{route} {} {} {} {} ms",
        response.status().as_u16(),
        passage.user.get().map_or("-", String::as_str),
        passage.from,
        started.elapsed().as_millis()
    );
    response
}

/// What a library refuses with a bare status or in plain text gets the body of any other refusal.
fn explained(mut response: Response) -> Response {
    let status = response.status();
    let kind = response.headers().get(CONTENT_TYPE);
    let is_bare = kind.is_none_or(|it| it.as_bytes().starts_with(b"text/plain"));
    if is_bare && status.as_u16() >= 400 {
        let reason = status.canonical_reason().unwrap_or_default();
        let (own, body) =
            (Refused::new(status, reason.to_lowercase()).into_response()).into_parts();
        response.headers_mut().remove(CONTENT_LENGTH);
        response.headers_mut().extend(own.headers);
        *response.body_mut() = body;
    }
    let (name, value) = match status {
        StatusCode::UNAUTHORIZED => (WWW_AUTHENTICATE, "Bearer"),
        // Each limit has room again within a second.
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => (RETRY_AFTER, "1"),
        _ => return response,
    };
    let header = response.headers_mut().entry(name);
    header.or_insert(HeaderValue::from_static(value));
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_that_calls_too_often_holds_up_no_other() {
        let passage = Passage {
            gate: Gate::new(Site::parse("http://localhost").unwrap(), false),
            from: [127, 0, 0, 1].into(),
            user: OnceLock::new(),
        };
        let call = |token: &str| {
            passage.count(Some(Caller {
                user: "owner".into(),
                device: None,
                token_hash: Some(token.into()),
            }))
        };
        let refused = (0..1_000_000).find_map(|nth| Some((nth, call("first").err()?.status)));
        assert!(matches!(
            refused,
            Some((10_000.., StatusCode::TOO_MANY_REQUESTS))
        ));
        assert!(call("second").is_ok());
    }
}
