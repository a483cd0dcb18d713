//! Asks the daemon if one is there and well, and otherwise does the work in this process.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Result, bail};

use super::paths::Paths;
use super::protocol::{self, Asked, Call, CallError, Response};
use whydex_core::engine::{Answer, Engine, Question, Request};
use whydex_core::index::Progress;
use whydex_sources::fault;
use whydex_sources::{Setup, Viewer};

pub struct DaemonClient {
    pub setup: Setup,
    /// How long the daemon may be silent before it is taken to be hung.
    patience: Duration,
    engine: OnceLock<Engine>,
}

impl DaemonClient {
    pub fn new(setup: Setup) -> Self {
        Self::with_patience(setup, Duration::from_millis(600))
    }

    pub fn with_patience(setup: Setup, patience: Duration) -> Self {
        Self {
            setup,
            patience,
            engine: OnceLock::new(),
        }
    }

    pub fn ask<Q: Question>(
        &self,
        viewer: &Viewer,
        question: Q,
        progress: Progress<'_>,
    ) -> Result<Answer<Q::Reply>> {
        self.answer(viewer, &question.into(), progress)?.to::<Q>()
    }

    /// This process's own engine.
    pub fn engine(&self) -> &Engine {
        self.engine.get_or_init(|| Engine::new(self.setup.clone()))
    }

    /// If the request itself is at fault, working it out here reports that.
    pub fn answer(
        &self,
        viewer: &Viewer,
        request: &Request,
        progress: Progress<'_>,
    ) -> Result<Answer> {
        if !request.is_heavy() {
            match self.ask_daemon(viewer, request) {
                Ok(answer) => {
                    log::debug!("the daemon answered");
                    return Ok(answer);
                }
                Err(error) if needs_daemon(&error) => bail!("the daemon did not answer: {error}"),
                Err(error) => log::debug!("working without the daemon: {error}"),
            }
        }
        (self.engine()).scan_and_answer(viewer, &folder_of(viewer), request, progress)
    }

    fn ask_daemon(&self, viewer: &Viewer, request: &Request) -> Result<Answer, CallError> {
        let patience = if fault::is_injected("daemon-only") {
            Duration::from_secs(60)
        } else {
            self.patience
        };
        let call = Call::Ask(Box::new(Asked {
            viewer: viewer.clone(),
            folder: folder_of(viewer),
            request: request.clone(),
            agent_folders: format!("{:?}", self.setup.agent_folders),
        }));
        match protocol::call(&Paths::of(&self.setup).socket, &call, patience)? {
            Response::Answer(answer) => Ok(*answer),
            _ => Err(CallError::Malformed),
        }
    }
}

/// It is empty if the folder is gone, or has a name that JSON cannot hold.
fn folder_of(viewer: &Viewer) -> PathBuf {
    match viewer {
        Viewer::Agent(folder) => folder.clone(),
        _ => (std::env::current_dir()
            .ok()
            .filter(|it| it.to_str().is_some()))
        .unwrap_or_default(),
    }
}

/// Tests of the daemon forbid working without it, which would hide its failures.
fn needs_daemon(error: &CallError) -> bool {
    use protocol::Declined::{RefreshFailed, RequestFailed};
    let is_bad_input = matches!(error, CallError::Declined(RefreshFailed | RequestFailed));
    fault::is_injected("daemon-only") && !is_bad_input
}
