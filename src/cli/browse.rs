use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};

use super::context::{Context, Exit, example};
use super::filters::Filters;
use whydex_core::engine;

/// Search, read and tidy all memory on one screen
///
/// Press ? there for the keys.
#[derive(clap::Args)]
#[command(after_help = example("whydex browse\nwhydex browse --project . deploy"))]
pub struct BrowseArgs {
    /// What to search for at first
    words: Vec<String>,
    #[command(flatten)]
    filters: Filters,
}

impl BrowseArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        cx.viewer.ensure_owner("`browse`")?;
        ensure!(
            io::stdin().is_terminal() && io::stdout().is_terminal(),
            "browse needs a terminal; `search`, `dupes` and `audit` do not"
        );
        // A first build shows its progress here, and warnings stay readable afterwards.
        cx.ask(engine::CatchUp {})?;
        if cx.has_no_memory {
            return Ok(Exit::Negative);
        }
        crate::tui::browse(
            cx.client.setup.clone(),
            self.words.join(" "),
            self.filters.into(),
            cx.console.stdout_has_color,
        )
        .map(|()| Exit::Done)
    }
}
