//! The pages, for users who sign in with a token.

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::http::StatusCode;
use axum::http::request::Parts;

use super::gate::Passage;
use super::{Routes, Site};
use crate::{Caller, Service};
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
        let user = visitor.user.as_ref().context("no user is signed in")?;
        self.0
            .store
            .forget(user, i64::from_str_radix(id, 16)?)
            .map_err(for_a_visitor)
    }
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
