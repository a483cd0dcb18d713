//! `remote.json`: the server that this machine syncs with, if it has one.

use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::sync::Account;
use crate::Setup;
use crate::store::SharedFile;

#[derive(Clone, Serialize, Deserialize)]
pub struct Remote {
    pub url: String,
    pub token: String,
    /// As the server last told it.
    pub account: Account,
}

#[derive(Default, Serialize, Deserialize)]
struct RemoteFile {
    remote: Option<Remote>,
}

fn file(setup: &Setup) -> SharedFile {
    SharedFile {
        path: setup.data_dir.join("remote.json"),
        version: 1,
        patience: Duration::from_secs(10),
    }
}

impl Remote {
    /// Folders that are given with `--root` are someone else's, and have none.
    pub fn load(setup: &Setup) -> Result<Option<Self>> {
        if !setup.roots.is_empty() {
            return Ok(None);
        }
        match file(setup).read::<RemoteFile>() {
            (_, Some(warning)) => Err(anyhow!(warning)),
            (contents, None) => Ok(contents.and_then(|it| it.remote)),
        }
    }
}
