//! Reads the most frequent command lines without defining every command, which takes longer with
//! each one that is added. Whatever this cannot read, help and errors included, goes to [`Cli`].

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{ColorChoice, Parser};

use super::commands::{Cli, Command};
use super::{agent, search, why};

#[derive(Parser)]
#[command(name = "whydex", version, defer = true)]
enum Frequent {
    Search(search::SearchArgs),
    Why(why::WhyArgs),
    Hook(agent::Hook),
}

pub fn parse(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    let command = match Frequent::try_parse_from(arguments) {
        Ok(Frequent::Search(command)) => Command::Search(command),
        Ok(Frequent::Why(command)) => Command::Why(command),
        Ok(Frequent::Hook(command)) => Command::Hook(command),
        Err(version) if version.kind() == ErrorKind::DisplayVersion => return Err(version),
        Err(_) => return Cli::try_parse_from(arguments),
    };
    Ok(Cli {
        root: Vec::new(),
        color: ColorChoice::Auto,
        command,
    })
}
