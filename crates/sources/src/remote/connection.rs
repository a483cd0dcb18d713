//! Calls a server.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ureq::http::{HeaderValue, Uri};

use super::sync::{Call, Refusal};
use crate::network::{http_config, is_loopback, proxy_for};
use whydex_text::{one_line, shorten};

const MAX_REPLY_BYTES: u64 = 64 << 20;
const SMALL_BODY_BYTES: usize = 64 << 10;
const MAX_MESSAGE_CHARS: usize = 400;

pub struct Connection {
    url: String,
    authorization: HeaderValue,
    client: ureq::Agent,
}

#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error("cannot reach the server: {0}")]
    Unreachable(ureq::Error),
    #[error("the server refused: {message}")]
    Refused { status: u16, message: String },
    #[error("what answers at the server's address is no whydex server (HTTP {0})")]
    Foreign(u16),
}

// As a source too, its message would be printed twice.
impl From<ureq::Error> for RemoteError {
    fn from(error: ureq::Error) -> Self {
        Self::Unreachable(error)
    }
}

impl Connection {
    /// Nothing is sent yet.
    pub fn new(url: &str, token: &str) -> Result<Self> {
        let url = url.trim_end_matches('/');
        let parsed = url.parse::<Uri>().ok().filter(|it| it.scheme().is_some());
        let parsed = parsed.context("give the server as a URL, such as https://whydex.example")?;
        ensure!(
            !url.contains(['@', '?', '#']),
            "the server's URL may hold no password and no query; the token is read from stdin"
        );
        ensure!(
            parsed.scheme_str() == Some("https")
                || parsed.scheme_str() == Some("http") && is_loopback(&parsed),
            "a server beyond this machine needs https://, or the token and all text would be sent in the clear"
        );
        let proxy = match is_loopback(&parsed) {
            true => None,
            false => proxy_for(url)?,
        };
        let authorization = HeaderValue::try_from(format!("Bearer {token}"));
        let mut authorization = authorization.context("that is no token")?;
        authorization.set_sensitive(true);
        let config = http_config(proxy)
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("whydex/", env!("CARGO_PKG_VERSION")));
        Ok(Self {
            url: url.to_owned(),
            authorization,
            client: config.build().new_agent(),
        })
    }

    /// Gives up once the whole call has taken `patience`.
    pub fn call<C: Call>(&self, call: &C, patience: Duration) -> Result<C::Reply, RemoteError> {
        let body = serde_json::to_vec(call).expect("every key of a call is a string");
        let mut request = (self.client.post(format!("{}{}", self.url, C::PATH)))
            .header("authorization", &self.authorization)
            .content_type("application/json");
        // A server refuses before it reads, and its reason would be lost in a broken pipe.
        if body.len() > SMALL_BODY_BYTES {
            request = request.header("expect", "100-continue");
        }
        let request = request.config().timeout_global(Some(patience)).build();
        let mut response = request.send(&body[..])?;
        let reader = response.body_mut().with_config().limit(MAX_REPLY_BYTES);
        let (body, status) = (reader.read_to_vec()?, response.status());
        let foreign = |_| RemoteError::Foreign(status.as_u16());
        if status.is_success() {
            return serde_json::from_slice(&body).map_err(foreign);
        }
        let Refusal { error } = serde_json::from_slice(&body).map_err(foreign)?;
        Err(RemoteError::Refused {
            status: status.as_u16(),
            message: shorten(&one_line(&error), MAX_MESSAGE_CHARS).into_owned(),
        })
    }
}
