//! Reads a token from stdin, where no other process and no shell's history sees it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};

use anyhow::{Context, Result, bail, ensure};
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use ratatui::crossterm::terminal;

use crate::cli::consent::is_yes;
use crate::cli::console::Console;
use whydex_sources::platform::TERMINAL;

const MAX_INPUT_BYTES: u64 = 16 << 10;

pub(super) fn read_token(console: &Console) -> Result<String> {
    let typed = if io::stdin().is_terminal() {
        terminal::enable_raw_mode().context("cannot use the terminal")?;
        console.prompt("Token (not shown):");
        let typed = read_unseen();
        terminal::disable_raw_mode()?;
        console.remark("");
        typed?
    } else {
        let mut bytes = Vec::new();
        io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes)?;
        whydex_text::decode(&bytes).into_owned()
    };
    let token = typed.trim();
    ensure!(
        !token.is_empty() && token.bytes().all(|it| it.is_ascii_graphic()),
        "give the token on stdin, and nothing else; `whydex serve token add USER` makes one"
    );
    Ok(token.to_owned())
}

fn read_unseen() -> Result<String> {
    let mut typed = String::new();
    loop {
        let Event::Key(key) = event::read()? else {
            continue;
        };
        let has_control = key.modifiers == KeyModifiers::CONTROL;
        match key.code {
            _ if key.kind != KeyEventKind::Press => {}
            KeyCode::Enter => return Ok(typed),
            KeyCode::Char('j') if has_control => return Ok(typed),
            KeyCode::Char('c' | 'd') if has_control => bail!("nothing was changed"),
            KeyCode::Char(letter) => typed.push(letter),
            KeyCode::Backspace => drop(typed.pop()),
            _ => {}
        }
    }
}

/// For when the token has taken stdin.
pub(super) fn agrees_at_the_terminal(console: &Console, question: &str) -> Result<bool> {
    let no_terminal = "there is no terminal to ask in; pass --yes to go ahead";
    let terminal = File::open(TERMINAL).context(no_terminal)?;
    console.prompt(&format!("{question} [y/N]"));
    let mut answer = String::new();
    BufReader::new(terminal).read_line(&mut answer)?;
    Ok(is_yes(&answer))
}
