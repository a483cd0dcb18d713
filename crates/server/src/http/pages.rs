//! The pages, for users who sign in with a token.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::http::StatusCode;
use axum::http::request::Parts;

use super::gate::Passage;
use super::{Routes, Site};
use crate::store::Place;
use crate::{Caller, Service};
use whydex_core::inventory::ProjectInfo;
use whydex_sources::remote::Share;
use whydex_web::{Host, Location, Problem, Visitor};

struct Server(Arc<Service>);

pub(super) fn routes(service: &Arc<Service>, site: &Site) -> Routes {
    whydex_web::routes(
        Server(service.clone()),
        Location::Server,
        &site.url,
        service.setup.clock,
    )
}

impl Host for Server {
    fn sign_in(&self, token: &str, call: &Parts) -> Result<Option<String>> {
        let (store, now) = (&self.0.store, self.0.setup.clock.now());
        let caller = admitted(store.caller_with(token), call)?;
        caller
            .map(|_| store.sign_in(token, now))
            .transpose()
            .map_err(for_a_visitor)
    }

    fn visitor_with(&self, ticket: &str, call: &Parts) -> Result<Option<Visitor>> {
        let caller = self
            .0
            .store
            .signed_in_with(ticket, self.0.setup.clock.now());
        Ok(admitted(caller, call)?.map(|caller| Visitor {
            asker: self.0.asker(&caller),
            user: Some(caller.user),
        }))
    }

    fn sign_out(&self, ticket: &str) -> Result<()> {
        self.0.store.sign_out(ticket).map_err(for_a_visitor)
    }

    fn forget(&self, visitor: &Visitor, id: &str) -> Result<()> {
        let (user, id) = (user_of(visitor)?, i64::from_str_radix(id, 16)?);
        self.0.store.forget(user, id).map_err(for_a_visitor)
    }

    /// A filter has the id, since anyone may give a project any name.
    fn projects(&self, visitor: &Visitor) -> Result<Vec<(String, String)>> {
        let (store, user) = (&self.0.store, user_of(visitor)?);
        let places =
            store.read(|sql| Ok([Place::owned_by(sql, user)?, Place::shared_with(sql, user)?]));
        let labelled = |place: Place| {
            let info = ProjectInfo {
                project: place.projects[0].name.clone(),
                author: Some(place.owner.clone()).filter(|it| it != user),
                ..ProjectInfo::default()
            };
            (info.whose(), place.projects[0].id(&place.owner))
        };
        let places = places.map_err(for_a_visitor)?.into_iter().flatten();
        let all = Vec::from_iter(BTreeSet::from_iter(places.map(labelled)));
        let choices = all.chunk_by(|a, b| a.0 == b.0).flat_map(|alike| {
            alike.iter().map(|(label, id)| match alike.len() {
                1 => (id.clone(), label.clone()),
                _ => (id.clone(), format!("{label} ({id})")),
            })
        });
        Ok(choices.collect())
    }

    fn share(&self, visitor: &Visitor, project_id: &str) -> Result<Option<Share>> {
        let user = user_of(visitor)?;
        let shares = self.0.store.shares_of(user).map_err(for_a_visitor)?;
        Ok((shares.into_iter()).find(|it| it.project.id(user) == project_id))
    }
}

fn user_of(visitor: &Visitor) -> Result<&str> {
    visitor.user.as_deref().context("no user is signed in")
}

/// Counts the call against the limits. `None` if its credential is not valid.
fn admitted(caller: Result<Option<Caller>>, call: &Parts) -> Result<Option<Caller>> {
    let passage = call.extensions.get::<Arc<Passage>>();
    let passage = passage.context("the route is not behind the gate")?;
    match passage.count(caller.map_err(for_a_visitor)?) {
        Err(refused) if refused.status == StatusCode::UNAUTHORIZED => Ok(None),
        counted => counted.map(Some).map_err(|it| for_a_visitor(it.into())),
    }
}

fn for_a_visitor(error: anyhow::Error) -> anyhow::Error {
    let refused = Service::for_a_caller(error);
    Problem::new(refused.status, refused.message).into()
}
