//! `remote.json`: the server that an account of this machine syncs with, if it has one.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::random_secret;
use super::sync::Account;
use crate::store::SharedFile;
use crate::{Setup, platform};
use whydex_text::sha256;

/// It holds the token, and so is never printed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Remote {
    pub url: String,
    pub token: String,
    /// As the server last told it.
    pub account: Account,
    /// The other agents' folders whose text is sent, as the archive names them.
    #[serde(default)]
    pub agent_accounts: BTreeSet<String>,
    /// The hashes of revoked tokens, for a server that is restored from before they were.
    #[serde(default)]
    pub revoked: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct RemoteFile {
    /// It outlasts the remote, so that a server which is added again knows this machine's notes.
    machine: Option<String>,
    remote: Option<Remote>,
}

/// What the user should know of syncs that ran in the background.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LastSync {
    /// When one last succeeded.
    pub synced: Option<Timestamp>,
    /// Why the latest failed, if it did.
    pub failure: Option<String>,
    /// The names of the projects that are no longer shared since the server was restored.
    pub ended_shares: BTreeSet<String>,
}

/// It holds all that syncing keeps but the settings. Each account has its own, as if it were a machine.
pub(crate) fn remote_folder(setup: &Setup) -> PathBuf {
    let (account, usual) = (setup.account(), setup.home.join(".claude"));
    match setup.claude_dir == usual || account == setup.account_of(&usual) {
        true => setup.data_dir.join("remote"),
        false => (setup.data_dir).join(format!("remote-{:.12}", sha256(&account))),
    }
}

fn data_file(path: PathBuf) -> SharedFile {
    SharedFile {
        path,
        version: 1,
        patience: Duration::from_secs(10),
    }
}

fn file(setup: &Setup) -> SharedFile {
    data_file(remote_folder(setup).with_extension("json"))
}

fn read(setup: &Setup) -> Result<RemoteFile> {
    match file(setup).read() {
        (_, Some(warning)) => Err(anyhow!(warning)),
        (contents, None) => Ok(contents.unwrap_or_default()),
    }
}

fn change(setup: &Setup, change: impl FnOnce(&mut RemoteFile)) -> Result<()> {
    let file = file(setup);
    let changed = file.update(change).map(drop);
    changed.with_context(|| format!("cannot change {}", file.path.display()))
}

impl Remote {
    /// Folders that are given with `--root` are someone else's, and have none.
    pub fn load(setup: &Setup) -> Result<Option<Self>> {
        match setup.roots.is_empty() {
            true => Ok(read(setup)?.remote),
            false => Ok(None),
        }
    }

    pub fn required(setup: &Setup) -> Result<Self> {
        Self::load(setup)?.context("there is no remote; `whydex remote add URL` adds one")
    }

    pub fn save(&self, setup: &Setup) -> Result<()> {
        change(setup, |file| file.remote = Some(self.clone()))
    }

    /// Keeps whatever else another process has changed meanwhile.
    pub fn update(setup: &Setup, update: impl FnOnce(&mut Self)) -> Result<()> {
        change(setup, |file| file.remote.as_mut().map_or((), update))
    }

    /// The token goes, with other machines' notes and the record of what was sent.
    pub fn remove(setup: &Setup) -> Result<()> {
        let _lock = Self::lock(setup)?;
        let folder = remote_folder(setup);
        match fs::remove_dir_all(&folder) {
            Err(error) if !platform::is_absent(&error) => {
                Err(error).with_context(|| format!("cannot remove {}", folder.display()))
            }
            _ => change(setup, |file| file.remote = None),
        }
    }

    /// Waits for a sync that is under way. No other begins until the file is dropped.
    pub fn lock(setup: &Setup) -> Result<File> {
        let path = remote_folder(setup).with_extension("sync.lock");
        let lock = || {
            platform::create_private_dir(&setup.data_dir)?;
            let file = platform::private_file().open(&path)?;
            file.lock().map(|()| file)
        };
        lock().with_context(|| format!("cannot lock {}", path.display()))
    }

    /// It is drawn when it is first needed.
    pub fn machine_id(setup: &Setup) -> Result<String> {
        if let Some(id) = read(setup)?.machine {
            return Ok(id);
        }
        let mut id = random_secret()?[..32].to_owned();
        change(setup, |file| {
            id = file.machine.get_or_insert_with(|| id.clone()).clone();
        })?;
        Ok(id)
    }

    pub fn machine_name(&self) -> String {
        let name = self.account.device.clone().or_else(platform::host_name);
        name.unwrap_or_else(|| "another machine".into())
    }
}

impl LastSync {
    fn file(setup: &Setup) -> SharedFile {
        data_file(remote_folder(setup).join("last-sync.json"))
    }

    pub fn load(setup: &Setup) -> Self {
        Self::file(setup).read().0.unwrap_or_default()
    }

    /// It only informs, so a failure to write it stops nothing.
    pub fn update(setup: &Setup, update: impl FnOnce(&mut Self)) {
        if let Err(error) = Self::file(setup).update(update) {
            log::warn!("cannot record how the sync went: {error}");
        }
    }
}
