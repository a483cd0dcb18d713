//! What the MCP tool `why` takes, asks and says.

use anyhow::Result;
use rmcp::schemars;
use serde::Deserialize;

use super::listing::{Field, brief, entry, listing};
use super::scope::{ask, filter_for};
use crate::daemon::Client;
use crate::engine;
use crate::search::{Connection, Query, Role};

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub(super) struct WhyInput {
    /// The question, in plain words.
    question: String,
    /// Only this project: a name, or "." for the current one.
    project: Option<String>,
}

pub(super) fn why(client: &Client, input: WhyInput) -> Result<String> {
    let query = Query::plain(&input.question, filter_for(input.project))?;
    let results = ask(client, engine::Why { query })?;
    let now = client.setup.clock.now();
    let entries = results.hits.iter().map(|found| {
        let hit = &found.hit;
        match (found.role, found.connection) {
            (Role::Answer, _) => {
                let fields = [
                    Field::new("Why", hit.why.as_deref(), 2000),
                    Field::new("Decision", found.decision.as_deref(), 800),
                    Field::new("How to apply", found.how_to_apply.as_deref(), 1000),
                ];
                entry("Answer: ", hit, &fields, now)
            }
            (Role::Weak, _) => brief("Weak match: ", hit, now),
            (Role::Related, Some(Connection::SameSubject)) => brief("Same subject: ", hit, now),
            (Role::Related, _) => {
                let description = Field::new("Description", hit.note.description.as_deref(), 200);
                entry("Linked: ", hit, &[description], now)
            }
        }
    });
    Ok(listing(entries, "No note matches."))
}
