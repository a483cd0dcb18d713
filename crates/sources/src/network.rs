//! What our HTTP clients share. A request goes through the proxy that the environment asks for, or
//! does not happen.

use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use rustls::crypto::CryptoProvider;
use ureq::Proxy;
use ureq::config::ConfigBuilder;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// As in curl, a scheme's own variable comes before `ALL_PROXY`.
const FOR_HTTPS: [&str; 3] = ["HTTPS_PROXY", "ALL_PROXY", "HTTP_PROXY"];
const FOR_HTTP: [&str; 3] = ["HTTP_PROXY", "ALL_PROXY", "HTTPS_PROXY"];

/// ureq's own choice passes over a value that it cannot use, and then connects directly.
pub fn proxy_for(url: &str) -> Result<Option<Proxy>> {
    let names = if url.starts_with("http:") {
        FOR_HTTP
    } else {
        FOR_HTTPS
    };
    let Some((name, value)) = names.into_iter().find_map(|it| Some((it, variable(it)?))) else {
        return Ok(None);
    };
    // The value may hold a password, so no error quotes it.
    let unusable = |_| anyhow!("{name} is not the URL of an HTTP, HTTPS or SOCKS proxy");
    let named = Proxy::new(value.trim()).map_err(unusable)?;
    let mut proxy = (Proxy::builder(named.protocol()))
        .host(named.host())
        .port(named.port());
    if let Some(username) = named.username() {
        proxy = proxy.username(username);
    }
    if let Some(password) = named.password() {
        proxy = proxy.password(password);
    }
    for host in variable("NO_PROXY").unwrap_or_default().split(',') {
        proxy = proxy.no_proxy(host.trim());
    }
    Ok(Some(proxy.build().map_err(unusable)?))
}

fn variable(name: &str) -> Option<String> {
    let values = [name.to_lowercase(), name.to_owned()].map(std::env::var_os);
    let value = values.into_iter().flatten().find(|it| !it.is_empty())?;
    Some(value.to_string_lossy().into_owned())
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, and is the only provider that is built in"
)]
pub fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// What every HTTP client of ours starts from: the system's certificates, and only this proxy.
pub fn http_config(proxy: Option<Proxy>) -> ConfigBuilder<AgentScope> {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(cryptography())
        .build();
    ureq::Agent::config_builder().tls_config(tls).proxy(proxy)
}

pub fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|it| it.to_canonical().is_loopback())
}
