//! Puts the batches that are due before the user's judge. Whatever it does wrong costs one warning,
//! and the rules that it has not judged are compared by their words.

use std::time::Instant;

use anyhow::{Context as _, Result};

use crate::agent::tidy::listing;
use crate::cli::consent::Consent;
use crate::cli::context::Context;
use crate::judge::{Judge, json_in};
use whydex_core::catalog::Filter;
use whydex_core::dupes::{Batch, Pending, Verdicts};
use whydex_core::engine::{Undrafted, UnjudgedRules};

pub(super) struct Judging<'a> {
    judge: Judge,
    consent: &'a Consent,
    filter: &'a Filter,
    has_leave: bool,
    /// Whether it has failed, or the user has said not to send anything.
    is_over: bool,
}

impl<'a> Judging<'a> {
    pub fn new(judge: Judge, consent: &'a Consent, filter: &'a Filter) -> Self {
        Self {
            judge,
            consent,
            filter,
            has_leave: consent.yes || consent.dry_run,
            is_over: false,
        }
    }

    pub fn compare(&mut self, cx: &mut Context) -> Result<()> {
        let unjudged = UnjudgedRules {
            filter: self.filter.clone(),
            allowed: Some(self.judge.allowed_projects().to_vec()),
        };
        let pending = cx.ask_quietly(unjudged.clone())?;
        let purpose = "to compare your rules, and later the notes for which it may draft one";
        // Many rules are filed in a first round, and compared in a second.
        if self.announce(cx, &pending, purpose)? && self.send(cx, &pending.batches)? {
            let pending = cx.ask_quietly(unjudged)?;
            self.send(cx, &pending.batches)?;
        }
        Ok(())
    }

    pub fn draft(&mut self, cx: &mut Context, keys: &[String]) -> Result<()> {
        if self.is_over {
            return Ok(());
        }
        let (filter, keys) = (self.filter.clone(), keys.to_vec());
        let pending = cx.ask_quietly(Undrafted { filter, keys })?;
        if self.announce(cx, &pending, "to draft short rules")? {
            self.send(cx, &pending.batches)?;
        }
        Ok(())
    }

    /// Says how much will be sent, and returns whether to send it.
    fn announce(&mut self, cx: &mut Context, pending: &Pending, purpose: &str) -> Result<bool> {
        if pending.batches.is_empty() {
            return Ok(false);
        }
        cx.console.flush()?;
        cx.console.remark(&format!(
            "The judge {} will be sent about {},000 characters {purpose}.",
            self.judge.name(),
            pending.chars.div_ceil(1000)
        ));
        self.has_leave = self.has_leave || self.consent.agrees(cx, "Send them?")?;
        self.is_over = !self.has_leave;
        Ok(self.has_leave)
    }

    /// Returns whether every batch was answered. Each reply is saved at once, so that an interrupted
    /// run loses none.
    fn send(&mut self, cx: &mut Context, batches: &[Batch]) -> Result<bool> {
        let cache = &cx.client.setup.cache_dir;
        let (mut verdicts, mut failure) = (Verdicts::load(cache), None);
        for batch in batches {
            let started = Instant::now();
            let reply = self.judge.ask(batch.instructions(), &listing(batch));
            let accepted = reply.and_then(|reply| {
                let accepted = batch.accept(json_in(&reply)?, &mut verdicts);
                accepted.with_context(|| format!("the judge {} is wrong", self.judge.name()))
            });
            verdicts.save(cache)?;
            if let Err(error) = accepted {
                failure.get_or_insert(error);
                // A judge that hangs would make the user wait as long again for every batch.
                if started.elapsed() >= self.judge.timeout() {
                    break;
                }
            }
        }
        if let Some(error) = failure {
            cx.console
                .warn(&format!("{error:#}; going on without that reply"));
            self.is_over = true;
        }
        Ok(!self.is_over)
    }
}
