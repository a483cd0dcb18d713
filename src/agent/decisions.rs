//! The MCP tool that lists decisions. It gives what a judge has found, and never calls one.

use anyhow::{Result, ensure};
use rmcp::schemars;
use serde::Deserialize;

use super::call::ToolCall;
use super::listing::listing;
use super::tools::choice;
use super::{lenient, quote};
use whydex_core::decisions::Decision;
use whydex_core::engine;

const PER_PAGE: usize = 20;
const QUOTED_CHARS: usize = 400;

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct DecisionsInput {
    /// Only this project: a name, or "." for the current one.
    project: Option<String>,
    /// Only this status: in-force, replaced or rejected.
    status: Option<String>,
    /// Only from this time on: 2026-03-01, yesterday, or an age such as 2w.
    since: Option<String>,
    /// Only up to the end of this time, given like `since`.
    until: Option<String>,
    /// A later page of 20 decisions, from 2 on.
    #[serde(default, deserialize_with = "lenient::count")]
    page: Option<usize>,
}

pub(super) fn decisions(call: &mut ToolCall<'_>, input: DecisionsInput) -> Result<String> {
    let filter = call.dated(call.filter(input.project, None), input.since, input.until)?;
    let status = choice(input.status)?;
    let all = call.ask(engine::Decisions {
        filter,
        status,
        with_verdicts: true,
    })?;
    let all = Vec::from_iter(Decision::with_alternatives(&all));
    let (page, pages) = (input.page.unwrap_or(1).max(1), all.len().div_ceil(PER_PAGE));
    ensure!(page <= pages.max(1), "the last page is {}", pages.max(1));
    let entry = |&(decision, alternatives): &(&Decision, &[Decision])| {
        let mut entry = format!(
            "\"{}\" ({}; {}, id {})\n",
            quote::inline(&decision.decision, QUOTED_CHARS),
            decision.status.label(),
            quote::origin(&decision.note, call.now),
            decision.note.id
        );
        for (label, text) in decision.details(alternatives) {
            entry += &format!("  {label}: \"{}\"\n", quote::inline(&text, QUOTED_CHARS));
        }
        entry
    };
    let entries = all.iter().skip((page - 1) * PER_PAGE).take(PER_PAGE);
    let mut text = listing(entries.map(entry), "No decision matches.");
    if page < pages {
        text += &format!("\nThis is page {page} of {pages}.");
    }
    Ok(text)
}
