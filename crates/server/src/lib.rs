//! The server: one log of records for each user, and an index that follows the log.
//!
//! A call comes in through `http`, which names the [`Caller`]. `store` keeps the records in a
//! `database`, and `gathering` picks an extract of those that the caller may see, with the help of
//! an `index`.

mod database;
mod gathering;
mod http;
mod index;
mod refusal;
mod service;
mod store;

pub use http::{
    Issuer, Listening, MAX_BODY_BYTES, Routes, Site, TlsFiles, admit, bearer_token, blocking, serve,
};
pub use index::{Layout, OpenSearch};
pub use refusal::Refused;
pub use service::Service;
pub use store::{Caller, Remembered, Store, Token};
