//! What the MCP tool `why` takes, asks and says.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use rmcp::schemars;
use serde::Deserialize;

use super::call::ToolCall;
use super::listing::{QuotedField, entry, listing};
use super::quote;
use super::scope::of_agent;
use whydex_core::engine;
use whydex_core::search::Query;
use whydex_core::why::{Connection, Length, PassageKind, Role, WhyHit};
use whydex_text::calendar::period_in;
use whydex_text::local;

const MAX_PASSAGE_CHARS: usize = 1300;

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct WhyInput {
    /// The question, in plain words.
    question: String,
    /// Only this project: a name, or "." for the current one.
    project: Option<String>,
    /// Only from this time on: 2026-03-01, yesterday, monday, march, last week, or an age such as 2w.
    since: Option<String>,
    /// Only up to the end of this time, given like `since`.
    until: Option<String>,
}

pub(super) fn why(call: &mut ToolCall<'_>, input: WhyInput) -> Result<String> {
    ensure!(!input.question.trim().is_empty(), "the question is empty");
    let filter = call.dated(call.filter(input.project, None), input.since, input.until)?;
    let query = of_agent(Query::plain(&input.question, filter)?);
    let time = period_in(&query.text, &local(call.now));
    let asked_in = Some(call.folder.clone());
    let reply = call.ask(engine::Why {
        query,
        asked_in,
        time,
        length: Length::OneScreen,
    })?;
    let now = call.now;
    let hits = &reply.results.hits;

    let mut verdict = reply.results.remarks_on_corrections();
    match hits.first() {
        Some(first) if first.role == Role::Answer => {
            // A note's name is its author's text, and must not stand among our own sentences.
            if reply.remark_on_replacement().is_some() {
                verdict.push("A note below no longer holds. The answer is the later one.".into());
            }
            verdict.extend(reply.remark_on_lacking_words());
            verdict.extend(first.remark_on_missing_reason().map(str::to_owned));
        }
        Some(_) => {
            let nothing = reply.results.no_document();
            verdict.push(format!(
                "{nothing} answers this well, so the reason is not known."
            ));
            verdict.extend(reply.remark_on_lacking_words());
        }
        None => {}
    }
    verdict.extend(
        reply
            .understood
            .sentences(hits.first().map(|first| &*first.hit.note.project)),
    );
    if !reply.has_answer() && !call.client.setup.archive_file().exists() {
        verdict.push("Conversations were not searched; the user can turn that on with `whydex archive enable`.".to_owned());
    }
    let listing = listing(
        hits.iter().map(|hit| entry_of(hit, now)),
        &format!("{} matches.", reply.results.no_document()),
    );
    if verdict.is_empty() {
        return Ok(listing);
    }
    Ok(format!(
        "{}\n\n{listing}",
        quote::line(&verdict.join(" "), MAX_PASSAGE_CHARS)
    ))
}

fn entry_of(found: &WhyHit, now: Timestamp) -> String {
    let label = match (found.role, found.connection) {
        (Role::Answer, _) => "Answer: ",
        (Role::Weak, _) => "Weak match: ",
        (Role::Related, Some(Connection::Replaced)) => "Replaced: ",
        (Role::Related, Some(Connection::SameSubject)) => "Same subject: ",
        (Role::Related, Some(Connection::TurnBefore)) => "The turn before: ",
        (Role::Related, Some(Connection::TurnAfter)) => "The turn after: ",
        (Role::Related, _) => "Linked: ",
    };
    let newer = found.replaced_by.as_ref().map(|newer| &*newer.name);
    let mut fields = vec![QuotedField::new("Replaced by", newer, 100)];
    if found.role == Role::Answer {
        fields.extend([
            QuotedField::new("Why", found.hit.why.as_deref(), 2000),
            QuotedField::new(
                "Quoted from",
                found.why_from.as_ref().map(|linked| &*linked.name),
                100,
            ),
            QuotedField::new(found.label_of_decision(), found.decision.as_deref(), 800),
            QuotedField::new("How to apply", found.how_to_apply.as_deref(), 1000),
        ]);
    } else {
        fields.push(QuotedField::new(
            "Description",
            found.hit.note.description.as_deref(),
            200,
        ));
    }
    for passage in &found.passages {
        if found.role != Role::Answer || passage.kind == PassageKind::Context {
            fields.push(QuotedField::new(
                "Passage",
                Some(&passage.text),
                MAX_PASSAGE_CHARS,
            ));
        }
    }
    entry(label, &found.hit, &fields, now)
}
