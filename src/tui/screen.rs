//! Holds the terminal, and gives it back however the browser ends.

use std::io::stdout;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use ratatui::crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::{cursor, execute, terminal};
use ratatui::{DefaultTerminal, Frame};

static IS_SUSPENDED: AtomicBool = AtomicBool::new(false);

pub(super) struct FullScreen(DefaultTerminal);

impl FullScreen {
    pub fn take() -> Result<Self> {
        whydex_sources::platform::on_termination(|is_interrupt| {
            // Ctrl-C in the editor is meant for the editor.
            if !(is_interrupt && IS_SUSPENDED.load(Ordering::SeqCst)) {
                give_back_terminal();
                std::process::exit(2);
            }
        })?;
        let screen = Self(ratatui::try_init().context("cannot use the terminal")?);
        mark_pastes();
        Ok(screen)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame<'_>)) -> Result<()> {
        self.0.draw(draw)?;
        Ok(())
    }

    /// Lends the terminal to another program.
    pub fn suspended<T>(&mut self, run: impl FnOnce() -> Result<T>) -> Result<T> {
        IS_SUSPENDED.store(true, Ordering::SeqCst);
        give_back_terminal();
        let result = run();
        terminal::enable_raw_mode()?;
        execute!(stdout(), terminal::EnterAlternateScreen)?;
        mark_pastes();
        IS_SUSPENDED.store(false, Ordering::SeqCst);
        // Resizing forgets what was on the screen, without asking the terminal anything.
        let area = self.0.size()?.into();
        self.0.resize(area)?;
        result
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        give_back_terminal();
    }
}

/// An old Windows console cannot, and there a paste arrives as keys.
fn mark_pastes() {
    let _ = execute!(stdout(), EnableBracketedPaste);
}

fn give_back_terminal() {
    let _ = execute!(stdout(), cursor::Show, DisableBracketedPaste);
    let _ = ratatui::try_restore();
}
