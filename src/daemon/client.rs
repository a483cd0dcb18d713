//! Asks the daemon if one is there and well, and otherwise does the work in this process.

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};

use super::Paths;
use super::protocol::{self, Call, Response};
use crate::engine::{Answer, Embedding, Engine, Question, Refresh, Request};
use crate::index::Progress;
use crate::sources::Setup;

pub struct Client {
    pub setup: Setup,
    /// How long the daemon may be silent before it is taken to be hung.
    patience: Duration,
    engine: OnceLock<Engine>,
}

impl Client {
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
        question: Q,
        progress: Progress<'_>,
    ) -> Result<Answer<Q::Reply>> {
        let request = question.into();
        let Answer {
            reply,
            warnings,
            unknown_projects,
            nothing_in,
        } = match self.ask_daemon(&request) {
            Some(answer) => answer,
            None => self.engine().answer(
                &request,
                &self.engine().refresh(Refresh::Scan, progress)?,
                Embedding::AFewPerQuery,
            )?,
        };
        Ok(Answer {
            reply: Q::reply_in(reply).context("the daemon answered another question")?,
            warnings,
            unknown_projects,
            nothing_in,
        })
    }

    /// Any failure is `None`. If the request itself is at fault, working it here reports that.
    fn ask_daemon(&self, request: &Request) -> Option<Answer> {
        if request.is_heavy() {
            return None;
        }
        match protocol::call(
            &Paths::of(&self.setup).socket,
            Call::Ask(request.clone().into()),
            self.patience,
        )
        .ok()?
        .body?
        {
            Response::Answer(answer) => Some(*answer),
            Response::Health(_) => None,
        }
    }

    /// This process's own engine.
    pub fn engine(&self) -> &Engine {
        self.engine.get_or_init(|| Engine::new(self.setup.clone()))
    }
}
