//! Calls any node of a cluster that answers.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{HeaderValue, Method, Request, Uri};

use crate::index::patience;
use whydex_sources::network::{http_config, is_loopback, proxy_for};

const USER_VARIABLE: &str = "WHYDEX_OPENSEARCH_USER";
const PASSWORD_VARIABLE: &str = "WHYDEX_OPENSEARCH_PASSWORD";
const PATIENCE_TO_CONNECT: Duration = Duration::from_millis(1500);
const PATIENCE_WITH_A_WRITE: Duration = Duration::from_secs(45);
const MAX_REPLY_BYTES: u64 = 32 << 20;

pub struct Cluster {
    nodes: Vec<Node>,
    /// The one to try first.
    preferred: AtomicUsize,
    authorization: Option<HeaderValue>,
}

struct Node {
    url: String,
    client: ureq::Agent,
}

/// A caller may be told of any of these.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("OpenSearch cannot be reached: {0}")]
    Unreachable(String),
    #[error("OpenSearch took too long")]
    Slow,
    #[error("OpenSearch does not accept the server's credentials")]
    Unauthorized,
    #[error("OpenSearch refused with HTTP {0} ({1})")]
    Refused(u16, Cause),
    #[error("some of OpenSearch's shards did not answer")]
    Partial,
    #[error("what answers at OpenSearch's address is not OpenSearch")]
    Foreign,
    #[error("the index is being built")]
    Unbuilt,
}

/// Only the type of an error is read, since its reason may quote a document.
#[derive(Clone, Debug, Deserialize, thiserror::Error)]
#[error("{name:.80}")]
pub struct Cause {
    #[serde(rename = "type")]
    pub name: String,
}

#[derive(Deserialize)]
pub struct Shards {
    failed: u32,
}

#[derive(Deserialize)]
struct Refusal {
    error: Cause,
}

#[derive(Deserialize)]
struct Searched<T> {
    timed_out: bool,
    #[serde(rename = "_shards")]
    shards: Shards,
    #[serde(flatten)]
    found: T,
}

impl Cluster {
    pub fn new(urls: &[String]) -> Result<Self> {
        ensure!(!urls.is_empty(), "OpenSearch needs the URL of a node");
        let nodes = urls.iter().map(|url| Node::new(url));
        Ok(Self {
            nodes: nodes.collect::<Result<_>>()?,
            preferred: AtomicUsize::new(0),
            authorization: authorization()?,
        })
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        self.call(&Method::GET, path, "", patience())
    }

    pub fn read<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T, Failure> {
        self.call(&Method::POST, path, &body.to_string(), patience())
    }

    pub fn write<T: DeserializeOwned>(
        &self,
        method: &Method,
        path: &str,
        body: &str,
    ) -> Result<T, Failure> {
        self.call(method, path, body, PATIENCE_WITH_A_WRITE)
    }

    /// What only some shards have found is no answer.
    pub fn search<T: DeserializeOwned>(&self, index: &str, body: &Value) -> Result<T, Failure> {
        let path = format!(
            "{index}/_search?allow_partial_search_results=false&cancel_after_time_interval={}s",
            patience().as_secs()
        );
        let reply: Searched<T> = self.read(&path, body)?;
        if reply.timed_out {
            return Err(Failure::Slow);
        }
        reply.shards.all_answered().map(|()| reply.found)
    }

    /// Every call may be made twice. One that was slow is not, but the next goes to another node.
    fn call<T: DeserializeOwned>(
        &self,
        method: &Method,
        path: &str,
        body: &str,
        patience: Duration,
    ) -> Result<T, Failure> {
        let (first, count) = (self.preferred.load(Ordering::Relaxed), self.nodes.len());
        let mut nth = first;
        loop {
            let outcome = self.call_node(&self.nodes[nth], method, path, body, patience);
            let Err(
                failure @ (Failure::Slow | Failure::Unreachable(_) | Failure::Refused(500.., _)),
            ) = &outcome
            else {
                return outcome;
            };
            nth = (nth + 1) % count;
            self.preferred.store(nth, Ordering::Relaxed);
            if nth == first || matches!(failure, Failure::Slow) {
                return outcome;
            }
        }
    }

    fn call_node<T: DeserializeOwned>(
        &self,
        Node { url, client }: &Node,
        method: &Method,
        path: &str,
        body: &str,
        patience: Duration,
    ) -> Result<T, Failure> {
        let mut request = (Request::builder().method(method))
            .uri(format!("{url}/{path}"))
            .header("content-type", "application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header("authorization", authorization);
        }
        let request = client.configure_request(request.body(body).map_err(ureq::Error::from)?);
        let mut response = client.run(request.timeout_global(Some(patience)).build())?;
        let reader = response.body_mut().with_config().limit(MAX_REPLY_BYTES);
        let reply = reader.read_to_vec()?;
        match response.status().as_u16() {
            200..300 => serde_json::from_slice(&reply).map_err(|_| Failure::Foreign),
            401 => Err(Failure::Unauthorized),
            status => {
                let unknown = |_| Cause {
                    name: "no cause given".into(),
                };
                let cause = serde_json::from_slice(&reply).map(|it: Refusal| it.error);
                Err(Failure::Refused(status, cause.unwrap_or_else(unknown)))
            }
        }
    }
}

impl Node {
    /// No error quotes the URL, which may hold a password.
    fn new(url: &str) -> Result<Self> {
        let url = url.trim_end_matches('/');
        ensure!(
            !url.contains(['@', '?', '#']),
            "OpenSearch's URL may hold no password and no query; set {USER_VARIABLE} and {PASSWORD_VARIABLE}"
        );
        let parsed = url.parse::<Uri>().ok().filter(|it| it.scheme().is_some());
        let parsed =
            parsed.context("give OpenSearch as a URL, such as https://search.example:9200")?;
        let proxy = match parsed.scheme_str() {
            Some("http" | "https") if is_loopback(&parsed) => None,
            Some("https") => proxy_for(url)?,
            _ => bail!(
                "OpenSearch beyond this machine needs https://, or all words would be sent in the clear"
            ),
        };
        let config = http_config(proxy)
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(64)
            .max_idle_connections_per_host(64)
            .timeout_connect(Some(PATIENCE_TO_CONNECT));
        Ok(Self {
            url: url.to_owned(),
            client: config.build().new_agent(),
        })
    }
}

fn authorization() -> Result<Option<HeaderValue>> {
    let variable = |name| std::env::var(name).ok().filter(|it| !it.is_empty());
    match [USER_VARIABLE, PASSWORD_VARIABLE].map(variable) {
        [None, None] => Ok(None),
        [Some(user), Some(password)] => {
            let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
            let mut header = HeaderValue::try_from(format!("Basic {encoded}"))?;
            header.set_sensitive(true);
            Ok(Some(header))
        }
        _ => bail!("set both {USER_VARIABLE} and {PASSWORD_VARIABLE}, or neither"),
    }
}

impl Shards {
    pub fn all_answered(&self) -> Result<(), Failure> {
        (self.failed == 0).then_some(()).ok_or(Failure::Partial)
    }
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::Timeout(step) if step != ureq::Timeout::Connect => Self::Slow,
            error => Self::Unreachable(error.to_string()),
        }
    }
}
