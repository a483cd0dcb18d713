//! One call of an MCP tool.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use jiff::Timestamp;

use super::quote;
use super::scope::folder_of_server;
use crate::daemon::DaemonClient;
use whydex_core::catalog::Filter;
use whydex_core::engine::{Question, Warning};
use whydex_sources::Viewer;
use whydex_sources::agents::agent_names;
use whydex_text::calendar::Period;
use whydex_text::local;

const MAX_WARNINGS: usize = 3;
const MAX_WARNING_CHARS: usize = 300;

pub(super) struct ToolCall<'a> {
    pub client: &'a DaemonClient,
    /// Where the agent works now.
    pub folder: PathBuf,
    pub now: Timestamp,
    warnings: Vec<Warning>,
}

impl<'a> ToolCall<'a> {
    /// The tool's text, followed by the warnings that its requests brought.
    pub fn run(
        client: &'a DaemonClient,
        tool: impl FnOnce(&mut Self) -> Result<String>,
    ) -> Result<String> {
        let mut call = Self {
            client,
            folder: folder_of_server(&client.setup),
            now: client.setup.clock.now(),
            warnings: Vec::new(),
        };
        let mut text = tool(&mut call)?;
        for warning in call.warnings.iter().take(MAX_WARNINGS) {
            let line = quote::inline(&warning.to_string(), MAX_WARNING_CHARS);
            text = format!("{}\n\nWarning: {line}", text.trim_end());
        }
        Ok(text)
    }

    pub fn ask<Q: Question>(&mut self, question: Q) -> Result<Q::Reply> {
        let viewer = Viewer::Agent(self.folder.clone());
        let answer = self.client.ask(&viewer, question, &|_, _| {})?;
        for warning in answer.warnings {
            match warning {
                Warning::UnknownProject(name) => {
                    bail!("no project matches {name}; leave out `project` to look in all of them")
                }
                // It would end every result, and the agent can do nothing about it.
                Warning::Withheld => {}
                warning => self.warnings.push(warning),
            }
        }
        Ok(answer.reply)
    }

    /// In a tool's `project`, "." is the agent's own. Models leave out an argument by sending "".
    pub fn filter(&self, project: Option<String>, kind: Option<String>) -> Filter {
        let project = match project.as_deref() {
            Some(".") => Some(self.folder.display().to_string()),
            _ => project,
        };
        let given = |value: Option<String>| Vec::from_iter(value.filter(|it| !it.is_empty()));
        Filter {
            projects: given(project),
            kinds: given(kind),
            ..Filter::default()
        }
    }

    /// Adds a tool's `since` and `until`, which are read as the command line's flags are.
    pub fn dated(
        &self,
        filter: Filter,
        since: Option<String>,
        until: Option<String>,
    ) -> Result<Filter> {
        let period = |name: &str, given: Option<String>| match given.as_deref().map(str::trim) {
            None | Some("" | "null") => Ok(None),
            Some(text) => Period::parse(text, &local(self.now))
                .map(Some)
                .map_err(|forms| anyhow!("`{name}` is not a time; {forms}")),
        };
        Ok(filter.between(period("since", since)?, period("until", until)?))
    }
}

/// Adds a tool's `agent`.
pub(super) fn by_agent(mut filter: Filter, agent: Option<String>) -> Result<Filter> {
    if let Some(agent) = agent.filter(|it| !it.is_empty()) {
        let names = Vec::from_iter(agent_names());
        anyhow::ensure!(
            names.contains(&&*agent),
            "`agent` is not one of {}",
            names.join(", ")
        );
        filter.agents.push(agent);
    }
    Ok(filter)
}
