//! The MCP tool that lists decisions. It gives what a judge has found, and never calls one.

use anyhow::{Result, ensure};
use rmcp::schemars;
use serde::Deserialize;

use super::call::ToolCall;
use super::listing::listing;
use super::tools::choice;
use super::{lenient, quote};
use whydex_core::decisions::{Decision, Status};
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

/// A decision as any list prints it, with the labelled quotations that stand below it.
pub struct Entry<'a> {
    pub decision: &'a Decision,
    pub details: Vec<(&'static str, String)>,
}

impl<'a> Entry<'a> {
    /// A rejected option is shown with the one that was chosen, which has another status.
    pub fn status_to_ask_for(shown: Option<Status>) -> Option<Status> {
        shown.filter(|&status| status != Status::Rejected)
    }

    /// Options that were turned down stand under the chosen one. Where that is not listed, each stands
    /// alone, since the first would seem to have been chosen over the others.
    pub fn all(decisions: &'a [Decision], shown: Option<Status>) -> Vec<Self> {
        let answer_one_question = |a: &Decision, b: &Decision| {
            a.question.is_some() && (&a.note.id, &a.question) == (&b.note.id, &b.question)
        };
        let entry = |decision: &'a Decision, alternatives: &[Decision]| Self {
            decision,
            details: decision.details(alternatives).collect(),
        };
        let mut entries = Vec::new();
        for options in decisions.chunk_by(answer_one_question) {
            let (rejected, chosen): (Vec<_>, Vec<_>) =
                options.iter().partition(|it| it.status == Status::Rejected);
            if shown != Some(Status::Rejected) && !chosen.is_empty() {
                let listed = Decision::with_alternatives(options);
                entries.extend(listed.map(|(it, alternatives)| entry(it, alternatives)));
                continue;
            }
            for option in rejected {
                let mut entry = entry(option, &[]);
                let instead = chosen
                    .iter()
                    .map(|it| ("Chosen instead", it.decision.clone()));
                entry.details.extend(instead);
                entries.push(entry);
            }
        }
        entries
    }
}

pub(super) fn decisions(call: &mut ToolCall, input: DecisionsInput) -> Result<String> {
    let filter = call.dated(call.filter(input.project, None)?, input.since, input.until)?;
    let status = choice(input.status)?;
    let all = call.ask(engine::Decisions {
        at_least: None,
        filter,
        status: Entry::status_to_ask_for(status),
        with_verdicts: true,
    })?;
    let all = Entry::all(&all, status);
    let (page, pages) = (input.page.unwrap_or(1).max(1), all.len().div_ceil(PER_PAGE));
    ensure!(page <= pages.max(1), "the last page is {}", pages.max(1));
    let entry = |Entry { decision, details }: &Entry<'_>| {
        let mut entry = format!(
            "\"{}\" ({}; {}, id {})\n",
            quote::inline(&decision.decision, QUOTED_CHARS),
            decision.status.label(),
            quote::origin(&decision.note, call.now),
            decision.note.id
        );
        for (label, text) in details {
            entry += &format!("  {label}: \"{}\"\n", quote::inline(text, QUOTED_CHARS));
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
