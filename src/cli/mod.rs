//! The command line: a file for each command, and what they share.

mod agent;
mod audit;
mod bench;
mod browse;
mod combine;
mod consent;
mod console;
mod daemon;
mod dupes;
mod filters;
mod forget;
mod index;
mod keep;
mod list;
mod manual;
mod progress;
mod projects;
mod render;
mod search;
mod semantic;
mod show;
mod status;
mod undo;
mod why;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{ColorChoice, Parser, Subcommand};

use crate::daemon::Client;
use crate::engine::Question;
use crate::platform::Clock;
use crate::sources::Setup;
use console::Console;
use progress::Bar;
pub use why::why_screen;

/// Search Claude Code's memory across every repository
#[derive(Parser)]
#[command(name = "whydex", version, max_term_width = 100, after_help = example(
    "whydex why did we drop kafka\nwhydex dupes --type feedback\nwhydex browse"
))]
struct Cli {
    /// Read this Claude Code folder, its projects/ folder or one memory folder, in place of the usual ones
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        help_heading = "Global options"
    )]
    root: Vec<PathBuf>,
    /// When to use colour
    #[arg(
        long,
        global = true,
        value_name = "WHEN",
        default_value = "auto",
        help_heading = "Global options"
    )]
    color: ColorChoice,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Search(search::Search),
    Why(why::Why),
    Dupes(dupes::Dupes),
    Audit(audit::Audit),
    Browse(browse::Browse),
    Show(show::Show),
    List(list::List),
    Projects(projects::Projects),
    Keep(keep::Keep),
    Forget(forget::Forget),
    Merge(combine::Merge),
    Promote(combine::Promote),
    Undo(undo::Undo),
    Status(status::Status),
    Index(index::Index),
    Bench(bench::Bench),
    Daemon(daemon::Daemon),
    Semantic(semantic::Semantic),
    Mcp(agent::Mcp),
    Hook(agent::Hook),
    Completions(manual::Completions),
    Man(manual::Man),
}

#[derive(clap::Args)]
struct Format {
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

/// The end of a `--help`.
fn example(commands: &str) -> String {
    let heading = clap::builder::Styles::default().get_header().to_owned();
    format!(
        "{heading}Example:{heading:#}\n  {}",
        commands.replace('\n', "\n  ")
    )
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    /// Nothing was found; or, of `audit`, something was.
    Negative = 1,
    Failure = 2,
}

impl Exit {
    fn found(any: bool) -> Self {
        if any { Self::Done } else { Self::Negative }
    }
}

struct Context {
    client: Client,
    console: Console,
    /// Whether the last answer came from roots with no notes at all, which has been said.
    has_no_memory: bool,
}

impl Context {
    /// Asks, and tells the user what else there is to know.
    fn ask<Q: Question>(&mut self, question: Q) -> Result<Q::Reply> {
        let answer = self
            .client
            .ask(question, &Bar::files("Indexing").updater())?;
        self.report(&answer.warnings, answer.nothing_in.as_deref());
        for name in &answer.unknown_projects {
            self.console.warn(&format!(
                "no project matches {name}; `whydex projects` lists them"
            ));
        }
        Ok(answer.reply)
    }

    fn report(&mut self, warnings: &[String], nothing_in: Option<&[PathBuf]>) {
        warnings
            .iter()
            .for_each(|warning| self.console.warn(warning));
        self.has_no_memory = nothing_in.is_some();
        if let Some(roots) = nothing_in {
            let describe = |root: &PathBuf| {
                format!(
                    "{}{}",
                    root.display(),
                    if root.exists() {
                        ""
                    } else {
                        " (it does not exist)"
                    }
                )
            };
            self.console.remark(&format!(
                "No memory was found in {}.",
                roots.iter().map(describe).collect::<Vec<_>>().join(" or ")
            ));
            let config = self.client.setup.config_file.display();
            self.console.remark(&format!(
                "To look elsewhere, pass --root DIR, set CLAUDE_CONFIG_DIR, or add [roots] to {config}."
            ));
        }
    }

    fn found(&self, any: bool, otherwise: &str) -> Exit {
        if !any && !self.has_no_memory {
            self.console.remark(otherwise);
        }
        Exit::found(any)
    }
}

pub fn main() -> ExitCode {
    crate::platform::survive_file_size_limit();
    let arguments: Vec<_> = std::env::args_os().collect();
    if agent::is_hook(&arguments) {
        agent::hook(&arguments);
        return ExitCode::SUCCESS;
    }
    let cli = Cli::parse_from(arguments);
    let exit = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let color = cli.color;
        run(cli).unwrap_or_else(|error| {
            Console::new(color, PathBuf::new(), Clock::SYSTEM).error(&format!("{error:#}"));
            Exit::Failure
        })
    }));
    ExitCode::from(exit.unwrap_or(Exit::Failure) as u8)
}

fn run(cli: Cli) -> Result<Exit> {
    if !matches!(&cli.command, Command::Daemon(command) if command.is_the_daemon()) {
        crate::daemon::log_to_stderr_if_asked()?;
    }
    let setup = Setup::from_environment(&cli.root)?;
    let mut context = Context {
        console: Console::new(cli.color, setup.home.clone(), setup.clock),
        client: Client::new(setup),
        has_no_memory: false,
    };
    let cx = &mut context;
    if matches!(
        cli.command,
        Command::Search(_) | Command::Why(_) | Command::Index(_)
    ) {
        semantic::offer_reader_once(cx);
    }
    let exit = match cli.command {
        Command::Search(command) => command.run(cx),
        Command::Why(command) => command.run(cx),
        Command::Dupes(command) => command.run(cx),
        Command::Audit(command) => command.run(cx),
        Command::Keep(command) => command.run(cx),
        Command::Forget(command) => command.run(cx),
        Command::Merge(command) => command.run(cx),
        Command::Promote(command) => command.run(cx),
        Command::Undo(command) => command.run(cx),
        Command::Bench(command) => command.run(cx),
        Command::Mcp(command) => command.run(cx),
        Command::Hook(_) => unreachable!("`main` runs the hook before it parses anything else"),
        Command::Browse(command) => command.run(cx),
        Command::Show(command) => command.run(cx),
        Command::List(command) => command.run(cx),
        Command::Projects(command) => command.run(cx),
        Command::Status(command) => command.run(cx),
        Command::Index(command) => command.run(cx),
        Command::Daemon(command) => command.run(cx),
        Command::Semantic(command) => command.run(cx),
        Command::Completions(command) => command.run(cx),
        Command::Man(command) => command.run(cx),
    };
    context.console.flush()?;
    // The process is about to end, and taking an index apart piece by piece would only delay that.
    std::mem::forget(context);
    exit
}
