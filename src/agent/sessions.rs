//! The MCP tools that list and read sessions.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use rmcp::schemars;
use serde::Deserialize;

use super::call::{ToolCall, by_agent};
use super::listing::listing;
use super::{lenient, quote};
use whydex_core::engine;
use whydex_core::inventory::{Logged, Reading};

const MAX_SESSIONS: usize = 30;
const FILES_NAMED: usize = 6;
const PAGE_CHARS: usize = 8000;

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct LogInput {
    /// Only this project: a name, or "." for the current one.
    project: Option<String>,
    /// Only sessions that edited this file or folder: an absolute path, or one from the working folder or the project's top.
    file: Option<String>,
    /// Only this agent's sessions, such as claude-code or codex.
    agent: Option<String>,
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
    /// The character to start at, for a long session. A turn's id starts at that turn.
    #[serde(default, deserialize_with = "lenient::count")]
    offset: Option<usize>,
}

pub(super) fn log(call: &mut ToolCall, input: LogInput) -> Result<String> {
    let filter = by_agent(call.filter(input.project, None)?, input.agent)?;
    let filter = call.dated(filter, input.since, input.until)?;
    let file = input.file.filter(|file| !file.is_empty());
    let (file, folder) = match &call.machine {
        Some(machine) => (file.map(PathBuf::from), machine.folder.clone()),
        None => (
            file.as_deref().map(from_the_top).transpose()?,
            PathBuf::new(),
        ),
    };
    let log = call.ask(engine::Log {
        filter,
        file,
        folder,
        limit: input.limit.unwrap_or(10).clamp(1, MAX_SESSIONS),
    })?;
    let otherwise = if call.lacks_archive() {
        "There is no archive. The user can start one with `whydex archive enable`."
    } else {
        "No archived session matches."
    };
    let mut text = listing(log.sessions.iter().map(entry), otherwise);
    if log.has_more {
        text += "\nThere are more. `until` gives earlier ones.";
    }
    Ok(text)
}

/// A server knows a file only by its place in a project, which is elsewhere on each machine.
fn from_the_top(file: &str) -> Result<PathBuf> {
    ensure!(
        !file.starts_with(['/', '\\', '~'])
            && !file.starts_with("..")
            && file.get(1..2) != Some(":"),
        "a server takes `file` from the top of its project, such as src/main.rs"
    );
    Ok(file.trim_start_matches("./").into())
}

fn entry(Logged { session, active }: &Logged) -> String {
    let mut entry = quote::session(session, *active) + "\n";
    let fields = [
        ("Files", session.edited.first(FILES_NAMED)),
        ("Last answer", session.outcome.clone().unwrap_or_default()),
    ];
    for (name, text) in fields.iter().filter(|(_, text)| !text.is_empty()) {
        entry += &format!("  {name}: \"{}\"\n", quote::inline(text, 320));
    }
    entry
}

pub(super) fn read_session(call: &mut ToolCall, input: ReadSessionInput) -> Result<String> {
    let session = input.session;
    let reading = call.ask(engine::ReadSession {
        session,
        page: None,
    })?;
    ensure!(
        !reading.documents.is_empty(),
        "that is not the id of an archived session"
    );
    let sections = quote::sections(&reading);
    let offset = input
        .offset
        .unwrap_or_else(|| first_offset(&reading, &sections));
    let text = sections.join("\n");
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
    let heading = match (input.offset, offset) {
        (None, 1..) => format!("{}Its earlier turns begin at offset 0.\n\n", sections[0]),
        _ => String::new(),
    };
    let mut result = format!("{}\n\n{heading}{mark}{page}", quote::PREAMBLE);
    if page.len() < rest.len() {
        let next = offset + page.chars().count();
        result = format!(
            "{}\n\nThe session goes on at offset {next}.",
            result.trim_end()
        );
    }
    Ok(result)
}

/// Where the turn that was asked for begins, unless the first page holds all of it.
fn first_offset(reading: &Reading, sections: &[String]) -> usize {
    let mut ids = reading.documents.iter().map(|it| &it.note.id);
    let chars = |count: usize| {
        sections
            .iter()
            .take(count)
            .map(|it| it.chars().count() + 1)
            .sum()
    };
    match ids.position(|id| Some(id) == reading.asked_turn.as_ref()) {
        Some(at @ 1..) if chars(at + 2) > PAGE_CHARS => chars(at + 1),
        _ => 0,
    }
}
