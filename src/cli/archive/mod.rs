//! `whydex archive` and its actions.

mod chats;
mod exchange;
mod forget;
mod repair;
mod switch;

use anyhow::Result;
use clap::builder::PossibleValuesParser;

use super::consent::Consent;
use super::context::{Context, Exit, example};
pub use forget::{erase_turns, turns_to_erase};
pub use switch::{ArchivePart, describe, remarks, tell_once_what_is_kept};
use whydex_sources::agents::AGENTS;

/// Keep conversations, so that they can be searched after their transcripts expire
#[derive(clap::Args)]
#[command(after_help = example("whydex archive enable"))]
pub struct ArchiveArgs {
    #[command(subcommand)]
    action: ArchiveAction,
    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum ArchiveAction {
    /// Archive the transcripts of the agents that it finds, and new turns from now on
    ///
    /// It asks about each agent other than Claude Code and Codex, so run it again after installing one.
    #[command(after_help = example("whydex archive enable --dry-run"))]
    Enable {
        /// Also archive the conversations from while it was disabled
        #[arg(long)]
        backfill: bool,
        /// Of those other agents, add only this one
        #[arg(long = "agent", value_name = "AGENT", hide_possible_values = true, value_parser = PossibleValuesParser::new(AGENTS.iter().map(|it| it.name())))]
        agents: Vec<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Stop archiving. What is there is kept, and is still searched
    #[command(after_help = example("whydex archive disable"))]
    Disable {
        /// Stop only this agent
        #[arg(long = "agent", value_name = "AGENT", hide_possible_values = true, value_parser = PossibleValuesParser::new(AGENTS.iter().map(|it| it.name())))]
        agents: Vec<String>,
    },
    /// Show what is archived and which transcripts gave no turn, and check for damage
    #[command(after_help = example("whydex archive status --json"))]
    Status,
    Export(exchange::ExportArgs),
    Import(exchange::ImportArgs),
    Forget(forget::ForgetArgs),
    Repair(repair::RepairArgs),
}

impl ArchiveArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        match self.action {
            ArchiveAction::Enable {
                backfill,
                agents,
                consent,
            } => switch::enable(cx, backfill, &agents, &consent, self.json),
            ArchiveAction::Disable { agents } => switch::disable(cx, &agents, self.json),
            ArchiveAction::Status => switch::status(cx, self.json),
            ArchiveAction::Export(export) => export.run(cx),
            ArchiveAction::Import(import) => import.run(cx, self.json),
            ArchiveAction::Forget(forget) => forget.run(cx, self.json),
            ArchiveAction::Repair(repair) => repair.run(cx, self.json),
        }
    }
}
