//! `mcp` and `hook`, which programs run and people do not.

use anyhow::Result;

use super::context::{Context, Exit, example};
use crate::agent;

/// Serve read-only tools to a coding agent over stdio
#[derive(clap::Args)]
#[command(after_help = example("claude mcp add --scope user whydex -- whydex mcp"))]
pub struct McpArgs {}

/// Add relevant notes to an agent's prompt
///
/// Reads a UserPromptSubmit, PostToolUse, SessionStart, Stop or SessionEnd event on stdin. It always
/// exits 0, within 500 ms.
#[derive(clap::Args)]
#[command(after_help = example(r#"echo '{"hook_event_name":"UserPromptSubmit","prompt":"move the jobs to kafka"}' | whydex hook"#))]
pub struct Hook {
    /// The client that sends the event, if it is neither Claude Code nor Codex
    #[arg(long, value_name = "NAME")]
    pub client: Option<String>,
}

impl McpArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        agent::mcp::serve(cx.client.setup.clone()).map(|()| Exit::Done)
    }
}
