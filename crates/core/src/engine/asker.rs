//! What a front end needs, whether it runs on the viewer's machine or on a server.

use anyhow::{Context, Result};

use super::request::{Answer, Question, Request};

/// Gets the answers of one viewer, which no request can change.
pub trait Asker: Send + Sync {
    fn answer(&self, request: &Request) -> Result<Answer>;
}

impl dyn Asker + '_ {
    pub fn ask<Q: Question>(&self, question: Q) -> Result<Answer<Q::Reply>> {
        self.answer(&question.into())?.to::<Q>()
    }
}

impl Answer {
    pub fn to<Q: Question>(self) -> Result<Answer<Q::Reply>> {
        Ok(Answer {
            reply: Q::reply_in(self.reply).context("another question was answered")?,
            warnings: self.warnings,
        })
    }
}
