//! One call of an MCP tool.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;

use super::host::{Host, Machine};
use super::quote;
use whydex_core::catalog::{DocumentInfo, Filter};
use whydex_core::engine::{Asker, Question, Warning};
use whydex_sources::agents::agent_names;
use whydex_text::calendar::Period;
use whydex_text::local;

const MAX_WARNINGS: usize = 3;
const MAX_WARNING_CHARS: usize = 300;
pub(super) const NO_CURRENT_PROJECT: &str =
    "a server does not know where you work; give the project's name";

pub(super) struct ToolCall {
    asker: Arc<dyn Asker>,
    /// `None` on a server, where nothing that a caller says may be looked for on the disk.
    pub machine: Option<Arc<Machine>>,
    pub now: Timestamp,
    warnings: Vec<Warning>,
}

impl ToolCall {
    pub fn on(host: &Host) -> Self {
        let (asker, machine, setup) = match host {
            Host::Machine(client) => {
                let machine = Arc::new(Machine::of(client));
                (machine.clone() as _, Some(machine), &client.setup)
            }
            Host::Server(it) => (it.service.asker(&it.caller), None, &it.service.setup),
        };
        Self {
            asker,
            machine,
            now: setup.clock.now(),
            warnings: Vec::new(),
        }
    }

    /// Those that its requests have brought.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let first = self.warnings.iter().take(MAX_WARNINGS);
        first.map(|it| quote::inline(&it.to_string(), MAX_WARNING_CHARS))
    }

    pub fn ask<Q: Question>(&mut self, question: Q) -> Result<Q::Reply> {
        let answer = self.asker.ask(question)?;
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

    /// On a server, the error says that `what` needs the machine.
    pub fn machine_for(&self, what: &str) -> Result<Arc<Machine>> {
        self.machine.clone().with_context(|| {
            format!("{what} needs whydex on the user's own machine; this server has only the text that was synced")
        })
    }

    pub fn has_file_of(&self, note: &DocumentInfo) -> bool {
        !self.is_from_elsewhere(note) && note.path.exists()
    }

    /// Whether it came through a server, so that its path is none of this machine's.
    pub fn is_from_elsewhere(&self, note: &DocumentInfo) -> bool {
        self.machine.is_none() || note.machine.is_some() || note.colleague().is_some()
    }

    /// Whether the user has yet to turn the archive on here.
    pub fn lacks_archive(&self) -> bool {
        (self.machine.as_ref()).is_some_and(|it| !it.setup().archive_file().exists())
    }

    /// In a tool's `project`, "." is the agent's own. Models leave out an argument by sending "".
    pub fn filter(&self, project: Option<String>, kind: Option<String>) -> Result<Filter> {
        let project = match (project.as_deref(), &self.machine) {
            (Some("."), Some(machine)) => Some(machine.folder.display().to_string()),
            (Some("."), None) => bail!(NO_CURRENT_PROJECT),
            _ => project,
        };
        let given = |value: Option<String>| Vec::from_iter(value.filter(|it| !it.is_empty()));
        Ok(Filter {
            projects: given(project),
            kinds: given(kind),
            ..Filter::default()
        })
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
