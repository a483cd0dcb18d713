//! Gathers entries into requests, and records what the server has taken.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};

use super::{Syncer, json};
use whydex_sources::fault;
use whydex_sources::remote::{
    Account, Call, Connection, Content, Entry, Kind, LastSync, Remote, RemoteError, SyncReply,
    SyncRequest, UNCONFIRMED,
};

const BATCH_BYTES: usize = SyncRequest::MAX_BYTES / 4;
const PATIENCE: Duration = Duration::from_secs(120);
/// The seconds that a busy server is given, one after the other.
const PAUSES: [u64; 4] = [1, 2, 4, 8];

#[derive(Debug, thiserror::Error)]
#[error("the server keeps losing what it is sent")]
pub(super) struct MustRefill;

/// An entry on its way, with its row of the ledger.
pub(super) struct Parcel {
    pub entry: Entry,
    pub kind: Kind,
    pub name: String,
    /// What the row says once the server has the entry. With `None`, the row goes.
    pub digest: Option<u64>,
    pub detail: Option<String>,
    /// The sessions whose own entries may change with it.
    pub sessions: Vec<String>,
}

impl Parcel {
    pub fn new(kind: Kind, name: &str, digest: Option<u64>, entry: Entry) -> Self {
        Self {
            name: name.to_owned(),
            detail: None,
            sessions: Vec::new(),
            entry,
            kind,
            digest,
        }
    }
}

pub(super) fn removal(id: String) -> Entry {
    Entry::new(Vec::new(), Content::Removed(id))
}

pub(super) fn call<C: Call>(connection: &Connection, call: &C) -> Result<C::Reply, RemoteError> {
    let mut pauses = PAUSES.into_iter();
    loop {
        match connection.call(call, PATIENCE) {
            Err(
                RemoteError::Refused {
                    status: 429 | 503, ..
                }
                | RemoteError::Foreign(429 | 503),
            ) if let Some(seconds) = pauses.next() => {
                if !fault::is_injected("no-pause") {
                    std::thread::sleep(Duration::from_secs(seconds));
                }
            }
            outcome => return outcome,
        }
    }
}

impl Syncer<'_> {
    pub(super) fn send(&mut self, parcel: Parcel) -> Result<()> {
        let bytes = json(&parcel.entry).len();
        if !parcel.entry.is_within_limits() || bytes > SyncRequest::MAX_BYTES / 2 {
            let warning = "a note or a turn is past the server's limits, and was not sent";
            self.report.warnings.insert(warning.into());
            return Ok(());
        }
        if self.queued_bytes >= BATCH_BYTES || self.queue.len() >= SyncRequest::MAX_ENTRIES {
            self.exchange(true)?;
        }
        self.queued_bytes += bytes;
        self.queue.push(parcel);
        Ok(())
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        match self.queue.is_empty() {
            true => Ok(()),
            false => self.exchange(false),
        }
    }

    pub(super) fn read_to_the_end(&mut self) -> Result<()> {
        while self.has_more {
            self.exchange(false)?;
        }
        Ok(())
    }

    /// One request, with all that is queued. The cursor is saved only after what the reply has brought.
    pub(super) fn exchange(&mut self, has_more: bool) -> Result<()> {
        self.queued_bytes = 0;
        let (mut entries, mut rows) = (Vec::new(), Vec::new());
        let (mut sent, mut lifts) = (self.report.sent, Vec::new());
        for parcel in std::mem::take(&mut self.queue) {
            let detail = parcel.detail.as_deref();
            (self.ledger).set(parcel.kind, &parcel.name, UNCONFIRMED, detail)?;
            for session in &parcel.sessions {
                self.ledger.set(Kind::Session, session, UNCONFIRMED, None)?;
            }
            match &parcel.entry.content {
                Content::Turn(_) => sent.turns += 1,
                Content::Note(_) => sent.notes += 1,
                Content::Mark(mark) => {
                    sent.marks += 1;
                    lifts.extend(mark.is_lifted.then(|| mark.clone()));
                }
                Content::Forgotten(id) | Content::Removed(id) => {
                    sent.removed += usize::from(!id.starts_with("title:"));
                }
                Content::Session(_) => {}
            }
            rows.push((parcel.kind, parcel.name, parcel.digest));
            entries.push(parcel.entry);
        }
        let reply = self.request(entries, has_more)?;
        for (kind, name, digest) in rows {
            match digest {
                Some(digest) => self.ledger.set(kind, &name, digest, None)?,
                None => self.ledger.remove(kind, &name)?,
            }
        }
        self.ledger.progress.lifts.extend(lifts);
        self.report.sent = sent;
        let Some(reply) = reply else { return Ok(()) };

        self.receive(reply.entries)?;
        let progress = &mut self.ledger.progress;
        let has_moved = progress.cursor.as_ref() != Some(&reply.cursor);
        self.has_more = reply.has_more && has_moved && reply.withheld_because.is_none();
        if let Some(cause) = reply.withheld_because {
            let warning = format!("nothing was received from the server: {cause}");
            self.report.warnings.insert(warning);
        } else if !reply.has_more {
            progress.has_read_all = true;
            progress.early_sessions.clear();
        }
        progress.cursor = Some(reply.cursor);
        (self.progress)(&self.report);
        self.ledger.commit()
    }

    /// `None` in a dry run.
    fn request(&mut self, entries: Vec<Entry>, has_more: bool) -> Result<Option<SyncReply>> {
        let Some(connection) = &self.connection else {
            return Ok(None);
        };
        if !entries.is_empty() {
            self.ledger.commit()?;
        }
        let request = SyncRequest {
            machine: self.machine.clone(),
            cursor: self.ledger.progress.cursor.clone(),
            wants_own: !self.ledger.progress.has_read_all,
            revoked: self.remote.revoked.iter().cloned().collect(),
            entries,
            has_more,
        };
        self.report.requests += 1;
        let reply = call(connection, &request)?;
        self.report.refilled |= reply.must_refill;
        self.learn(&reply.account, &reply.revoked)?;
        if reply.must_refill {
            self.ledger.start_over(Some(reply.cursor))?;
            bail!(MustRefill);
        }
        Ok(Some(reply))
    }

    fn learn(&mut self, account: &Account, revoked: &[String]) -> Result<()> {
        let (setup, known) = (&self.engine.setup, &mut self.remote);
        if known.account == *account && revoked.iter().all(|it| known.revoked.contains(it)) {
            return Ok(());
        }
        if self.report.refilled {
            let ended = (known.account.own_shares()).filter(|it| !account.shares.contains(it));
            let ended = BTreeSet::from_iter(ended.map(|it| it.project.name.clone()));
            LastSync::update(setup, |last| last.ended_shares.extend(ended));
        }
        let learn = |remote: &mut Remote| {
            remote.account.clone_from(account);
            remote.revoked.extend(revoked.iter().cloned());
        };
        learn(known);
        Remote::update(setup, learn)
    }
}
