//! Listens, and routes each call.

mod api;
mod caller;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::Json;
use axum::response::{IntoResponse, Response};

use crate::{Refused, Service};
use whydex_sources::remote::Refusal;

pub fn serve(service: Arc<Service>, address: SocketAddr) -> Result<()> {
    ensure!(
        address.ip().is_loopback(),
        "listening beyond loopback needs TLS"
    );
    let listener =
        TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    listener.set_nonblocking(true)?;
    eprintln!("Listening on http://{}", listener.local_addr()?);
    let routes = api::routes().with_state(service.clone());
    tokio::runtime::Runtime::new()?.block_on(async {
        axum_server::from_tcp(listener)?
            .serve(routes.into_make_service())
            .await
    })?;
    service.follower.stop();
    Ok(())
}

/// The store and the engine block, and so run beside the threads that serve connections.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T, Refused> {
    let outcome = tokio::task::spawn_blocking(work).await;
    // A panic's message may quote a record.
    let outcome = outcome.unwrap_or_else(|_| Err(anyhow::anyhow!("it panicked")));
    outcome.map_err(Service::for_a_caller)
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        (
            self.status,
            Json(Refusal {
                error: self.message,
            }),
        )
            .into_response()
    }
}
