//! What every command is given, and what it gives back.

use std::path::Path;

use anyhow::Result;
use clap::ColorChoice;

use super::console::Console;
use super::progress::Bar;
use crate::daemon::DaemonClient;
use whydex_core::catalog::Access;
use whydex_core::engine::{Fresh, Question, Refresh, Warning};
use whydex_sources::{Layout, Setup, Viewer};

#[derive(clap::Args)]
pub struct Format {
    /// Print JSON Lines
    #[arg(long)]
    pub json: bool,
}

/// The end of a `--help`.
pub fn example(commands: &str) -> String {
    let heading = clap::builder::Styles::default().get_header().to_owned();
    format!(
        "{heading}Example:{heading:#}\n  {}",
        commands.replace('\n', "\n  ")
    )
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// Nothing was found; or, of `audit`, something was.
    Negative = 1,
    Failure = 2,
}

impl Exit {
    pub fn found(any: bool) -> Self {
        if any { Self::Done } else { Self::Negative }
    }
}

pub struct Context {
    pub client: DaemonClient,
    pub viewer: Viewer,
    pub console: Console,
    /// Whether the last answer came from roots with no notes at all, which has been said.
    pub has_no_memory: bool,
    has_told_of_withholding: bool,
}

impl Context {
    pub fn new(setup: Setup, color: ColorChoice) -> Self {
        Self {
            console: Console::new(color, setup.home.clone(), setup.clock),
            client: DaemonClient::new(setup),
            viewer: Viewer::of_command_line(),
            has_no_memory: false,
            has_told_of_withholding: false,
        }
    }

    /// Asks, and tells the user what else there is to know.
    pub fn ask<Q: Question>(&mut self, question: Q) -> Result<Q::Reply> {
        let answer = self
            .client
            .ask(&self.viewer, question, &Bar::files("Indexing").updater())?;
        self.report(&answer.warnings);
        Ok(answer.reply)
    }

    /// For a step on the way to a request whose answer will bring the same warnings.
    pub fn ask_quietly<Q: Question>(&self, question: Q) -> Result<Q::Reply> {
        let progress = Bar::files("Indexing").updater();
        Ok(self.client.ask(&self.viewer, question, &progress)?.reply)
    }

    pub fn access(&self, layout: &Layout) -> Access {
        Access::of(&self.viewer, layout)
    }

    /// Whether the viewer may be told of all these files.
    pub fn visible_paths(&self) -> Result<impl Fn(&[&Path]) -> bool + use<>> {
        let layout = match self.viewer {
            Viewer::Owner => Default::default(),
            Viewer::Agent(_) | Viewer::User(_) => self.refresh()?.catalog.layout,
        };
        let access = self.access(&layout);
        Ok(move |paths: &[&Path]| paths.iter().all(|path| access.shows(path, &layout)))
    }

    /// Brings this process's own engine up to date.
    pub fn refresh(&self) -> Result<Fresh> {
        let bar = Bar::files("Indexing");
        self.client.engine().refresh(Refresh::Scan, &bar.updater())
    }

    pub fn report(&mut self, warnings: &[Warning]) {
        self.has_no_memory = false;
        for warning in warnings {
            match warning {
                Warning::Withheld if std::mem::replace(&mut self.has_told_of_withholding, true) => {
                }
                Warning::Withheld => self.console.remark(&warning.to_string()),
                Warning::NoMemory(_) => {
                    self.has_no_memory = true;
                    self.console.remark(&warning.to_string());
                    self.console.remark(&format!(
                        "To look elsewhere, pass --root DIR, set CLAUDE_CONFIG_DIR, or add [roots] to {}.",
                        self.client.setup.config_in_use().display()
                    ));
                }
                _ => self.console.warn(warning),
            }
        }
    }

    pub fn found(&self, any: bool, otherwise: &str) -> Exit {
        if !any && !self.has_no_memory {
            self.console.remark(otherwise);
        }
        Exit::found(any)
    }
}
