//! Asks a question that one key answers.

use std::time::Duration;

use anyhow::{Context, Result};
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use ratatui::crossterm::terminal;

use crate::cli::console::Console;

/// The first of the `choices` is what Enter gives. `None` if the user quits.
pub(super) fn choose<T: Copy>(
    console: &mut Console,
    choices: &[(char, &str, T)],
) -> Result<Option<T>> {
    console.flush()?;
    let offers = choices
        .iter()
        .map(|(key, what, _)| format!("[{key}] {what}"));
    let question = format!(
        "{}, [q] quit. Enter is {}:",
        Vec::from_iter(offers).join(", "),
        choices[0].0
    );
    terminal::enable_raw_mode().context("cannot use the terminal")?;
    let chosen = read(console, &question, choices);
    terminal::disable_raw_mode()?;
    let chosen = chosen?;
    console.remark(chosen.map_or("quit", |choice| choice.1));
    Ok(chosen.map(|choice| choice.2))
}

fn read<'a, T: Copy>(
    console: &Console,
    question: &str,
    choices: &[(char, &'a str, T)],
) -> Result<Option<(char, &'a str, T)>> {
    // A key that was pressed while the judge worked must not accept a change that nobody has seen.
    while event::poll(Duration::ZERO)? {
        event::read()?;
    }
    console.prompt(question);
    loop {
        let Event::Key(key) = event::read()? else {
            continue;
        };
        let chosen = match key.code {
            _ if key.kind != KeyEventKind::Press => None,
            KeyCode::Char('c' | 'd') if key.modifiers == KeyModifiers::CONTROL => return Ok(None),
            KeyCode::Char('q') | KeyCode::Esc => return Ok(None),
            KeyCode::Enter => choices.first(),
            KeyCode::Char(letter) if key.modifiers.is_empty() => {
                choices.iter().find(|choice| choice.0 == letter)
            }
            _ => None,
        };
        if let Some(chosen) = chosen {
            return Ok(Some(*chosen));
        }
    }
}
