//! What each MCP tool takes, asks and says.

use std::fmt::Write;

use anyhow::{Context, Result};
use clap::ValueEnum;
use rmcp::schemars;
use serde::Deserialize;

use super::call::{ToolCall, by_agent};
use super::listing::{brief, listing};
use super::scope::of_agent;
use super::{lenient, quote};
use whydex_core::audit::{self, Check, Severity};
use whydex_core::catalog::Filter;
use whydex_core::dupes::{DEFAULT_THRESHOLD, Relation};
use whydex_core::engine;
use whydex_core::search::{Query, Results};
use whydex_sources::memory_forced;
use whydex_text::note::Source;

pub(super) const MAX_REMARK_CHARS: usize = 200;
const MAX_HITS: usize = 20;
const MAX_FINDINGS: usize = 25;
/// With the marks of quotation, well under the 10,000 tokens at which clients warn.
const PAGE_CHARS: usize = 8000;

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct SearchInput {
    /// Plain words. A "quoted phrase" must match exactly.
    #[serde(deserialize_with = "lenient::text")]
    query: String,
    /// Only this project: a name, or "." for the current one.
    project: Option<String>,
    /// Only this type: feedback, project, user, reference, conversation, adr or commit.
    r#type: Option<String>,
    /// Only this agent's conversations and notes, such as claude-code or codex.
    agent: Option<String>,
    /// Only from this time on: 2026-03-01, yesterday, monday, march, last week, or an age such as 2w.
    since: Option<String>,
    /// Only up to the end of this time, given like `since`.
    until: Option<String>,
    /// How many notes to return: 5 unless given, 20 at most.
    #[serde(default, deserialize_with = "lenient::count")]
    limit: Option<usize>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct ReadInput {
    /// The id or the absolute path that another tool gave.
    #[serde(deserialize_with = "lenient::text")]
    note: String,
    /// The character to start at, for a long note.
    #[serde(default, deserialize_with = "lenient::count")]
    offset: Option<usize>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct SimilarInput {
    /// The rule or note that is about to be saved.
    text: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct AuditInput {
    /// Only this project: a name, or "." for the current one.
    project: Option<String>,
    /// Only this check, such as expired, unlisted, dead-link or secret.
    check: Option<String>,
    /// The least severity to report: info (the default), warning or error.
    severity: Option<String>,
}

pub(super) fn find(call: &mut ToolCall, input: SearchInput) -> Result<Results> {
    anyhow::ensure!(!input.query.trim().is_empty(), "the query is empty");
    let filter = by_agent(call.filter(input.project, input.r#type)?, input.agent)?;
    let mut filter = call.dated(filter, input.since, input.until)?;
    // A hit shows this where a note's type stands.
    let mut untyped = [Source::Conversation, Source::Adr, Source::Commit].into_iter();
    if let Some(source) = untyped.find(|it| filter.kinds == [it.name()]) {
        (filter.kinds, filter.sources) = (Vec::new(), vec![source]);
    }
    let limit = input.limit.unwrap_or(5).clamp(1, MAX_HITS);
    call.ask(engine::Search {
        query: of_agent(Query::parse(&input.query, filter)?),
        limit,
        explain: false,
    })
}

pub(super) fn search(call: &mut ToolCall, input: SearchInput) -> Result<String> {
    let results = find(call, input)?;
    let mut text = String::new();
    for correction in results.remarks_on_corrections() {
        text += &(quote::line(&correction, MAX_REMARK_CHARS) + "\n\n");
    }
    let hits = results.hits.iter().map(|hit| brief("", hit, call));
    Ok(text + &listing(hits, &format!("{} matches.", results.no_document())))
}

pub(super) fn read_note(call: &mut ToolCall, input: &ReadInput) -> Result<String> {
    let shown = call.ask(engine::Show {
        note: input.note.clone(),
        raw: false,
    })?;
    let shown = shown.context("that is not the id or path of an indexed note")?;
    let text = quote::whole(&shown);
    let offset = input.offset.unwrap_or(0);
    anyhow::ensure!(
        offset == 0 || text.chars().nth(offset).is_some(),
        "the note ends before offset {offset}"
    );
    let mut rest = text.chars().skip(offset);
    let page: String = rest.by_ref().take(PAGE_CHARS).collect();
    let origin = quote::origin(&shown.note, call.now);
    let path = if call.is_from_elsewhere(&shown.note) {
        format!("The {} {}", shown.note.noun(), shown.note.id)
    } else if shown.note.address().is_some() || shown.note.path.exists() {
        quote::path(&shown.note.path)
    } else {
        "Its transcript is gone".to_owned()
    };
    let neighbours = shown
        .exchange
        .iter()
        .flat_map(|it| [("before", &it.previous), ("after", &it.next)]);
    let neighbours =
        neighbours.filter_map(|(side, id)| Some(format!(" The turn {side} is {}.", id.as_ref()?)));
    let neighbours: String = neighbours.collect();
    // A later page may begin in the middle of a quoted line.
    let begins_line = offset == 0 || text.chars().nth(offset - 1) == Some('\n');
    let mark = if begins_line { "" } else { "> " };
    let mut result = format!(
        "{}\n\n{path} ({origin}){neighbours}\n{mark}{page}",
        quote::PREAMBLE
    );
    if rest.next().is_some() {
        let next = offset + PAGE_CHARS;
        write!(result, "\n\nThe note goes on at offset {next}.")?;
    }
    Ok(result)
}

pub(super) fn find_similar(call: &mut ToolCall, input: &SimilarInput) -> Result<String> {
    let found = call.ask(engine::Like {
        query: of_agent(Query::plain(&input.text, Filter::default())?),
        threshold: DEFAULT_THRESHOLD,
    })?;
    let label = |relation| {
        if relation == Relation::Conflict {
            "Says the opposite: "
        } else {
            "Says the same: "
        }
    };
    Ok(listing(
        found
            .iter()
            .map(|like| brief(label(like.relation), &like.hit, call)),
        "No note says this yet.",
    ))
}

pub(super) fn audit(call: &mut ToolCall, input: AuditInput) -> Result<String> {
    call.machine_for("`audit`")?;
    let checks = Vec::from_iter(choice::<Check>(input.check)?);
    let severity = choice(input.severity)?.unwrap_or(Severity::Info);
    let mut findings = call.ask(engine::Audit {
        filter: call.filter(input.project, None)?,
        checks,
        severity,
        all: false,
        memory_forced: memory_forced(),
    })?;
    let mut result = audit::summary(&findings);
    if findings.len() > MAX_FINDINGS {
        write!(
            result,
            " These are the gravest {MAX_FINDINGS}; give `project` or `check` for the others."
        )?;
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let entries = findings.iter().take(MAX_FINDINGS).map(|finding| {
        let severity = finding.severity.name();
        let check = finding.check.name();
        let project = quote::inline(&finding.project, 60);
        let path = quote::path(&finding.path);
        let message = quote::line(&finding.message, 400);
        let fix = quote::line(&finding.fix, 240);
        format!(
            "{severity} {check} (project {project})\n  {path}:{}\n  {message}\n  Fix: {fix}\n",
            finding.line
        )
    });
    Ok(format!("{result}\n{}", listing(entries, ""))
        .trim_end()
        .to_owned())
}

pub(super) fn choice<T: ValueEnum>(given: Option<String>) -> Result<Option<T>> {
    let Some(given) = given.filter(|given| !given.is_empty()) else {
        return Ok(None);
    };
    if let Ok(value) = T::from_str(&given, true) {
        return Ok(Some(value));
    }
    let values = T::value_variants().iter().filter_map(T::to_possible_value);
    let names: Vec<String> = values.map(|value| value.get_name().to_owned()).collect();
    anyhow::bail!("{given} is not one of {}", names.join(", "))
}
