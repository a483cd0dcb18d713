//! Downloads from Hugging Face as its own client does: it waits when told to, resumes, sends the
//! user's token, and stays offline when asked.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use ureq::http::{HeaderMap, HeaderValue};

use super::descriptions::{Model, PinnedFile};
use whydex_sources::network::{http_config, proxy_for};

/// In a row, with no new byte between them.
const MAX_RETRIES: u32 = 5;
const MAX_BACKOFF_SECONDS: u64 = 8;
/// The hub counts requests in windows of five minutes.
const MAX_WAIT_SECONDS: u64 = 310;

enum Failure {
    Final(anyhow::Error),
    /// With the seconds to wait, if the hub has said how many.
    Passing(anyhow::Error, Option<u64>),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Final(error.into())
    }
}

pub(super) fn url_of(model: &Model, file: &PinnedFile) -> String {
    let mirror = variable("HF_ENDPOINT");
    let endpoint = mirror.as_deref().unwrap_or("https://huggingface.co");
    let (endpoint, repository) = (endpoint.trim_end_matches('/'), model.repository);
    let (revision, path) = (model.revision, file.path);
    format!("{endpoint}/{repository}/resolve/{revision}/{path}")
}

/// Adds to `partial` what it lacks of the `bytes` at `url`.
pub(super) fn download(
    url: &str,
    bytes: u64,
    partial: &mut File,
    progress: &dyn Fn(u64),
) -> Result<()> {
    let offline = variable("HF_HUB_OFFLINE").unwrap_or_default();
    ensure!(
        !["1", "on", "yes", "true"].contains(&offline.to_ascii_lowercase().as_str()),
        "HF_HUB_OFFLINE is set; unset it, or pass --model-dir"
    );
    let mut transfer = Transfer {
        client: client(proxy_for(url)?),
        authorization: authorization()?,
        url,
        bytes,
        has_begun: false,
    };
    let (mut retries, mut furthest) = (0, 0);
    loop {
        let (error, wait) = match transfer.attempt(partial, progress) {
            Ok(()) => return Ok(()),
            Err(Failure::Final(error)) => return Err(error),
            Err(Failure::Passing(error, wait)) => (error, wait),
        };
        let length = partial.metadata()?.len();
        if length > furthest {
            (retries, furthest) = (0, length);
        }
        let wait = wait.unwrap_or(MAX_BACKOFF_SECONDS.min(1 << retries));
        ensure!(
            wait <= MAX_WAIT_SECONDS,
            "{error}; try again in {wait} seconds"
        );
        if retries == MAX_RETRIES {
            return Err(error);
        }
        retries += 1;
        std::thread::sleep(Duration::from_secs(wait));
    }
}

struct Transfer<'a> {
    client: ureq::Agent,
    authorization: Option<HeaderValue>,
    url: &'a str,
    bytes: u64,
    /// A hub that was never reached is not waited for.
    has_begun: bool,
}

impl Transfer<'_> {
    fn attempt(&mut self, partial: &mut File, progress: &dyn Fn(u64)) -> Result<(), Failure> {
        let mut length = partial.seek(io::SeekFrom::End(0))?;
        if length >= self.bytes {
            return Ok(());
        }
        let mut request = self.client.get(self.url);
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization);
        }
        if length > 0 {
            request = request.header("Range", format!("bytes={length}-"));
        }
        let response = request.call().map_err(|error| match self.has_begun {
            true => Failure::Passing(error.into(), None),
            false => Failure::Final(error.into()),
        })?;
        self.has_begun = true;
        let status = response.status();
        let refusal = || anyhow!("the hub answered {status}");
        match status.as_u16() {
            206 => {}
            // A mirror may send the whole file, whatever was asked.
            200 => {
                partial.set_len(0)?;
                length = partial.seek(io::SeekFrom::Start(0))?;
            }
            429 | 500 | 502..=504 => {
                return Err(Failure::Passing(refusal(), wait_in(response.headers())));
            }
            _ => return Err(Failure::Final(refusal())),
        }
        let mut body = (response.into_body().into_reader()).take(self.bytes + 1 - length);
        let mut buffer = vec![0; 1 << 18];
        loop {
            match body.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(read) => {
                    partial.write_all(&buffer[..read])?;
                    length += read as u64;
                    progress(length);
                }
                Err(error) => return Err(Failure::Passing(error.into(), None)),
            }
        }
    }
}

/// The hub's own header reads `"resolvers";r=0;t=55`.
fn wait_in(headers: &HeaderMap) -> Option<u64> {
    let header = |name| headers.get(name)?.to_str().ok();
    let until_reset = header("RateLimit").and_then(|limit| {
        let mut parts = limit.split([';', ',']);
        parts.find_map(|part| part.trim().strip_prefix("t="))
    });
    until_reset.or(header("Retry-After"))?.parse().ok()
}

/// ureq does not send it on after a redirect, which leads to a storage service.
fn authorization() -> Result<Option<HeaderValue>> {
    let header = |token| HeaderValue::try_from(format!("Bearer {token}"));
    let header = variable("HF_TOKEN").map(header).transpose();
    header.context("HF_TOKEN is not a token")
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn client(proxy: Option<ureq::Proxy>) -> ureq::Agent {
    let config = http_config(proxy)
        .http_status_as_error(false)
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_recv_response(Some(Duration::from_secs(60)))
        .timeout_recv_body(Some(Duration::from_hours(1)));
    config.build().new_agent()
}
