//! A whydex server, as a machine sees it: what crosses the wire, and the way there.
//!
//! The types of `entry.rs`, `sync.rs` and `extract.rs` are version 1 of the API. Other releases read
//! them, so a field may only be added, with a default.

mod clearance;
mod connection;
mod entry;
mod extract;
mod ledger;
mod mirror;
mod settings;
mod sync;
mod unpacking;

pub use clearance::{Clearance, Customs};
pub use connection::{Connection, RemoteError};
pub use entry::{Content, Entry, SyncedMark, SyncedNote, SyncedProject};
pub use extract::{
    Authored, Extract, ExtractRequest, ProjectChoice, ProjectTotals, Statistics, Wanted,
};
pub use ledger::{CONFIRMED, Kind, Ledger, UNCONFIRMED};
pub use mirror::Mirror;
pub(crate) use mirror::MirroredPlace;
pub use settings::{LastSync, Remote};
pub use sync::{Account, Call, Refusal, Share, ShareRequest, SyncReply, SyncRequest, WhoAmI};
pub use unpacking::{HeldNote, Unpacked};

/// For a token, or a name that no one else may have. It is 256 bits, in hexadecimal.
pub fn random_secret() -> anyhow::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|it| anyhow::anyhow!("cannot get random bytes: {it}"))?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}
