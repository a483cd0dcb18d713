//! The errors whose message a caller may be given. Any other might quote someone else's record.

use axum::http::StatusCode;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refused {
    pub status: StatusCode,
    pub message: String,
}

impl Refused {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { status, message }
    }

    pub fn unauthorized() -> Self {
        Self::new(
            StatusCode::UNAUTHORIZED,
            "the token is missing, unknown or revoked",
        )
    }

    pub fn with(status: StatusCode, message: impl Into<String>) -> anyhow::Error {
        Self::new(status, message).into()
    }

    pub fn malformed(message: impl Into<String>) -> anyhow::Error {
        Self::with(StatusCode::BAD_REQUEST, message)
    }

    pub fn too_large(message: impl Into<String>) -> anyhow::Error {
        Self::with(StatusCode::PAYLOAD_TOO_LARGE, message)
    }
}
