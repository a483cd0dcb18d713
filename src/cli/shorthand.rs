//! `whydex gatsby` and `whydex "why did we drop gatsby?"`, which name no command.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser};

use super::commands::Cli;
use whydex_core::why::is_a_question;
use whydex_text::is_stop_word;

/// A word of this length may be two slips away from a command, and a shorter one only one.
const LONG_WORD: usize = 8;
const MIN_ABBREVIATION: usize = 4;

/// Ends the process with clap's message if the line is wrong.
pub fn parse(arguments: Vec<OsString>) -> Cli {
    let error = match super::frequent::parse(&arguments) {
        Ok(cli) => return cli,
        Err(version) if version.kind() == ErrorKind::DisplayVersion => version.exit(),
        Err(error) => error,
    };
    let at = first_word(&arguments);
    let typed = arguments.get(at).and_then(|word| word.to_str());
    let typed = typed.unwrap_or_default();
    if ["search", "why", "ask"].contains(&typed) {
        with_tip_on_dashes(error).exit();
    }
    let names_a_command = Cli::command().find_subcommand(typed).is_some() || typed == "help";
    let may_be_a_query = [ErrorKind::InvalidSubcommand, ErrorKind::UnknownArgument];
    if typed.is_empty() || !may_be_a_query.contains(&error.kind()) {
        error.exit();
    }
    if names_a_command {
        with_tip_on_searching(error, typed).exit();
    }
    let rest = arguments[at..].iter().map(|word| word.to_string_lossy());
    let text = Vec::from_iter(rest.take_while(|word| !word.starts_with("--"))).join(" ");
    let asks = is_a_question(&text);
    let opens_a_sentence = arguments.len() > at + 2 && is_stop_word(&typed.to_lowercase());
    if !asks
        && !opens_a_sentence
        && let Some(command) = mistyped_command(typed)
    {
        suggesting(&command, typed).exit();
    }
    let parsed_as = |command: &str| {
        Cli::try_parse_from([&arguments[..1], &[command.into()], &arguments[1..]].concat())
    };
    // A flag such as --limit shows that a list is wanted, even for a question.
    let parsed = match asks {
        true => parsed_as("why").or_else(|error| parsed_as("search").or(Err(error))),
        false => parsed_as("search"),
    };
    parsed.unwrap_or_else(|error| with_tip_on_dashes(error).exit())
}

/// The place of the first argument that is no option, and no value of one that a query takes.
fn first_word(arguments: &[OsString]) -> usize {
    let cli = Cli::command();
    let queries = ["search", "why"].map(|name| cli.find_subcommand(name));
    let takes_a_value = |name: &str| {
        let commands = queries.into_iter().flatten().chain([&cli]);
        (commands.flat_map(clap::Command::get_arguments))
            .any(|option| option.get_long() == Some(name) && option.get_action().takes_values())
    };
    let mut at = 1;
    while let Some(name) = arguments
        .get(at)
        .and_then(|it| it.to_str()?.strip_prefix("--"))
    {
        at += 1 + usize::from(takes_a_value(name));
    }
    at
}

fn suggesting(command: &str, typed: &str) -> clap::Error {
    let mut error = clap::Error::new(ErrorKind::InvalidSubcommand).with_cmd(&Cli::command());
    let text = |text: &str| ContextValue::String(text.into());
    error.insert(ContextKind::InvalidSubcommand, text(typed));
    error.insert(ContextKind::SuggestedSubcommand, text(command));
    add_tip(&mut error, tip_on_searching(typed));
    error
}

/// A query such as "audit log" begins with a command.
fn with_tip_on_searching(mut error: clap::Error, typed: &str) -> clap::Error {
    if let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidArg)
        && !word.starts_with('-')
    {
        add_tip(&mut error, tip_on_searching(typed));
    }
    error
}

fn tip_on_searching(typed: &str) -> String {
    format!("to search instead, use 'whydex search {typed} …'")
}

fn add_tip(error: &mut clap::Error, tip: String) {
    let tips = ContextValue::StyledStrs(vec![tip.into()]);
    error.insert(ContextKind::Suggested, tips);
}

/// People ask about other programs' flags, and clap is silent on `--` once it knows a similar one.
fn with_tip_on_dashes(mut error: clap::Error) -> clap::Error {
    if let (ErrorKind::UnknownArgument, Some(word), Some(_)) = (
        error.kind(),
        error.get(ContextKind::InvalidArg),
        error.get(ContextKind::SuggestedArg),
    ) {
        let tip = format!("to search for '{word}', put '--' before the words");
        add_tip(&mut error, tip);
    }
    error
}

/// clap's own suggestions are too eager for this: they take "redis" for `edit`.
fn mistyped_command(typed: &str) -> Option<String> {
    let typed = typed.to_lowercase();
    let allowed = if typed.len() >= LONG_WORD { 2 } else { 1 };
    let slips = |name: &str| match name.starts_with(&typed) && typed.len() >= MIN_ABBREVIATION {
        true => 0,
        false => strsim::damerau_levenshtein(&typed, name),
    };
    let cli = Cli::command();
    let names = cli
        .get_subcommands()
        .map(clap::Command::get_name)
        .chain(["help"]);
    let nearest = names.min_by_key(|name| slips(name))?;
    (slips(nearest) <= allowed).then(|| nearest.to_owned())
}
