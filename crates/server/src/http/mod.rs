//! Listens, and routes each call.

mod api;
mod caller;
mod gate;
mod site;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router, middleware};
use axum_server::Handle;
use axum_server::accept::{TcpConfigAcceptor, TcpSocketConfig};
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};

use crate::{Refused, Service};
pub use caller::{admit, bearer_token};
pub use gate::MAX_BODY_BYTES;
pub use site::{Listening, Site, TlsFiles};
use whydex_sources::platform;
use whydex_sources::remote::Refusal;

pub type Routes = Router<Arc<Service>>;

const HEALTH_PATH: &str = "/healthz";
/// So many calls are worked on at once, which bounds the memory. The others wait.
const WORKERS: usize = 16;
/// It also ends a connection that is idle.
const PATIENCE_WITH_HEADERS: Duration = Duration::from_secs(30);
const PATIENCE_AT_THE_END: Duration = Duration::from_secs(30);

/// Serves the API, and the routes that `more` makes, until the process is asked to end.
pub fn serve(
    service: &Arc<Service>,
    listening: &Listening,
    more: impl FnOnce(&Site) -> Result<Routes>,
) -> Result<()> {
    listening.check()?;
    if service.store.tokens()?.iter().any(|it| it.held) {
        log::warn!("tokens are held since a restore; `whydex serve token list` says which");
    }
    let address = listening.address;
    let listener =
        TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    let scheme = listening.tls.as_ref().map_or("http", |_| "https");
    let own_url = format!("{scheme}://{}", listener.local_addr()?);
    let site = (listening.public_url.clone()).map_or_else(|| Site::parse(&own_url), Ok)?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(WORKERS)
        .enable_all()
        .build()?;
    let routes = (api::routes().merge(runtime.block_on(async { more(&site) })?))
        .route(HEALTH_PATH, get(health))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES));
    log_paths(&routes);
    let gate = gate::Gate::new(site, listening.is_behind_proxy);
    let routes = (routes.fallback(api::no_such_route))
        .layer(middleware::from_fn_with_state(gate, gate::pass))
        .with_state(service.clone());
    let outcome = runtime.block_on(listen(listener, listening.tls.as_ref(), &own_url, routes));
    runtime.shutdown_timeout(PATIENCE_AT_THE_END);
    service.follower.stop();
    if let Err(error) = service.store.tend() {
        log::error!("the store fails: {error:#}");
    }
    outcome.inspect(|()| log::info!("stopped"))
}

async fn listen(
    listener: TcpListener,
    tls: Option<&TlsFiles>,
    own_url: &str,
    routes: Router,
) -> Result<()> {
    let handle = Handle::new();
    let mut server = axum_server::from_tcp(listener)?
        .acceptor(TcpConfigAcceptor::new(TcpSocketConfig::new().nodelay(true)))
        .first_request_timeout(PATIENCE_WITH_HEADERS)
        .handle(handle.clone());
    (server.http_builder().http1()).header_read_timeout(PATIENCE_WITH_HEADERS);
    platform::on_termination(move |_| {
        log::info!("stopping, once the calls under way are answered");
        handle.graceful_shutdown(Some(PATIENCE_AT_THE_END));
    })?;
    let routes = routes.into_make_service_with_connect_info::<SocketAddr>();
    let announce = || eprintln!("Listening on {own_url}");
    let Some(TlsFiles { certificate, key }) = tls else {
        announce();
        return Ok(server.serve(routes).await?);
    };
    let config = (RustlsConfig::from_pem_file(certificate, key).await).with_context(|| {
        let (certificate, key) = (certificate.display(), key.display());
        format!("cannot use the certificate {certificate} with the key {key}")
    })?;
    announce();
    let server = server.map(|tcp| RustlsAcceptor::new(config).acceptor(tcp));
    Ok(server.serve(routes).await?)
}

/// A router lists its paths only in its debug form.
fn log_paths(routes: &Routes) {
    let described = format!("{routes:?}");
    let own = described
        .split("fallback_router")
        .next()
        .unwrap_or_default();
    for path in own.split('"').filter(|it| it.starts_with('/')) {
        log::debug!("serving {path}");
    }
}

async fn health(State(service): State<Arc<Service>>) -> Result<&'static str, Refused> {
    let checked = blocking(move || service.store.read(|sql| sql.script("SELECT 1 FROM whydex")));
    let unwell = |_| Refused::new(StatusCode::SERVICE_UNAVAILABLE, "not ready");
    checked.await.map(|()| "ok\n").map_err(unwell)
}

/// The store and the engine block, and so run beside the threads that serve connections.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T, Refused> {
    let outcome = tokio::task::spawn_blocking(work).await;
    // A panic's message may quote a record.
    let outcome = outcome.unwrap_or_else(|_| Err(anyhow::anyhow!("it panicked")));
    outcome.map_err(Service::for_a_caller)
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let error = self.message;
        (self.status, Json(Refusal { error })).into_response()
    }
}
