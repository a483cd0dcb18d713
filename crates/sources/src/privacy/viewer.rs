//! Who is asking. Each front end says so for every request, and there is no default.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::agents::AGENTS;

/// Agents whose conversations are not archived set one of these in their shell.
const OTHER_AGENTS_VARIABLES: [&str; 2] = ["AI_AGENT", "CURSOR_AGENT"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Viewer {
    /// The person whose notes they are, who sees private projects too.
    Owner,
    /// An agent that works in this folder now. It is given no other project's private text.
    Agent(PathBuf),
    /// A user of a server, who is answered from extracts alone.
    User(String),
}

impl Viewer {
    pub fn of_command_line() -> Self {
        let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let variables = AGENTS.iter().flat_map(|agent| agent.shell_variables());
        if variables.chain(&OTHER_AGENTS_VARIABLES).any(is_set) {
            Self::agent_here()
        } else {
            Self::Owner
        }
    }

    /// A working folder that is gone is in no project.
    pub fn agent_here() -> Self {
        Self::Agent(std::env::current_dir().unwrap_or_default())
    }

    pub fn is_agent(&self) -> bool {
        *self != Self::Owner
    }

    /// For `what` would give out more than an agent may be given.
    pub fn ensure_owner(&self, what: &str) -> Result<()> {
        ensure!(
            !self.is_agent(),
            "{what} is refused in an agent's shell; the user can run it in their own terminal"
        );
        Ok(())
    }
}
