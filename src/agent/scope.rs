//! Where an agent works now, and how its questions are put.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::conversation::Conversation;
use crate::daemon::Client;
use whydex_core::catalog::Filter;
use whydex_core::engine::Question;
use whydex_core::search::Query;
use whydex_sources::{Setup, Viewer};

fn launched_in() -> Option<PathBuf> {
    let folder = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
    folder.filter(|folder| folder.is_absolute())
}

/// The state that one running Claude Code shares with its hooks and its MCP server. The server keeps
/// the session id that it was started with, so the socket, which outlasts `/clear`, is preferred.
fn client_state(setup: &Setup, session: Option<&str>) -> Option<Conversation> {
    let names = ["CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_SESSION_ID"];
    let id = names.iter().find_map(|name| std::env::var(name).ok());
    Some(Conversation::new(setup, id.as_deref().or(session)?))
}

/// An event says where the agent is. That is passed on, since after `/cd` nothing tells the server.
pub(super) fn viewer_of_hook(setup: &Setup, cwd: Option<&Path>, session: Option<&str>) -> Viewer {
    let Some(folder) = cwd.filter(|folder| folder.is_absolute()) else {
        return launched_in().map_or_else(Viewer::agent_here, Viewer::Agent);
    };
    if let Some((launched_in, state)) = launched_in().zip(client_state(setup, session)) {
        state.set_moved_to(Some(folder).filter(|folder| *folder != launched_in));
    }
    Viewer::Agent(folder.to_owned())
}

pub(super) fn folder_of_server(setup: &Setup) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    let mut below_home = here
        .ancestors()
        .take_while(|it| !setup.home.starts_with(it));
    let is_in_repository = below_home.any(|folder| folder.join(".git").exists());
    match client_state(setup, None).and_then(|state| state.moved_to()) {
        Some(folder) => folder,
        None if is_in_repository => here,
        None => launched_in().unwrap_or(here),
    }
}

/// A tool's `project` argument, where `.` is the agent's own.
pub(super) fn filter_for(client: &Client, project: Option<String>) -> Filter {
    let project = match project.as_deref() {
        None | Some("") => None,
        Some(".") => Some(folder_of_server(&client.setup).display().to_string()),
        Some(_) => project,
    };
    Filter {
        projects: Vec::from_iter(project),
        ..Filter::default()
    }
}

/// An agent leaves no word unfinished.
pub(super) fn of_agent(query: Query) -> Query {
    Query {
        has_whole_words: true,
        ..query
    }
}

pub(super) fn ask<Q: Question>(client: &Client, question: Q) -> Result<Q::Reply> {
    let viewer = Viewer::Agent(folder_of_server(&client.setup));
    let answer = client.ask(&viewer, question, &|_, _| {})?;
    if let Some(name) = answer.unknown_projects.first() {
        bail!("no project matches {name}; leave out `project` to look in all of them");
    }
    Ok(answer.reply)
}
