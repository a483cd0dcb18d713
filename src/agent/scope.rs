//! Where an agent works now, and how its questions are put.

use std::path::{Path, PathBuf};

use super::conversation::Conversation;
use crate::clients::CLIENTS;
use whydex_core::search::Query;
use whydex_sources::{Setup, Viewer};

fn launched_in() -> Option<PathBuf> {
    CLIENTS.iter().find_map(|client| client.started_in())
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

/// An agent leaves no word unfinished.
pub(super) fn of_agent(query: Query) -> Query {
    Query {
        has_whole_words: true,
        ..query
    }
}
