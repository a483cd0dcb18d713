//! One line of JSON each way. Empty lines before the reply are heartbeats.
//!
//! Only `version` is promised between releases. Whatever else a client cannot read, it works out itself.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::{Answer, Request};
use crate::platform;

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");
pub(super) const HEARTBEAT: Duration = Duration::from_millis(80);
/// Room for the longest query with every byte escaped.
pub(super) const MAX_REQUEST_BYTES: u64 = 1 << 20;
/// Even a daemon whose heart beats is not waited for longer than this.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub(super) struct Envelope<T> {
    pub version: String,
    pub body: Option<T>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Call {
    Ask(Box<Request>),
    Health,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Response {
    Answer(Box<Answer>),
    Health(Health),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Health {
    pub started: Timestamp,
    /// Why every query scans, if every query does.
    pub scanning_because: Option<String>,
    /// Why events last could not be trusted.
    pub last_scan_because: Option<String>,
    pub watches: usize,
    pub answered: u64,
}

impl<T: Serialize> Envelope<T> {
    pub fn send(body: Option<T>, mut stream: impl Write) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Self {
            version: VERSION.into(),
            body,
        })?;
        line.push(b'\n');
        stream.write_all(&line)
    }
}

impl<T: DeserializeOwned> Envelope<T> {
    /// The body is `None` if another version wrote it.
    pub fn parse(line: &[u8]) -> io::Result<Self> {
        match serde_json::from_slice::<Self>(line) {
            Ok(envelope) if envelope.version == VERSION => Ok(envelope),
            _ => Ok(Self {
                version: serde_json::from_slice::<Envelope<serde::de::IgnoredAny>>(line)?.version,
                body: None,
            }),
        }
    }
}

/// Gives up when the daemon has been silent for `patience`.
pub(super) fn call(
    socket: &Path,
    call: Call,
    patience: Duration,
) -> io::Result<Envelope<Response>> {
    let stream = platform::connect(socket)?;
    stream.set_read_timeout(Some(patience))?;
    stream.set_write_timeout(Some(patience))?;
    Envelope::send(Some(call), &stream)?;
    let (started, mut reader) = (Instant::now(), BufReader::with_capacity(1 << 16, stream));
    let mut line = Vec::new();
    while started.elapsed() < LONGEST_WAIT {
        line.clear();
        if reader.read_until(b'\n', &mut line)? != 1 {
            return Envelope::parse(&line);
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}
