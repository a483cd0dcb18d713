//! Writes many documents at once, and minds what becomes of each.

use std::collections::VecDeque;
use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use ureq::http::Method;

use super::cluster::{Cause, Cluster, Failure};

const REQUEST_BYTES: usize = 4 << 20;
/// Each is twice the one before. The last is well within a lease.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LAST_PAUSE: Duration = Duration::from_millis(6400);
/// These are about the document itself. A closed or read-only index refuses with others.
const FAULTS_OF_A_DOCUMENT: [&str; 2] = ["mapper_parsing_exception", "illegal_argument_exception"];

pub struct Bulk<'a> {
    pub cluster: &'a Cluster,
    pub alias: String,
    pub before_each_request: &'a mut dyn FnMut() -> Result<()>,
}

pub struct Item {
    pub id: String,
    pub version: u64,
    /// As JSON.
    pub document: String,
}

#[derive(Deserialize)]
struct Reply {
    items: Vec<ItemReply>,
}

#[derive(Deserialize)]
struct ItemReply {
    index: Outcome,
}

#[derive(Deserialize)]
struct Outcome {
    status: u16,
    error: Option<Cause>,
}

impl Item {
    /// It stands for a deletion, whose version the cluster would forget after a minute.
    pub const BLANK: &str = "{}";

    /// No earlier version of a record may stay in the place of one that the cluster refuses.
    fn blanked(self, failure: Failure) -> Result<Self, Failure> {
        if self.document == Self::BLANK || self.id.parse::<u64>().is_err() {
            return Err(failure);
        }
        log::warn!("record {} is left out of the index: {failure}", self.id);
        let document = Self::BLANK.to_owned();
        Ok(Self { document, ..self })
    }
}

impl Bulk<'_> {
    /// Once this succeeds, the index has each item, or a later version of it.
    pub fn send(&mut self, items: Vec<Item>) -> Result<()> {
        let mut waiting = VecDeque::from(items);
        let (mut room, mut pause) = (REQUEST_BYTES, FIRST_PAUSE);
        while !waiting.is_empty() {
            (self.before_each_request)()?;
            let (sent, body) = next_request(&mut waiting, room);
            let (count, mut setback) = (sent.len(), None);
            for (item, outcome) in sent.into_iter().zip(self.post(&body, count)?) {
                let Err(failure) = outcome else { continue };
                waiting.push_front(match &failure {
                    // The cluster has this version already, or a later one.
                    Failure::Refused(409, _) => continue,
                    Failure::Refused(413, _) if count > 1 => {
                        room = body.len() / 2;
                        item
                    }
                    Failure::Refused(413, _) => item.blanked(failure)?,
                    Failure::Refused(400, cause)
                        if FAULTS_OF_A_DOCUMENT.contains(&&*cause.name) =>
                    {
                        item.blanked(failure)?
                    }
                    Failure::Refused(429 | 500.., _) => {
                        setback = Some(failure);
                        item
                    }
                    _ => return Err(failure.into()),
                });
            }
            match setback {
                None => pause = FIRST_PAUSE,
                Some(failure) if pause > LAST_PAUSE => return Err(failure.into()),
                Some(_) => {
                    std::thread::sleep(pause);
                    pause *= 2;
                }
            }
        }
        Ok(())
    }

    /// A request that is too large, or comes at a bad time, fails for each of its items.
    fn post(&self, body: &str, count: usize) -> Result<Vec<Result<(), Failure>>, Failure> {
        let path = format!(
            "{}/_bulk?require_alias=true&timeout=5s&filter_path=items.*.status,items.*.error.type",
            self.alias
        );
        let outcome = |ItemReply { index }| match index.error {
            Some(cause) => Err(Failure::Refused(index.status, cause)),
            None => Ok(()),
        };
        match self.cluster.write(&Method::POST, &path, body) {
            Ok(Reply { items }) if items.len() == count => {
                Ok(items.into_iter().map(outcome).collect())
            }
            Ok(_) => Err(Failure::Foreign),
            Err(failure @ Failure::Refused(413 | 429 | 500.., _)) => Ok(vec![Err(failure); count]),
            Err(failure) => Err(failure),
        }
    }
}

/// It has at least one item.
fn next_request(waiting: &mut VecDeque<Item>, room: usize) -> (Vec<Item>, String) {
    let (mut sent, mut body) = (Vec::new(), String::new());
    while let Some(item) =
        waiting.pop_front_if(|it| body.is_empty() || body.len() + it.document.len() < room)
    {
        let (id, version) = (&item.id, item.version);
        let action = format_args!(r#""_id":"{id}","version":{version},"version_type":"external""#);
        let _ = writeln!(body, "{{\"index\":{{{action}}}}}\n{}", item.document);
        sent.push(item);
    }
    (sent, body)
}
