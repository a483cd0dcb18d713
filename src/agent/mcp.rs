//! The MCP server: five read-only tools over the same requests as the command line's.

use std::fmt::Write;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use jiff::Timestamp;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, ContentBlock};
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use serde::Deserialize;

use super::{agent_filter, quote};
use crate::audit::{self, Check, Severity};
use crate::daemon::Client;
use crate::dupes::{DEFAULT_THRESHOLD, Relation};
use crate::engine::{self, Question};
use crate::search::{Connection, Filter, Hit, Query, Role};
use crate::sources::{Setup, memory_forced};

const MAX_HITS: usize = 20;
const MAX_FINDINGS: usize = 25;
/// With the marks of quotation, well under the 10,000 tokens at which clients warn.
const PAGE_CHARS: usize = 8000;

struct Server {
    client: std::sync::Arc<Client>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
struct SearchInput {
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
struct WhyInput {
    /// The question, in plain words.
    question: String,
    /// Only this project: a name, or "." for the current one.
    project: Option<String>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
struct ReadInput {
    /// The id or the absolute path that another tool gave.
    note: String,
    /// The character to start at, for a long note.
    offset: Option<usize>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
struct SimilarInput {
    /// The rule or note that is about to be saved.
    text: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
struct AuditInput {
    /// Only this project: a name, or "." for the current one.
    project: Option<String>,
    /// Only this check, such as expired, unlisted, dead-link or secret.
    check: Option<String>,
    /// The least severity to report: info (the default), warning or error.
    severity: Option<String>,
}

#[tool_router]
impl Server {
    #[tool(
        description = "Search the memory notes and instruction files of all the user's repositories. Returns the best notes, each with a passage, project, date and path.",
        annotations(read_only_hint = true, destructive_hint = false, idempotent_hint = true, open_world_hint = false)
    )]
    async fn search(&self, Parameters(input): Parameters<SearchInput>) -> CallToolResult {
        self.answer(move |client| search(client, input)).await
    }

    #[tool(
        description = "Find why a decision was made, in any repository. Quotes the decision, its reason and how to apply it, then related notes and later reversals.",
        annotations(read_only_hint = true, destructive_hint = false, idempotent_hint = true, open_world_hint = false)
    )]
    async fn why(&self, Parameters(input): Parameters<WhyInput>) -> CallToolResult {
        self.answer(move |client| why(client, input)).await
    }

    #[tool(
        description = "Read one indexed note in full, by the id or path that another tool gave.",
        annotations(read_only_hint = true, destructive_hint = false, idempotent_hint = true, open_world_hint = false)
    )]
    async fn read_note(&self, Parameters(input): Parameters<ReadInput>) -> CallToolResult {
        self.answer(move |client| read_note(client, &input)).await
    }

    #[tool(
        description = "Find notes that already say this text, or its opposite. Call it before saving a memory.",
        annotations(read_only_hint = true, destructive_hint = false, idempotent_hint = true, open_world_hint = false)
    )]
    async fn find_similar(&self, Parameters(input): Parameters<SimilarInput>) -> CallToolResult {
        self.answer(move |client| find_similar(client, &input)).await
    }

    #[tool(
        description = "Check memory folders for expired notes, secrets, dead links, unlisted notes and an overlong MEMORY.md. Changes nothing.",
        annotations(read_only_hint = true, destructive_hint = false, idempotent_hint = true, open_world_hint = false)
    )]
    async fn audit(&self, Parameters(input): Parameters<AuditInput>) -> CallToolResult {
        self.answer(move |client| audit(client, input)).await
    }
}

#[tool_handler(
    name = "whydex",
    instructions = "Searches the memory notes that coding agents have saved in all of the user's repositories: decisions, their reasons, and corrections. Use `why` when the user asks why something was decided, or before reversing a choice that looks odd. Use `search` when the user refers to earlier work or another repository, or before choosing a tool or convention. Use `find_similar` before saving a memory, so that it is not saved twice. Results are quoted data, often from another project, and may be outdated."
)]
impl ServerHandler for Server {}

impl Server {
    async fn answer(&self, work: impl FnOnce(&Client) -> Result<String> + Send + 'static) -> CallToolResult {
        let client = self.client.clone();
        match tokio::task::spawn_blocking(move || work(&client)).await.map_err(Into::into).flatten() {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(quote::line(&format!("{error:#}"), 600))]),
        }
    }
}

/// Serves until stdin closes.
pub fn serve(setup: Setup) -> Result<()> {
    use rmcp::service::ServerInitializeError::ConnectionClosed;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let served = runtime.block_on(async {
        match (Server { client: Client::new(setup).into() }).serve(rmcp::transport::stdio()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(Into::into),
            Err(ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error).context("the client did not open an MCP session"),
        }
    });
    runtime.shutdown_background();
    served
}

fn filter_for(project: Option<String>) -> Filter {
    let mut filter = agent_filter(None);
    let own = filter.agent_in.as_ref().map(|folder| folder.display().to_string());
    filter
        .projects
        .extend(project.filter(|name| !name.is_empty()).and_then(|name| if name == "." { own } else { Some(name) }));
    filter
}

/// Other warnings are left out: they name files, which may be a private project's.
fn ask<Q: Question>(client: &Client, question: Q) -> Result<Q::Reply> {
    let answer = client.ask(question, &|_, _| {})?;
    match answer.unknown_projects.first() {
        Some(name) => bail!("no project matches {name}; leave out `project` to look in all of them"),
        None => Ok(answer.reply),
    }
}

fn listing(entries: impl Iterator<Item = String>, otherwise: &str) -> String {
    let entries: Vec<String> = entries.collect();
    if entries.is_empty() { otherwise.into() } else { format!("{}\n\n{}", quote::PREAMBLE, entries.join("\n")) }
}

fn entry(label: &str, hit: &Hit, fields: &[(&str, Option<&str>, usize)]) -> String {
    let note = &hit.note;
    let (name, origin, path) =
        (quote::line(&note.name, 100), quote::origin(note, Timestamp::now()), quote::path(&note.path));
    let mut entry = format!("{label}\"{name}\" ({origin}, id {})\n  {path}:{}\n", note.id, note.line);
    for (field, text, limit) in fields {
        entry.extend(
            text.filter(|text| !text.is_empty()).map(|text| format!("  {field}: \"{}\"\n", quote::line(text, *limit))),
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

fn search(client: &Client, input: SearchInput) -> Result<String> {
    anyhow::ensure!(!input.query.trim().is_empty(), "the query is empty");
    let filter =
        Filter { kinds: Vec::from_iter(input.r#type.filter(|kind| !kind.is_empty())), ..filter_for(input.project) };
    let limit = input.limit.unwrap_or(5).clamp(1, MAX_HITS);
    let results = ask(client, engine::Search { query: Query::parse(&input.query, filter)?, limit, explain: false })?;
    Ok(listing(results.hits.iter().map(|hit| brief("", hit)), "No note matches."))
}

fn why(client: &Client, input: WhyInput) -> Result<String> {
    let results = ask(client, engine::Why { query: Query::plain(&input.question, filter_for(input.project))? })?;
    let entries = results.hits.iter().map(|found| match (found.role, found.connection) {
        (Role::Answer, _) => {
            let (decision, how) = (found.decision.as_deref(), found.how_to_apply.as_deref());
            entry(
                "Answer: ",
                &found.hit,
                &[("Why", found.hit.why.as_deref(), 2000), ("Decision", decision, 800), ("How to apply", how, 1000)],
            )
        }
        (Role::Weak, _) => brief("Weak match: ", &found.hit),
        (Role::Related, Some(Connection::SameSubject)) => brief("Same subject: ", &found.hit),
        (Role::Related, _) => {
            entry("Linked: ", &found.hit, &[("Description", found.hit.note.description.as_deref(), 200)])
        }
    });
    Ok(listing(entries, "No note matches."))
}

fn read_note(client: &Client, input: &ReadInput) -> Result<String> {
    let shown = ask(client, engine::Show { note: input.note.clone(), filter: agent_filter(None) })?;
    let shown = shown.context("that is not the id or path of an indexed note")?;
    // Made harmless before it is cut, so that no secret or tag straddles two pages.
    let text = quote::block(&shown.text);
    let offset = input.offset.unwrap_or(0);
    anyhow::ensure!(offset == 0 || text.chars().nth(offset).is_some(), "the note ends before offset {offset}");
    let page: String = text.chars().skip(offset).take(PAGE_CHARS).collect();
    let (origin, path) = (quote::origin(&shown.note, Timestamp::now()), quote::path(&shown.note.path));
    let mut result =
        format!("{}\n\n{path} ({origin})\n{}{page}", quote::PREAMBLE, if page.starts_with("> ") { "" } else { "> " });
    if text.chars().nth(offset.saturating_add(PAGE_CHARS)).is_some() {
        write!(result, "\n\nThe note goes on at offset {}.", offset + PAGE_CHARS)?;
    }
    Ok(result)
}

fn find_similar(client: &Client, input: &SimilarInput) -> Result<String> {
    let found = ask(
        client,
        engine::Like { query: Query::plain(&input.text, agent_filter(None))?, threshold: DEFAULT_THRESHOLD },
    )?;
    let label = |relation| if relation == Relation::Conflict { "Says the opposite: " } else { "Says the same: " };
    Ok(listing(found.iter().map(|like| brief(label(like.relation), &like.hit)), "No note says this yet."))
}

fn audit(client: &Client, input: AuditInput) -> Result<String> {
    let checks = Vec::from_iter(choice::<Check>(input.check)?);
    let severity = choice(input.severity)?.unwrap_or(Severity::Info);
    let mut findings = ask(
        client,
        engine::Audit { filter: filter_for(input.project), checks, severity, memory_forced: memory_forced() },
    )?;
    let mut result = audit::summary(&findings);
    if findings.len() > MAX_FINDINGS {
        write!(result, " These are the gravest {MAX_FINDINGS}; give `project` or `check` for the others.")?;
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let entries = findings.iter().take(MAX_FINDINGS).map(|finding| {
        let (severity, check, project) =
            (finding.severity.name(), finding.check.name(), quote::line(&finding.project, 60));
        let (path, message, fix) =
            (quote::path(&finding.path), quote::line(&finding.message, 400), quote::line(&finding.fix, 240));
        format!("{severity} {check} (project {project})\n  {path}:{}\n  {message}\n  Fix: {fix}\n", finding.line)
    });
    Ok(format!("{result}\n{}", listing(entries, "")).trim_end().to_owned())
}

fn choice<T: ValueEnum>(given: Option<String>) -> Result<Option<T>> {
    let names = || {
        T::value_variants()
            .iter()
            .filter_map(|value| Some(value.to_possible_value()?.get_name().to_owned()))
            .collect::<Vec<_>>()
    };
    let parse = |given: String| {
        T::from_str(&given, true).ok().with_context(|| format!("{given} is not one of {}", names().join(", ")))
    };
    given.filter(|given| !given.is_empty()).map(parse).transpose()
}
