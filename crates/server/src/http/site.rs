//! Where a server listens, and what it is known as.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use axum::http::Uri;
use axum::http::uri::Authority;

use whydex_sources::network::is_loopback;

pub struct Listening {
    pub address: SocketAddr,
    pub tls: Option<TlsFiles>,
    /// Whether a proxy at `public_url` takes each call first.
    pub is_behind_proxy: bool,
    pub public_url: Option<Site>,
}

pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

/// The address by which callers know the server.
#[derive(Clone)]
pub struct Site {
    /// As `https://whydex.example`, with no slash at its end.
    pub url: String,
    host: String,
}

impl Listening {
    pub fn check(&self) -> Result<()> {
        let is_https = self.public_url.as_ref().map(Site::is_https);
        let is_encrypted = self.tls.is_some() || self.is_behind_proxy;
        ensure!(
            !is_encrypted || is_https != Some(false),
            "with TLS or a proxy, the server's public address begins with https://"
        );
        if !self.address.ip().to_canonical().is_loopback() {
            ensure!(
                is_encrypted,
                "beyond loopback, tokens and text would cross the network in the clear; \
                 give --tls-cert and --tls-key, or --behind-proxy with the address of a proxy that does TLS"
            );
            ensure!(
                self.public_url.is_some(),
                "give --public-url with the name in the certificate, such as https://whydex.example:7439"
            );
        }
        Ok(())
    }
}

impl Site {
    pub fn parse(url: &str) -> Result<Self> {
        let url = url.trim_end_matches('/').to_ascii_lowercase();
        let is_bare = |it: &Uri| it.path() == "/" && !url.contains(['@', '?', '#']);
        let parsed = url.parse().ok().filter(is_bare).unwrap_or_default();
        let host = parsed
            .host()
            .context("a server's address is a URL with no path, such as https://whydex.example")?;
        ensure!(
            url.starts_with("https://") || url.starts_with("http://") && is_loopback(&parsed),
            "a server's address beyond this machine begins with https://"
        );
        let host = host.to_owned();
        Ok(Self { url, host })
    }

    pub fn is_https(&self) -> bool {
        self.url.starts_with("https://")
    }

    /// A page of another site can get a browser to call this server only by a name of that site's.
    pub(super) fn is_meant_by(&self, authority: &Authority) -> bool {
        let host = authority.host().to_ascii_lowercase();
        let is_an_address = host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        host == self.host || host == "localhost" || is_an_address
    }
}
