//! Where the MCP tools run: on the user's own machine, or on a server for one caller.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use super::scope::folder_of_server;
use crate::daemon::DaemonClient;
use whydex_core::engine::{Answer, Asker, IsHidden, Request};
use whydex_server::{Caller, Service, Site};
use whydex_sources::{Setup, Viewer};

#[derive(Clone)]
pub(super) enum Host {
    Machine(Arc<DaemonClient>),
    Server(Served),
}

/// The user's machine, as an agent sees it during one call.
pub(super) struct Machine {
    client: Arc<DaemonClient>,
    /// Where the agent works now.
    pub folder: PathBuf,
}

/// A server, as one caller sees it.
#[derive(Clone)]
pub(super) struct Served {
    pub service: Arc<Service>,
    pub site: Site,
    pub caller: Caller,
}

impl Host {
    pub fn served(&self) -> Result<&Served> {
        match self {
            Self::Server(served) => Ok(served),
            Self::Machine(_) => bail!("only a server has that tool"),
        }
    }
}

impl Machine {
    pub fn of(client: &Arc<DaemonClient>) -> Self {
        Self {
            folder: folder_of_server(&client.setup),
            client: client.clone(),
        }
    }

    pub fn setup(&self) -> &Setup {
        &self.client.setup
    }

    /// Whether the agent may not know of the file. In doubt it may not.
    pub fn hides(&self, path: &Path) -> bool {
        let answer = <dyn Asker>::ask(self, IsHidden { path: path.into() });
        answer.map_or(true, |it| it.reply)
    }
}

impl Asker for Machine {
    fn answer(&self, request: &Request) -> Result<Answer> {
        let viewer = Viewer::Agent(self.folder.clone());
        self.client.answer(&viewer, request, &|_, _| {})
    }
}
