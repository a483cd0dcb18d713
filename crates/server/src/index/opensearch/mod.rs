//! An index in an OpenSearch cluster, which all servers share.
//!
//! The cluster is sent the terms of our own analyser (`schema`), in `bulk`, by whichever server is
//! `feeding` it. A query is `counting` its terms in the admitted places, and then `picking`.

mod bulk;
mod cluster;
mod counting;
mod feeding;
mod generations;
mod picking;
mod schema;

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use axum::http::StatusCode;

use super::Retriever;
use crate::store::Lease;
use crate::{Refused, Store};
use cluster::{Cluster, Failure};
use feeding::Feeder;
use generations::Generations;
pub use schema::Layout;
use whydex_core::search::{Admitted, Picked, Sought};

pub struct OpenSearch {
    cluster: Cluster,
    layout: Layout,
    lease: Mutex<Lease>,
    /// As of the last look at the cluster, so that no query waits for one that is known to be down.
    searchable: Mutex<Result<Live, Failure>>,
}

#[derive(Clone)]
struct Live {
    alias: String,
    reached: i64,
}

impl OpenSearch {
    /// `urls` are those of some of the cluster's nodes. Nothing is sent yet.
    pub fn new(urls: &[String], layout: Layout) -> Result<Self> {
        Ok(Self {
            cluster: Cluster::new(urls)?,
            layout,
            lease: Mutex::default(),
            searchable: Err(Failure::Unbuilt).into(),
        })
    }

    fn searchable(&self) -> MutexGuard<'_, Result<Live, Failure>> {
        (self.searchable.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    fn look(&self, store: &Store) -> Result<Generations> {
        let found = Generations::find(&self.cluster, store);
        match &found {
            Ok(generations) => *self.searchable() = generations.searchable(),
            Err(error) if let Some(failure) = error.downcast_ref::<Failure>() => {
                *self.searchable() = Err(failure.clone());
            }
            Err(_) => {}
        }
        found
    }

    fn feed_if_free(&self, store: &Store, lease: &mut Lease) -> Result<bool> {
        if !self.look(store)?.need_feeding() || !lease.hold(store)? {
            return Ok(false);
        }
        // Another server may have fed it between that look and the lease.
        let generations = self.look(store)?;
        let mut feeder = Feeder {
            cluster: &self.cluster,
            layout: self.layout,
            store,
            lease,
        };
        let has_more = feeder.step(generations);
        self.look(store).and(has_more)
    }
}

impl Retriever for OpenSearch {
    /// The lease is given up as soon as there is nothing to do, so a server seldom dies with it.
    fn follow(&self, store: &Store) -> Result<bool> {
        let mut lease = self.lease.lock().unwrap_or_else(PoisonError::into_inner);
        let has_more = self.feed_if_free(store, &mut lease);
        if !matches!(has_more, Ok(true)) {
            lease.release(store)?;
        }
        has_more
    }

    fn reached(&self) -> i64 {
        self.searchable().as_ref().map_or(0, |it| it.reached)
    }

    fn pick(&self, sought: &Sought, admitted: &Admitted, limit: usize) -> Result<Picked> {
        let searchable = self.searchable().clone();
        let picked = searchable
            .and_then(|it| picking::pick(&self.cluster, &it.alias, sought, admitted, limit));
        picked.map_err(|failure| {
            let message = format!("it cannot search now, because {failure}");
            Refused::with(StatusCode::SERVICE_UNAVAILABLE, message)
        })
    }
}
