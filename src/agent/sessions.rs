//! The MCP tools that list and read sessions.

use anyhow::{Result, ensure};
use rmcp::schemars;
use serde::Deserialize;

use super::call::ToolCall;
use super::listing::listing;
use super::{lenient, quote};
use whydex_core::engine;
use whydex_core::inventory::Logged;

const MAX_SESSIONS: usize = 30;
const FILES_NAMED: usize = 6;
const PAGE_CHARS: usize = 8000;

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct LogInput {
    /// Only this project: a name, or "." for the current one.
    project: Option<String>,
    /// Only sessions that edited this file: an absolute path, or one from the working folder.
    file: Option<String>,
    /// Only sessions with a turn on or after this: 2026-03-01, yesterday, or an age such as 2w.
    since: Option<String>,
    /// Only sessions with a turn on or before this.
    until: Option<String>,
    /// How many sessions to return: 10 unless given, 30 at most.
    #[serde(default, deserialize_with = "lenient::count")]
    limit: Option<usize>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct ReadSessionInput {
    /// The session's id, as `log` gave it, or the id of any turn in it.
    #[serde(deserialize_with = "lenient::text")]
    session: String,
    /// The character to start at, for a long session.
    #[serde(default, deserialize_with = "lenient::count")]
    offset: Option<usize>,
}

pub(super) fn log(call: &mut ToolCall<'_>, input: LogInput) -> Result<String> {
    let filter = call.filter(input.project, None);
    let filter = call.dated(filter, input.since, input.until)?;
    let file = input.file.filter(|file| !file.is_empty());
    let log = call.ask(engine::Log {
        filter,
        file: file.map(|file| call.folder.join(file)),
        limit: input.limit.unwrap_or(10).clamp(1, MAX_SESSIONS),
    })?;
    let mut text = listing(
        log.sessions.iter().map(entry),
        "No archived session matches.",
    );
    if log.has_more {
        text += "\nThere are more. `until` gives earlier ones.";
    }
    Ok(text)
}

fn entry(Logged { session, .. }: &Logged) -> String {
    let mut entry = quote::session(session) + "\n";
    let fields = [
        ("Files", session.some_files(FILES_NAMED)),
        ("Last answer", session.outcome.clone().unwrap_or_default()),
    ];
    for (name, text) in fields.iter().filter(|(_, text)| !text.is_empty()) {
        entry += &format!("  {name}: \"{}\"\n", quote::inline(text, 320));
    }
    entry
}

pub(super) fn read_session(call: &mut ToolCall<'_>, input: ReadSessionInput) -> Result<String> {
    let session = input.session;
    let reading = call.ask(engine::ReadSession { session })?;
    ensure!(
        !reading.documents.is_empty(),
        "that is not the id of an archived session"
    );
    let (text, offset) = (quote::reading(&reading), input.offset.unwrap_or(0));
    let Some((start, _)) = text.char_indices().nth(offset) else {
        anyhow::bail!("the session ends before offset {offset}");
    };
    let (before, rest) = text.split_at(start);
    let mut page = rest
        .char_indices()
        .nth(PAGE_CHARS)
        .map_or(rest, |(end, _)| &rest[..end]);
    // A line is cut only if it is a long one, and so a quoted one.
    if let Some(end) = page.rfind('\n').filter(|&end| end > page.len() / 2) {
        page = &page[..=end];
    }
    let begins_line = before.is_empty() || before.ends_with('\n');
    let mark = if begins_line { "" } else { "> " };
    let mut result = format!("{}\n\n{mark}{page}", quote::PREAMBLE);
    if page.len() < rest.len() {
        let next = offset + page.chars().count();
        result = format!(
            "{}\n\nThe session goes on at offset {next}.",
            result.trim_end()
        );
    }
    Ok(result)
}
