//! The MCP tools at a server's `/mcp`. No call depends on an earlier one, so any server can take any.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::header::{ORIGIN, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::json;

use super::host::{Host, Served};
use super::mcp::Tools;
use whydex_server::{
    Caller, Issuer, MAX_BODY_BYTES, Refused, Routes, Service, Site, admit, bearer_token,
};

const PATH: &str = "/mcp";
/// RFC 9728 puts this before a resource's path. Some clients look at it alone.
const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

struct Endpoint {
    site: Site,
    issuer: Option<Arc<Issuer>>,
}

/// The name by which clients ask an issuer for a token to this server.
pub fn resource(site: &Site) -> String {
    format!("{}{PATH}", site.url)
}

pub fn routes(site: &Site, issuer: Option<Issuer>) -> Routes {
    let mut routes = Routes::new();
    if let Some(issuer) = &issuer {
        let metadata = Json(json!({
            "resource": resource(site),
            "resource_name": "whydex",
            "authorization_servers": [issuer.url],
            "bearer_methods_supported": ["header"],
        }));
        let metadata = get(async move || metadata);
        routes = (routes.route(METADATA_PATH, metadata.clone()))
            .route(&format!("{METADATA_PATH}{PATH}"), metadata);
    }
    let endpoint = Arc::new(Endpoint {
        site: site.clone(),
        issuer: issuer.map(Arc::new),
    });
    let answer = async move |State(service), request| endpoint.answer(service, request).await;
    routes.route(PATH, any(answer))
}

impl Endpoint {
    async fn answer(&self, service: Arc<Service>, request: Request) -> Response {
        let (parts, body) = request.into_parts();
        let caller = match self.caller(&service, &parts).await {
            Ok(caller) => caller,
            Err(refused) => return self.refuse(refused, &parts),
        };
        let host = Host::Server(Served {
            site: self.site.clone(),
            service,
            caller,
        });
        // The server's gate has checked the host, for every route.
        let config = (StreamableHttpServerConfig::default().disable_allowed_hosts())
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_BODY_BYTES);
        let tools = move || Ok(Tools(host.clone()));
        let transport =
            StreamableHttpService::new(tools, Arc::new(NeverSessionManager::default()), config);
        (transport.handle(Request::from_parts(parts, body)).await).into_response()
    }

    async fn caller(&self, service: &Arc<Service>, parts: &Parts) -> Result<Caller, Refused> {
        let mut origins = parts.headers.get_all(ORIGIN).into_iter();
        if origins.any(|it| it != &self.site.url) {
            let message = "a page of another site may not call this server";
            return Err(Refused::new(StatusCode::FORBIDDEN, message));
        }
        let (token, service) = (bearer_token(parts)?, service.clone());
        // A JWT has dots, and none of our own tokens does.
        match self.issuer.as_ref().filter(|_| token.contains('.')) {
            Some(issuer) => issuer.admit(parts, token, service).await,
            None => admit(parts, move || service.store.caller_with(&token)).await,
        }
    }

    /// A 401 tells the client where to sign in.
    fn refuse(&self, refused: Refused, parts: &Parts) -> Response {
        let mut response = refused.into_response();
        if self.issuer.is_some() && response.status() == StatusCode::UNAUTHORIZED {
            let error = bearer_token(parts).map_or("", |_| r#", error="invalid_token""#);
            let url = &self.site.url;
            let challenge =
                format!(r#"Bearer resource_metadata="{url}{METADATA_PATH}{PATH}"{error}"#);
            let challenge = HeaderValue::try_from(challenge).map(|it| (WWW_AUTHENTICATE, it));
            response.headers_mut().extend(challenge);
        }
        response
    }
}
