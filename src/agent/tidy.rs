//! The MCP tool in which an agent is the judge of `whydex tidy`. It keeps no state of its own: what
//! is due follows from the notes and the verdicts so far.

use anyhow::{Context, Result};
use rmcp::schemars;
use serde::Deserialize;

use super::call::ToolCall;
use super::{lenient, quote};
use crate::judge::json_in;
use whydex_core::catalog::Filter;
use whydex_core::dupes::{Batch, Group, Member, Relation, Verdicts};
use whydex_core::engine::{Dupes, Undrafted, UnjudgedRules};
use whydex_text::counted;

const GROUPS_PER_PAGE: usize = 25;
const MEMBERS_QUOTED: usize = 8;

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct TidyInput {
    /// Only this type, such as feedback. Give the same in every call.
    r#type: Option<String>,
    /// Only this project: a name, or "." for the current one. Give the same in every call.
    project: Option<String>,
    /// The id of the batch that `reply` answers.
    batch: Option<String>,
    /// The JSON that the batch asked for.
    #[serde(default, deserialize_with = "lenient::json")]
    reply: String,
    /// The keys of the groups for which the user wants one rule drafted.
    #[serde(default, deserialize_with = "lenient::texts")]
    draft: Vec<String>,
    /// Which page of the groups, counted from 1.
    #[serde(default, deserialize_with = "lenient::count")]
    page: Option<usize>,
}

/// A batch as any model is given it, below its instructions.
pub fn listing(batch: &Batch) -> String {
    batch.prompt(|text| quote::inline(text, usize::MAX))
}

pub(super) fn tidy(call: &mut ToolCall, input: TidyInput) -> Result<String> {
    let machine = call.machine_for("`tidy`")?;
    let filter = call.filter(input.project, input.r#type)?;
    let keys = Vec::from_iter(input.draft.into_iter().filter(|key| !key.is_empty()));
    let mut batches = due(call, &filter, &keys)?;
    if !input.reply.trim().is_empty() {
        let id = input.batch.unwrap_or_default();
        let batch = batches.iter().find(|batch| batch.id() == id);
        let batch = batch.context("no such batch is due; call again with no `reply`")?;
        let cache = &machine.setup().cache_dir;
        let mut verdicts = Verdicts::load(cache);
        (batch.accept(json_in(&input.reply)?, &mut verdicts)).context("mend the reply")?;
        verdicts.save(cache)?;
        batches = due(call, &filter, &keys)?;
    }
    if let Some(batch) = batches.first() {
        return Ok(format!(
            "{}\n\n{}\n\nCall again with the same arguments, `batch`: \"{}\", and that JSON as `reply`.",
            batch.instructions(),
            listing(batch),
            batch.id()
        ));
    }
    let mut groups = call.ask(Dupes::usual(filter))?;
    groups.retain(|group| keys.is_empty() || keys.contains(&group.key));
    groups.sort_by_key(|group| group.relation != Relation::Conflict);
    let (page, pages) = (input.page.unwrap_or(1), groups.chunks(GROUPS_PER_PAGE));
    let heading = format!(
        "Nothing is left to judge. Page {page} of {}, of {}.",
        pages.len().max(1),
        counted(groups.len(), "group")
    );
    let shown = pages.skip(page.saturating_sub(1)).take(1).flatten();
    let shown = String::from_iter(shown.map(described));
    Ok(format!("{heading}\n{}\n{shown}", quote::PREAMBLE))
}

fn due(call: &mut ToolCall, filter: &Filter, keys: &[String]) -> Result<Vec<Batch>> {
    let (filter, keys, allowed) = (filter.clone(), keys.to_vec(), None);
    let pending = match keys.is_empty() {
        true => call.ask(UnjudgedRules { filter, allowed })?,
        false => call.ask(Undrafted { filter, keys })?,
    };
    Ok(pending.batches)
}

fn described(group: &Group) -> String {
    let quoted = |member: &Member| {
        let side = member.camp.map(|camp| format!("side {camp}, "));
        format!(
            "  {} ({}project {}): \"{}\"\n",
            member.note.id,
            side.unwrap_or_default(),
            quote::inline(&member.note.project, 60),
            quote::inline(&member.quote, 120)
        )
    };
    let sides = group.notes.chunk_by(|a, b| a.camp == b.camp);
    let members = sides.flat_map(|side| side.iter().take(MEMBERS_QUOTED));
    let members = String::from_iter(members.map(quoted));
    let advice = match group.awaits_draft() {
        true => "With `draft`, it can become one rule for every project.",
        false => &group.advice.advice,
    };
    format!("\n{} {}\n{members}  {advice}\n", group.key, group.title())
}
