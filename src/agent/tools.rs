//! What each MCP tool takes, asks and says.

use std::fmt::Write;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use jiff::Timestamp;
use rmcp::schemars;
use serde::Deserialize;

use super::{agent_filter, quote};
use crate::audit::{self, Check, Severity};
use crate::catalog::Filter;
use crate::daemon::Client;
use crate::dupes::{DEFAULT_THRESHOLD, Relation};
use crate::engine::{self, Question};
use crate::search::{Connection, Hit, Query, Role};
use crate::sources::memory_forced;

const MAX_HITS: usize = 20;
const MAX_FINDINGS: usize = 25;
/// With the marks of quotation, well under the 10,000 tokens at which clients warn.
const PAGE_CHARS: usize = 8000;

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub(super) struct SearchInput {
    /// Plain words. A "quoted phrase" must match exactly.
    query: String,
    /// Only this project: a name, or "." for the current one.
    project: Option<String>,
    /// Only this type: feedback, project, user or reference.
    r#type: Option<String>,
    /// How many notes to return: 5 unless given, 20 at most.
    limit: Option<usize>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub(super) struct WhyInput {
    /// The question, in plain words.
    question: String,
    /// Only this project: a name, or "." for the current one.
    project: Option<String>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub(super) struct ReadInput {
    /// The id or the absolute path that another tool gave.
    note: String,
    /// The character to start at, for a long note.
    offset: Option<usize>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub(super) struct SimilarInput {
    /// The rule or note that is about to be saved.
    text: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub(super) struct AuditInput {
    /// Only this project: a name, or "." for the current one.
    project: Option<String>,
    /// Only this check, such as expired, unlisted, dead-link or secret.
    check: Option<String>,
    /// The least severity to report: info (the default), warning or error.
    severity: Option<String>,
}

fn filter_for(project: Option<String>) -> Filter {
    let mut filter = agent_filter(None);
    let own = filter
        .agent_in
        .as_ref()
        .map(|folder| folder.display().to_string());
    filter.projects.extend(
        project
            .filter(|name| !name.is_empty())
            .and_then(|name| if name == "." { own } else { Some(name) }),
    );
    filter
}

/// Other warnings are left out: they name files, which may be a private project's.
fn ask<Q: Question>(client: &Client, question: Q) -> Result<Q::Reply> {
    let answer = client.ask(question, &|_, _| {})?;
    match answer.unknown_projects.first() {
        Some(name) => {
            bail!("no project matches {name}; leave out `project` to look in all of them")
        }
        None => Ok(answer.reply),
    }
}

fn listing(entries: impl Iterator<Item = String>, otherwise: &str) -> String {
    let entries: Vec<String> = entries.collect();
    if entries.is_empty() {
        otherwise.into()
    } else {
        format!("{}\n\n{}", quote::PREAMBLE, entries.join("\n"))
    }
}

fn entry(label: &str, hit: &Hit, fields: &[(&str, Option<&str>, usize)]) -> String {
    let note = &hit.note;
    let (name, origin, path) = (
        quote::line(&note.name, 100),
        quote::origin(note, Timestamp::now()),
        quote::path(&note.path),
    );
    let mut entry = format!(
        "{label}\"{name}\" ({origin}, id {})\n  {path}:{}\n",
        note.id, note.line
    );
    for (field, text, limit) in fields {
        entry.extend(
            text.filter(|text| !text.is_empty())
                .map(|text| format!("  {field}: \"{}\"\n", quote::line(text, *limit))),
        );
    }
    entry
}

fn brief(label: &str, hit: &Hit) -> String {
    entry(
        label,
        hit,
        &[
            ("Description", hit.note.description.as_deref(), 200),
            ("Passage", Some(&hit.snippet), 260),
            ("Why", hit.why.as_deref(), 260),
        ],
    )
}

pub(super) fn search(client: &Client, input: SearchInput) -> Result<String> {
    anyhow::ensure!(!input.query.trim().is_empty(), "the query is empty");
    let filter = Filter {
        kinds: Vec::from_iter(input.r#type.filter(|kind| !kind.is_empty())),
        ..filter_for(input.project)
    };
    let limit = input.limit.unwrap_or(5).clamp(1, MAX_HITS);
    let results = ask(
        client,
        engine::Search {
            query: Query::parse(&input.query, filter)?,
            limit,
            explain: false,
        },
    )?;
    Ok(listing(
        results.hits.iter().map(|hit| brief("", hit)),
        "No note matches.",
    ))
}

pub(super) fn why(client: &Client, input: WhyInput) -> Result<String> {
    let results = ask(
        client,
        engine::Why {
            query: Query::plain(&input.question, filter_for(input.project))?,
        },
    )?;
    let entries = results
        .hits
        .iter()
        .map(|found| match (found.role, found.connection) {
            (Role::Answer, _) => {
                let (decision, how) = (found.decision.as_deref(), found.how_to_apply.as_deref());
                entry(
                    "Answer: ",
                    &found.hit,
                    &[
                        ("Why", found.hit.why.as_deref(), 2000),
                        ("Decision", decision, 800),
                        ("How to apply", how, 1000),
                    ],
                )
            }
            (Role::Weak, _) => brief("Weak match: ", &found.hit),
            (Role::Related, Some(Connection::SameSubject)) => brief("Same subject: ", &found.hit),
            (Role::Related, _) => entry(
                "Linked: ",
                &found.hit,
                &[("Description", found.hit.note.description.as_deref(), 200)],
            ),
        });
    Ok(listing(entries, "No note matches."))
}

pub(super) fn read_note(client: &Client, input: &ReadInput) -> Result<String> {
    let shown = ask(
        client,
        engine::Show {
            note: input.note.clone(),
            filter: agent_filter(None),
        },
    )?;
    let shown = shown.context("that is not the id or path of an indexed note")?;
    // Made harmless before it is cut, so that no secret or tag straddles two pages.
    let text = quote::block(&shown.text);
    let offset = input.offset.unwrap_or(0);
    anyhow::ensure!(
        offset == 0 || text.chars().nth(offset).is_some(),
        "the note ends before offset {offset}"
    );
    let page: String = text.chars().skip(offset).take(PAGE_CHARS).collect();
    let (origin, path) = (
        quote::origin(&shown.note, Timestamp::now()),
        quote::path(&shown.note.path),
    );
    let mut result = format!(
        "{}\n\n{path} ({origin})\n{}{page}",
        quote::PREAMBLE,
        if page.starts_with("> ") { "" } else { "> " }
    );
    if text
        .chars()
        .nth(offset.saturating_add(PAGE_CHARS))
        .is_some()
    {
        write!(
            result,
            "\n\nThe note goes on at offset {}.",
            offset + PAGE_CHARS
        )?;
    }
    Ok(result)
}

pub(super) fn find_similar(client: &Client, input: &SimilarInput) -> Result<String> {
    let found = ask(
        client,
        engine::Like {
            query: Query::plain(&input.text, agent_filter(None))?,
            threshold: DEFAULT_THRESHOLD,
        },
    )?;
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
            .map(|like| brief(label(like.relation), &like.hit)),
        "No note says this yet.",
    ))
}

pub(super) fn audit(client: &Client, input: AuditInput) -> Result<String> {
    let checks = Vec::from_iter(choice::<Check>(input.check)?);
    let severity = choice(input.severity)?.unwrap_or(Severity::Info);
    let mut findings = ask(
        client,
        engine::Audit {
            filter: filter_for(input.project),
            checks,
            severity,
            memory_forced: memory_forced(),
        },
    )?;
    let mut result = audit::summary(&findings);
    if findings.len() > MAX_FINDINGS {
        write!(
            result,
            " These are the gravest {MAX_FINDINGS}; give `project` or `check` for the others."
        )?;
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let entries = findings.iter().take(MAX_FINDINGS).map(|finding| {
        let (severity, check, project) = (
            finding.severity.name(),
            finding.check.name(),
            quote::line(&finding.project, 60),
        );
        let (path, message, fix) = (
            quote::path(&finding.path),
            quote::line(&finding.message, 400),
            quote::line(&finding.fix, 240),
        );
        format!(
            "{severity} {check} (project {project})\n  {path}:{}\n  {message}\n  Fix: {fix}\n",
            finding.line
        )
    });
    Ok(format!("{result}\n{}", listing(entries, ""))
        .trim_end()
        .to_owned())
}

fn choice<T: ValueEnum>(given: Option<String>) -> Result<Option<T>> {
    let names = || {
        T::value_variants()
            .iter()
            .filter_map(|value| Some(value.to_possible_value()?.get_name().to_owned()))
            .collect::<Vec<_>>()
    };
    let parse = |given: String| {
        T::from_str(&given, true)
            .ok()
            .with_context(|| format!("{given} is not one of {}", names().join(", ")))
    };
    given
        .filter(|given| !given.is_empty())
        .map(parse)
        .transpose()
}
