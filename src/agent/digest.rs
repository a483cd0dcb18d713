//! The MCP tool that gives an agent every rule that it may see, a page at a time.

use anyhow::Result;
use rmcp::schemars;
use serde::Deserialize;

use super::call::ToolCall;
use super::{lenient, quote};
use whydex_core::dupes::DigestLine;
use whydex_core::engine;
use whydex_text::counted;

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct DigestInput {
    /// Which page, counted from 1. Each page says how many there are.
    #[serde(default, deserialize_with = "lenient::count")]
    page: Option<usize>,
    /// Only this type: feedback, project, user or reference.
    r#type: Option<String>,
    /// Only this project: a name, or "." for the current one.
    project: Option<String>,
    /// Only from this time on: 2026-03-01, yesterday, monday, march, last week, or an age such as 2w.
    since: Option<String>,
    /// Only up to the end of this time, given like `since`.
    until: Option<String>,
}

pub(super) fn digest(call: &mut ToolCall, input: DigestInput) -> Result<String> {
    let filter = call.filter(input.project, input.r#type)?;
    let filter = call.dated(filter, input.since, input.until)?;
    let words_only = false;
    let all = call.ask(engine::Digest { filter, words_only })?;
    if all.is_empty() {
        return Ok("There are no rules.".into());
    }
    let page = input.page.unwrap_or(1);
    let (lines, pages) = DigestLine::page(&all, page)?;
    let lines: Vec<String> = lines.iter().map(DigestLine::text).collect();
    let next = if page < pages {
        format!("The digest goes on at page {}.", page + 1)
    } else {
        "That is the last page.".into()
    };
    Ok(format!(
        "{}\nPage {page} of {pages}, of {}. A line has an id, a project, a date and a rule.\n\n{}\n\n{next}",
        quote::PREAMBLE,
        counted(all.len(), "rule"),
        lines.join("\n")
    ))
}
