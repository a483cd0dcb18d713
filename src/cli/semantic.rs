use std::path::PathBuf;

use anyhow::Result;

use super::progress::Bar;
use super::{Context, Exit, example};
use crate::engine::{self, Refresh};
use crate::models::Status;
use crate::text::counted;

/// Turn search by meaning on or off
#[derive(clap::Args)]
#[command(after_help = example("whydex semantic enable"))]
pub struct Semantic {
    #[command(subcommand)]
    action: Action,
    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Download a 23 MB model, embed the notes, and rank by meaning as well as by words
    ///
    /// This is the only command that uses the network. HF_ENDPOINT names a mirror of Hugging Face.
    #[command(after_help = example("whydex semantic enable\nwhydex semantic enable --model-dir ~/Downloads/all-MiniLM-L6-v2"))]
    Enable {
        /// Take the model's files from this folder, and download nothing
        #[arg(long, value_name = "DIR")]
        model_dir: Option<PathBuf>,
    },
    /// Rank by words alone. The model and the vectors are kept
    #[command(after_help = example("whydex semantic disable"))]
    Disable,
    /// Show whether it is on, and how many notes are embedded
    #[command(after_help = example("whydex semantic status --json"))]
    Status,
}

impl Semantic {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let engine = cx.client.engine();
        match self.action {
            Action::Enable { model_dir } => {
                engine
                    .semantic
                    .fetch_model(model_dir.as_deref(), &Bar::bytes("Downloading").updater())?;
                engine.semantic.warm_up()?;
                // On from here, so that `index` and the daemon carry on if this is interrupted.
                engine.semantic.set_enabled(true)?;
                let fresh = engine.refresh(Refresh::Scan, &Bar::files("Indexing").updater())?;
                super::index::embed_backlog(cx, &fresh.catalog)?;
            }
            Action::Disable => engine.semantic.set_enabled(false)?,
            Action::Status => {}
        }
        let status = cx.ask(engine::Status {})?.semantic;
        if self.json {
            cx.console.json_lines([status])?;
        } else {
            cx.console.line(
                cx.console
                    .plain(format!("Search by meaning is {}", describe(&status))),
            );
        }
        Ok(Exit::Done)
    }
}

pub fn describe(status: &Status) -> String {
    match &status.problem {
        _ if !status.enabled => "off; `whydex semantic enable` turns it on".into(),
        Some(problem) => format!("on, but {problem}"),
        None => format!(
            "on, with {}: {} embedded, {} waiting",
            status.model,
            counted(status.embedded, "note"),
            status.pending
        ),
    }
}
