//! Checks the access tokens of an outside issuer, as an OAuth resource server.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{admit, blocking};
use crate::{Caller, Refused, Service};
use whydex_sources::network::{http_config, is_loopback, proxy_for};

/// A key that the issuer has withdrawn is trusted for so long at most.
const KEYS_LAST: Duration = Duration::from_secs(15 * 60);
/// Anyone can send a token that names an unknown key.
const BETWEEN_FETCHES: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: u64 = 1 << 20;

pub struct Issuer {
    /// Exactly as its tokens have it.
    pub url: String,
    audience: String,
    /// With the time at which they were fetched.
    keys: Mutex<Option<(Instant, Vec<Jwk>)>>,
    /// Calls wait here for a fetch, so that a slow issuer holds up only one of the server's threads.
    last_fetch: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    jwks_uri: String,
}

/// One key that cannot be read must not spoil the others.
#[derive(Deserialize)]
struct KeySet {
    keys: Vec<serde_json::Value>,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
}

impl Issuer {
    pub fn check_url(url: &str) -> Result<()> {
        ensure!(!url.contains(['?', '#']), "an issuer's URL has no query");
        protected(url).map(drop)
    }

    /// Nothing is fetched until a token comes.
    pub fn new(url: &str, audience: String) -> Result<Self> {
        Self::check_url(url)?;
        Ok(Self {
            url: url.into(),
            audience,
            keys: Mutex::default(),
            last_fetch: Arc::default(),
        })
    }

    pub async fn admit(
        self: &Arc<Self>,
        parts: &Parts,
        token: String,
        service: Arc<Service>,
    ) -> Result<Caller, Refused> {
        // With a shared secret, whoever can check a token can make one. `crit` names rules that we lack.
        let is_acceptable =
            |it: &Header| it.alg.family() != AlgorithmFamily::Hmac && it.crit.is_none();
        let Some(header) = jsonwebtoken::decode_header(&token)
            .ok()
            .filter(is_acceptable)
        else {
            return admit(parts, || Ok(None)).await;
        };
        let (keys, issuer) = (self.keys_for(&header).await?, self.clone());
        admit(parts, move || {
            let Some(subject) = keys
                .iter()
                .find_map(|it| issuer.subject(&token, &header, it))
            else {
                return Ok(None);
            };
            let caller = service.store.caller_with_subject(&issuer.url, &subject)?;
            let message = format!("the server's operator has not let in the subject {subject:?}");
            caller
                .map(Some)
                .ok_or_else(|| Refused::with(StatusCode::FORBIDDEN, message))
        })
        .await
    }

    /// `None` unless the token is signed with the key, and is meant for this server at this time.
    fn subject(&self, token: &str, header: &Header, key: &Jwk) -> Option<String> {
        let key = DecodingKey::from_jwk(key).ok();
        let key = key.filter(|it| it.family() == header.alg.family())?;
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["iss", "aud", "exp"]);
        validation.set_issuer(&[&self.url]);
        validation.set_audience(&[&self.audience]);
        validation.validate_nbf = true;
        let decoded = jsonwebtoken::decode::<Claims>(token, &key, &validation);
        Some(decoded.ok()?.claims.sub)
    }

    async fn keys_for(self: &Arc<Self>, header: &Header) -> Result<Vec<Jwk>, Refused> {
        let known = || self.cached_keys(header).filter(|it| !it.is_empty());
        if let Some(keys) = known() {
            return Ok(keys);
        }
        let mut last_fetch = self.last_fetch.clone().lock_owned().await;
        if known().is_none() && last_fetch.is_none_or(|it| it.elapsed() >= BETWEEN_FETCHES) {
            let issuer = self.clone();
            blocking(move || {
                issuer.refresh_keys();
                *last_fetch = Some(Instant::now());
                Ok(())
            })
            .await?;
        }
        let message = "the server cannot get the issuer's keys, and its log says why";
        (self.cached_keys(header))
            .ok_or_else(|| Refused::new(StatusCode::SERVICE_UNAVAILABLE, message))
    }

    /// Those that the header may mean, or `None` if no keys are fresh.
    fn cached_keys(&self, header: &Header) -> Option<Vec<Jwk>> {
        let cached = self.keys.lock().unwrap_or_else(PoisonError::into_inner);
        let (_, keys) = cached.as_ref().filter(|it| it.0.elapsed() < KEYS_LAST)?;
        let is_meant = |it: &&Jwk| header.kid.is_none() || it.common.key_id == header.kid;
        Some(keys.iter().filter(is_meant).cloned().collect())
    }

    fn refresh_keys(&self) {
        match self.fetch_keys() {
            Ok(keys) => {
                let mut cached = self.keys.lock().unwrap_or_else(PoisonError::into_inner);
                *cached = Some((Instant::now(), keys));
            }
            Err(error) => log::warn!("cannot get the issuer's keys: {error:#}"),
        }
    }

    /// By RFC 8414, or else by OpenID's discovery.
    fn fetch_keys(&self) -> Result<Vec<Jwk>> {
        let (base, own) = (self.url.trim_end_matches('/'), protected(&self.url)?);
        let path = own.path().trim_end_matches('/');
        let origin = base.strip_suffix(path).unwrap_or(base);
        let metadata: Metadata = get(&format!(
            "{origin}/.well-known/oauth-authorization-server{path}"
        ))
        .or_else(|_| get(&format!("{base}/.well-known/openid-configuration")))?;
        let Metadata { issuer, jwks_uri } = metadata;
        ensure!(
            issuer == self.url,
            "it calls itself {issuer:?}, which --oauth-issuer must give exactly"
        );
        ensure!(
            is_loopback(&own) || !is_loopback(&protected(&jwks_uri)?),
            "it says that its keys are on this machine"
        );
        let keys = get::<KeySet>(&jwks_uri)?.keys.into_iter();
        let signs = |it: &Jwk| {
            matches!(
                it.common.public_key_use,
                None | Some(PublicKeyUse::Signature)
            )
        };
        Ok(keys
            .filter_map(|it| serde_json::from_value(it).ok())
            .filter(signs)
            .collect())
    }
}

/// The URL, if nobody on the way to it could change what it gives.
fn protected(url: &str) -> Result<Uri> {
    let is_protected = |it: &Uri| match it.scheme_str() {
        Some("https") => true,
        Some("http") => is_loopback(it),
        _ => false,
    };
    (url.parse().ok().filter(is_protected))
        .context("an issuer and its keys need https://, unless they are on this machine")
}

fn get<T: DeserializeOwned>(url: &str) -> Result<T> {
    let uri = protected(url)?;
    let proxy = if is_loopback(&uri) {
        None
    } else {
        proxy_for(url)?
    };
    let config = http_config(proxy)
        .max_redirects(0)
        .timeout_global(Some(PATIENCE));
    let read = || {
        let mut response = config.build().new_agent().get(&uri).call()?;
        ensure!(response.status().is_success(), "HTTP {}", response.status());
        let body = response.body_mut().with_config().limit(MAX_DOCUMENT_BYTES);
        Ok(serde_json::from_slice(&body.read_to_vec()?)?)
    };
    read().with_context(|| format!("cannot read {uri}"))
}
