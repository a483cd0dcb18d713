//! One line of JSON each way. Empty lines before the reply are heartbeats.
//!
//! Only `version` is promised between builds. Whatever else a client cannot read, it works out
//! itself.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::build::Build;
use whydex_core::engine::{Answer, Request};
use whydex_sources::Viewer;
use whydex_sources::platform::{self, Stream};

pub(super) const HEARTBEAT: Duration = Duration::from_millis(80);
/// How long the daemon waits for a client to send its request, or to take a reply.
pub(super) const CLIENT_TIMEOUT: Duration = Duration::from_secs(2);
/// Room for the longest query with every byte escaped.
const MAX_REQUEST_BYTES: usize = 1 << 20;
/// Even a daemon that sends heartbeats is not waited for longer than this.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: Build,
    body: T,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Call {
    Ask(Box<Asked>),
    Health,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Asked {
    pub viewer: Viewer,
    /// The asker's working folder, which decides whether the team may be asked.
    pub folder: PathBuf,
    pub request: Request,
    /// The asker's folders of other agents, which are no part of what names an instance.
    pub agent_folders: String,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Response {
    Answer(Box<Answer>),
    Health(Health),
    Declined(Declined),
}

/// Why the daemon gives no answer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, thiserror::Error)]
pub(super) enum Declined {
    #[error("it is still building its index")]
    Starting,
    #[error("the request comes from another build")]
    OtherBuild,
    #[error("it could not bring its index up to date")]
    RefreshFailed,
    /// The cause may quote the query, so it is left for the client to find and to show.
    #[error("the request failed")]
    RequestFailed,
    #[error("it archives another folder of an agent")]
    OtherAgentHomes,
    #[error("it panicked")]
    Panicked,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Health {
    pub started: Timestamp,
    pub is_ready: bool,
    /// Grows for as long as the first build gets on.
    pub progress: u64,
    /// Why every query scans some of the notes, if it does.
    pub scanning_because: Option<String>,
    /// Why events last could not be trusted.
    pub last_scan_because: Option<String>,
    pub watches: usize,
    pub answered: u64,
    pub places_scanned: u64,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum CallError {
    #[error("nothing listens on the socket")]
    NotListening,
    #[error("it did not reply in time")]
    Silent,
    #[error("it is whydex {0}")]
    OtherBuild(Build),
    #[error(transparent)]
    Declined(Declined),
    /// A parser's own message would quote the line.
    #[error("the message is malformed")]
    Malformed,
    #[error(transparent)]
    Broken(io::Error),
}

impl From<io::Error> for CallError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::ConnectionRefused => {
                Self::NotListening
            }
            ErrorKind::WouldBlock | ErrorKind::TimedOut => Self::Silent,
            _ => Self::Broken(error),
        }
    }
}

/// Gives up when the daemon has been silent for `patience`.
pub(super) fn call(socket: &Path, call: &Call, patience: Duration) -> Result<Response, CallError> {
    let stream = platform::connect(socket)?;
    stream.set_read_timeout(Some(patience))?;
    stream.set_write_timeout(Some(patience))?;
    send(call, &stream)?;
    let started = Instant::now();
    let mut reader = BufReader::with_capacity(1 << 16, &stream);
    let mut line = Vec::new();
    while started.elapsed() < LONGEST_WAIT.max(patience) {
        line.clear();
        reader.read_until(b'\n', &mut line)?;
        if line != b"\n" {
            return match parse(&line)? {
                Response::Declined(reason) => Err(CallError::Declined(reason)),
                response => Ok(response),
            };
        }
    }
    Err(CallError::Silent)
}

/// Reads one line, which must arrive whole within the time and size allowed.
pub(super) fn receive_call(mut stream: &Stream) -> Result<Call, CallError> {
    let deadline = Instant::now() + CLIENT_TIMEOUT;
    let mut line = Vec::new();
    let mut buffer = [0; 8192];
    while line.last() != Some(&b'\n') {
        let left = deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Err(CallError::Silent);
        }
        stream.set_read_timeout(Some(left))?;
        let count = stream.read(&mut buffer)?;
        if count == 0 || line.len() > MAX_REQUEST_BYTES {
            return Err(CallError::Malformed);
        }
        line.extend_from_slice(&buffer[..count]);
    }
    parse(&line)
}

pub(super) fn send(body: &impl Serialize, mut stream: &Stream) -> io::Result<()> {
    let mut line = serde_json::to_vec(&Envelope {
        version: Build::current(),
        body,
    })?;
    line.push(b'\n');
    stream.write_all(&line)
}

fn parse<T: DeserializeOwned>(line: &[u8]) -> Result<T, CallError> {
    if let Ok(Envelope { version, body }) = serde_json::from_slice(line)
        && version == Build::current()
    {
        return Ok(body);
    }
    match serde_json::from_slice::<Envelope<Option<IgnoredAny>>>(line) {
        Ok(Envelope { version, .. }) if version != Build::current() => {
            Err(CallError::OtherBuild(version))
        }
        _ => Err(CallError::Malformed),
    }
}
