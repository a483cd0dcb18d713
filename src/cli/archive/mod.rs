//! `whydex archive` and its actions.

mod exchange;
mod forget;
mod repair;
mod switch;

use anyhow::Result;

use super::consent::Consent;
use super::context::{Context, Exit, example};
pub use switch::{ArchivePart, describe, tell_once_what_is_kept};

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
    /// Archive the transcripts of Claude Code and Codex, and new turns from now on
    #[command(after_help = example("whydex archive enable --dry-run"))]
    Enable {
        /// Also archive the conversations from while it was disabled
        #[arg(long)]
        backfill: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Stop archiving. What is there is kept, and is still searched
    #[command(after_help = example("whydex archive disable"))]
    Disable,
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
            ArchiveAction::Enable { backfill, consent } => {
                switch::enable(cx, backfill, &consent, self.json)
            }
            ArchiveAction::Disable => switch::disable(cx, self.json),
            ArchiveAction::Status => switch::status(cx, self.json),
            ArchiveAction::Export(export) => export.run(cx),
            ArchiveAction::Import(import) => import.run(cx, self.json),
            ArchiveAction::Forget(forget) => forget.run(cx, self.json),
            ArchiveAction::Repair(repair) => repair.run(cx, self.json),
        }
    }
}
