//! What an agent may see, and how its questions are put.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::catalog::Filter;
use crate::daemon::Client;
use crate::engine::Question;

/// What an agent may see. `working_in` is its folder, where it has told us.
pub(super) fn agent_filter(working_in: Option<PathBuf>) -> Filter {
    // Claude Code keeps to the memory of the folder that it was launched in, wherever it goes.
    let launched_in = std::env::var_os("CLAUDE_PROJECT_DIR")
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute());
    let folder = launched_in
        .or(working_in)
        .or_else(|| std::env::current_dir().ok())
        .unwrap_or_default();
    Filter {
        agent_in: Some(folder),
        ..Filter::default()
    }
}

/// The same, within a tool's `project` argument, where `.` is the agent's own.
pub(super) fn filter_for(project: Option<String>) -> Filter {
    let mut filter = agent_filter(None);
    match (project.as_deref(), &filter.agent_in) {
        (None | Some(""), _) => {}
        (Some("."), Some(folder)) => filter.projects.push(folder.display().to_string()),
        (Some(name), _) => filter.projects.push(name.to_owned()),
    }
    filter
}

/// Warnings are left out of the reply: they name files, which may be a private project's.
pub(super) fn ask<Q: Question>(client: &Client, question: Q) -> Result<Q::Reply> {
    let answer = client.ask(question, &|_, _| {})?;
    if let Some(name) = answer.unknown_projects.first() {
        bail!("no project matches {name}; leave out `project` to look in all of them");
    }
    Ok(answer.reply)
}
