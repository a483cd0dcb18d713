//! The list of commands, and the way to each.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ColorChoice, CommandFactory, Parser, Subcommand};

use super::context::{Context, Exit, example};
use super::{
    agent, archive, audit, bench, browse, combine, daemon, decisions, doctor, dupes, edit, forget,
    index, judge, keep, list, log, manual, projects, search, semantic, setup, show, status, tidy,
    undo, why,
};
use whydex_sources::Setup;

/// Search Claude Code's memory across every repository
#[derive(Parser)]
#[command(name = "whydex", version, max_term_width = 100, after_help = example(
    "whydex why did we drop kafka\nwhydex skip locked   # with no command, words are searched for\nwhydex dupes --type feedback\nwhydex browse"
))]
pub struct Cli {
    /// Read this Claude Code folder, its projects/ folder or one memory folder, in place of the
    /// usual ones
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        help_heading = "Global options"
    )]
    pub root: Vec<PathBuf>,
    /// When to use colour
    #[arg(
        long,
        global = true,
        value_name = "WHEN",
        default_value = "auto",
        help_heading = "Global options"
    )]
    pub color: ColorChoice,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    Search(search::SearchArgs),
    #[command(visible_alias = "ask")]
    Why(why::WhyArgs),
    Decisions(decisions::DecisionsArgs),
    Dupes(dupes::DupesArgs),
    Audit(audit::AuditArgs),
    Browse(browse::BrowseArgs),
    Show(show::ShowArgs),
    Edit(edit::EditArgs),
    List(list::ListArgs),
    Log(log::LogArgs),
    Projects(projects::ProjectsArgs),
    Tidy(tidy::TidyArgs),
    Keep(keep::KeepArgs),
    Forget(forget::ForgetArgs),
    Merge(combine::MergeArgs),
    Promote(combine::PromoteArgs),
    Undo(undo::UndoArgs),
    Archive(archive::ArchiveArgs),
    Setup(setup::SetupArgs),
    Doctor(doctor::DoctorArgs),
    Status(status::StatusArgs),
    Index(index::IndexArgs),
    Bench(bench::BenchArgs),
    Daemon(daemon::DaemonArgs),
    Semantic(semantic::SemanticArgs),
    Judge(judge::JudgeArgs),
    Mcp(agent::McpArgs),
    Hook(agent::Hook),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

pub fn run(cli: Cli) -> Result<Exit> {
    if !matches!(&cli.command, Command::Daemon(command) if command.is_the_daemon()) {
        crate::daemon::log_to_stderr_if_asked()?;
    }
    let setup = Setup::from_environment(&cli.root)?;
    let mut context = Context::new(setup, cli.color);
    let cx = &mut context;
    let is_for_a_program = matches!(
        cli.command,
        Command::Mcp(_) | Command::Daemon(_) | Command::Completions(_) | Command::Man(_)
    );
    let exit = match cli.command {
        Command::Search(command) => command.run(cx),
        Command::Why(command) => command.run(cx),
        Command::Decisions(command) => command.run(cx),
        Command::Dupes(command) => command.run(cx),
        Command::Audit(command) => command.run(cx),
        Command::Tidy(command) => command.run(cx),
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
        Command::Edit(command) => command.run(cx),
        Command::List(command) => command.run(cx),
        Command::Log(command) => command.run(cx),
        Command::Projects(command) => command.run(cx),
        Command::Setup(command) => command.run(cx),
        Command::Doctor(command) => command.run(cx),
        Command::Status(command) => command.run(cx),
        Command::Archive(command) => command.run(cx),
        Command::Index(command) => command.run(cx),
        Command::Daemon(command) => command.run(cx),
        Command::Semantic(command) => command.run(cx),
        Command::Judge(command) => command.run(cx),
        Command::Completions(command) => command.run(Cli::command(), cx),
        Command::Man(command) => command.run(&Cli::command(), cx),
    };
    context.console.flush()?;
    if !is_for_a_program {
        super::archive::tell_once_what_is_kept(&context);
    }
    // The process is about to end, and taking an index apart piece by piece would only delay that.
    std::mem::forget(context);
    exit
}
