//! The indexes that a cluster has of one database: the live one, which has the alias that queries
//! name, and perhaps the next one. Each says itself how far it has come, so none can be mistaken
//! for another after a loss or a restore on either side.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::Live;
use super::cluster::{Cause, Cluster, Failure};
use super::schema::VERSION;
use crate::Store;
use crate::store::Cursor;
use whydex_core::index::Log;
use whydex_sources::remote::random_secret;

/// The id of the document with the cursor up to which every record can be found.
pub const SEARCHABLE: &str = "searchable";
/// That with the cursor after which no record has been sent.
pub const BEGUN: &str = "begun";

pub struct Generations {
    pub alias: String,
    pub live: Option<Generation>,
    pub next: Option<Generation>,
    /// The names of those that are of no use.
    pub obsolete: Vec<String>,
    /// How the name of an index begins if it was made since the last `serve reindex`.
    series: String,
    end_of_log: i64,
}

pub struct Generation {
    /// `ALIAS-rREBUILDS-vVERSION-RANDOM`. No name is used twice.
    pub name: String,
    pub searchable: Result<Cursor, Failure>,
}

#[derive(Deserialize)]
struct Listed {
    aliases: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct Markers {
    docs: [Marker; 2],
}

#[derive(Deserialize)]
struct Marker {
    #[serde(rename = "_source")]
    source: Option<MarkerSource>,
    error: Option<Cause>,
}

#[derive(Deserialize)]
struct MarkerSource {
    cursor: String,
}

impl Generations {
    pub fn find(cluster: &Cluster, store: &Store) -> Result<Self> {
        let alias = format!("whydex-{}", store.id);
        // The list is read first, so that a server which pauses here takes no newer index for obsolete.
        let listed: BTreeMap<String, Listed> = cluster.get(&format!("{alias}-*/_alias"))?;
        let mut found = Self {
            series: format!("{alias}-r{}-v", store.rebuilds()?),
            end_of_log: store.end_of_log()?,
            live: None,
            next: None,
            obsolete: Vec::new(),
            alias,
        };
        for (name, Listed { aliases }) in listed {
            let is_live = aliases.contains_key(&found.alias);
            let is_wanted = is_live || found.next.is_none() && found.is_current(&name);
            let generation = is_wanted.then(|| Generation::read(cluster, store, &name));
            match generation.transpose()?.flatten() {
                None => found.obsolete.push(name),
                live if is_live => found.live = live,
                next => found.next = next,
            }
        }
        if !found.need_a_new_one() {
            found.obsolete.extend(found.next.take().map(|it| it.name));
        }
        Ok(found)
    }

    pub fn searchable(&self) -> Result<Live, Failure> {
        let live = self.live.as_ref().ok_or(Failure::Unbuilt)?;
        Ok(Live {
            alias: self.alias.clone(),
            reached: live.searchable.clone()?.sequence,
        })
    }

    /// During an upgrade, the servers that are upgraded already do all the feeding.
    pub fn need_feeding(&self) -> bool {
        let mut both = self.live.iter().chain(&self.next);
        let is_of_a_newer_release = both.any(|it| self.version_of(&it.name) > Some(VERSION));
        let is_up_to_date = (self.searchable()).is_ok_and(|it| it.reached >= self.end_of_log);
        !is_of_a_newer_release
            && (!is_up_to_date || self.need_a_new_one() || !self.obsolete.is_empty())
    }

    pub fn need_a_new_one(&self) -> bool {
        (self.live.as_ref()).is_none_or(|live| !self.is_current(&live.name))
    }

    pub fn new_name(&self) -> Result<String> {
        Ok(format!("{}{VERSION}-{:.8}", self.series, random_secret()?))
    }

    fn is_current(&self, name: &str) -> bool {
        self.version_of(name) >= Some(VERSION)
    }

    fn version_of(&self, name: &str) -> Option<u64> {
        let (version, _) = name.strip_prefix(&self.series)?.split_once('-')?;
        version.parse().ok()
    }
}

impl Generation {
    /// `None` if it may hold a record that the log has lost, whose number another may be given.
    fn read(cluster: &Cluster, store: &Store, name: &str) -> Result<Option<Self>> {
        let path = format!("{name}/_mget?preference=_primary");
        let Markers { docs } = cluster.read(&path, &json!({ "ids": [SEARCHABLE, BEGUN] }))?;
        for marker in docs.iter().filter_map(|it| it.source.as_ref()) {
            if !store.has_been_at(&marker.cursor)? {
                return Ok(None);
            }
        }
        let cursor = docs[0]
            .source
            .as_ref()
            .and_then(|it| Cursor::parse(&it.cursor));
        Ok(Some(Self {
            name: name.to_owned(),
            searchable: match docs.iter().any(|it| it.error.is_some()) {
                true => Err(Failure::Partial),
                false => Ok(cursor.unwrap_or_default()),
            },
        }))
    }
}

/// A write to an index that is gone would make a new one, which keeps all that it is sent. A write to
/// an alias fails.
pub fn write_alias(index: &str) -> String {
    format!("{index}-feed")
}
