//! The errors whose message a caller may be given. Any other might quote someone else's record.

use axum::http::StatusCode;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refused {
    pub status: StatusCode,
    pub message: String,
}

impl Refused {
    pub fn with(status: StatusCode, message: impl Into<String>) -> anyhow::Error {
        let message = message.into();
        Self { status, message }.into()
    }

    pub fn malformed(message: impl Into<String>) -> anyhow::Error {
        Self::with(StatusCode::BAD_REQUEST, message)
    }

    pub fn too_large(message: impl Into<String>) -> anyhow::Error {
        Self::with(StatusCode::PAYLOAD_TOO_LARGE, message)
    }
}
