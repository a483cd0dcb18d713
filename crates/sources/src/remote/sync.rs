//! The calls by which a machine keeps in step with the server, and says what its user shares.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::entry::{Entry, SyncedProject};

/// A JSON body that is posted to `PATH` with a bearer token.
pub trait Call: Serialize + DeserializeOwned {
    const PATH: &str;
    type Reply: Serialize + DeserializeOwned;
}

/// The body of every reply that is no success.
#[derive(Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub error: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct WhoAmI {}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    pub user: String,
    /// The name that the operator gave to the token's device.
    pub device: Option<String>,
    /// The user's own, and every colleague's.
    pub shares: Vec<Share>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub owner: String,
    pub project: SyncedProject,
    pub has_conversations: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ShareRequest {
    pub begin: Vec<SyncedProject>,
    pub has_conversations: bool,
    /// The keys of projects.
    pub end: Vec<String>,
}

/// Hands in entries, and fetches those of the user's other machines.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SyncRequest {
    pub machine: String,
    /// That of the last reply whose entries are stored. With none, the log is read from its start.
    pub cursor: Option<String>,
    pub entries: Vec<Entry>,
    /// Whether further entries follow at once. No query waits for the index meanwhile.
    pub has_more: bool,
    /// Whether the entries that this machine wrote are wanted too.
    pub wants_own: bool,
    /// All that replies have given as [`SyncReply::revoked`].
    pub revoked: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SyncReply {
    /// Only the server reads it.
    pub cursor: String,
    pub entries: Vec<Entry>,
    pub has_more: bool,
    /// The server lacks what it held when it gave the request's cursor, as after a restore. It has
    /// stored nothing of the request, and the new cursor is at the start of the log.
    pub must_refill: bool,
    /// Why entries were stored and none is given, if that is so. The cursor has not moved on.
    pub withheld_because: Option<String>,
    pub account: Account,
    /// The hashes of the tokens that are revoked. Machines keep them for a server that is restored.
    pub revoked: Vec<String>,
}

impl Account {
    pub fn own_shares(&self) -> impl Iterator<Item = &Share> {
        self.shares.iter().filter(|it| it.owner == self.user)
    }
}

impl SyncRequest {
    /// That of one request's body. A machine ends a batch at a quarter of it, as one turn may be large.
    pub const MAX_BYTES: usize = 16 << 20;
    pub const MAX_ENTRIES: usize = 2000;
}

impl Call for WhoAmI {
    const PATH: &str = "/v1/account";
    type Reply = Account;
}

impl Call for ShareRequest {
    const PATH: &str = "/v1/shares";
    type Reply = Account;
}

impl Call for SyncRequest {
    const PATH: &str = "/v1/sync";
    type Reply = SyncReply;
}
