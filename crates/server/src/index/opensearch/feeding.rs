//! Feeds the indexes from the log, and puts the next one in the live one's place once it is full.
//!
//! The lease only saves work. A feeder that wakes without it does no harm, since each document has
//! its sequence number as its version, and what is erased stays as a blank with that version.

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use ureq::http::Method;

use super::bulk::{Bulk, Item};
use super::cluster::{Cluster, Shards};
use super::generations::{BEGUN, Generation, Generations, SEARCHABLE, write_alias};
use super::schema::{Layout, definition, document};
use crate::Store;
use crate::store::{Cursor, Lease};
use whydex_core::index::{Change, Log};
use whydex_text::Stemmer;

/// So many documents are worth a stemmer's cache.
const MIN_PER_THREAD: usize = 500;

pub struct Feeder<'a> {
    pub cluster: &'a Cluster,
    pub layout: Layout,
    pub store: &'a Store,
    pub lease: &'a mut Lease,
}

#[derive(Deserialize)]
struct Refreshed {
    #[serde(rename = "_shards")]
    shards: Shards,
}

impl Feeder<'_> {
    /// Gives each index one batch, and says whether more is waiting.
    pub fn step(&mut self, mut generations: Generations) -> Result<bool> {
        for name in &generations.obsolete {
            self.cluster
                .write::<IgnoredAny>(&Method::DELETE, name, "")?;
            log::info!("deleted the obsolete index {name}");
        }
        let of_live = (generations.live.as_mut()).map_or(Ok(false), |live| self.feed(live));
        if !generations.need_a_new_one() {
            return of_live;
        }
        let mut next = match generations.next.take() {
            Some(next) => next,
            None => self.create(generations.new_name()?)?,
        };
        // A live index that takes nothing in may be the reason for the rebuild, and must not hold it up.
        let mut has_more = self.feed(&mut next)?;
        while has_more && of_live.is_err() {
            has_more = self.feed(&mut next)?;
        }
        if !has_more {
            let add = json!({ "add": { "index": next.name, "alias": generations.alias } });
            let old = generations.live.iter();
            let remove = old.map(|live| json!({ "remove_index": { "index": live.name } }));
            let actions = json!({ "actions": Value::from_iter(remove.chain([add])) }).to_string();
            (self.cluster).write::<IgnoredAny>(&Method::POST, "_aliases", &actions)?;
            log::info!("the index {} is full, and answers from now on", next.name);
        }
        Ok(true)
    }

    fn create(&self, name: String) -> Result<Generation> {
        let definition = definition(self.layout, &write_alias(&name)).to_string();
        (self.cluster).write::<IgnoredAny>(&Method::PUT, &name, &definition)?;
        log::info!("filling the new index {name}");
        let searchable = Ok(Cursor::default());
        Ok(Generation { name, searchable })
    }

    fn feed(&mut self, index: &mut Generation) -> Result<bool> {
        let position = index.searchable.clone()?.to_string();
        let Some(batch) = self.store.changes_after(Some(&position))? else {
            return Ok(false);
        };
        let end = Cursor::parse(&batch.position).context("the log gave no cursor")?;
        let marker = |id: &str| Item {
            id: id.to_owned(),
            version: end.sequence.cast_unsigned(),
            document: json!({ "cursor": batch.position }).to_string(),
        };
        let changes = batch.changes.par_iter().with_min_len(MIN_PER_THREAD);
        let items = changes.map_init(Stemmer::new, item_of).flatten().collect();
        let mut bulk = Bulk {
            cluster: self.cluster,
            alias: write_alias(&index.name),
            before_each_request: &mut || {
                let is_held = self.lease.hold(self.store)?;
                ensure!(is_held, "another server has taken over the feeding");
                Ok(())
            },
        };
        bulk.send(vec![marker(BEGUN)])?;
        bulk.send(items)?;
        let refresh = format!("{}/_refresh", index.name);
        let Refreshed { shards } = self.cluster.write(&Method::POST, &refresh, "")?;
        shards.all_answered()?;
        bulk.send(vec![marker(SEARCHABLE)])?;
        index.searchable = Ok(end);
        Ok(batch.has_more)
    }
}

fn item_of(stemmer: &mut Stemmer, change: &Change) -> Option<Item> {
    let document = match &change.document {
        Some((place, it)) => document(change.number, *place, it, stemmer).to_string(),
        // This is the record's first version, so there is nothing to erase.
        None if change.sequence == change.number => return None,
        None => Item::BLANK.to_owned(),
    };
    Some(Item {
        id: change.number.to_string(),
        version: change.sequence,
        document,
    })
}
