//! `whydex browse`: the terminal, the loop, and the effects that keys have outside the screen.

mod app;
mod draw;
mod keys;
mod loader;
mod overlay;
mod preview;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{
    self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyEventKind,
};
use ratatui::crossterm::{cursor, execute, terminal};

use crate::catalog::Filter;
use crate::daemon::Client;
use crate::engine::Refresh;
use crate::sources::Setup;
use crate::tidy::{self, Journal, Plan};
use app::{App, Overlay};
use keys::Effect;
use loader::Loader;

const FRAME: Duration = Duration::from_millis(30);

static IS_EDITING: AtomicBool = AtomicBool::new(false);

/// Holds the terminal, and gives it back however the screen ends.
struct Screen(DefaultTerminal);

impl Drop for Screen {
    fn drop(&mut self) {
        give_back_terminal();
    }
}

fn give_back_terminal() {
    let _ = execute!(std::io::stdout(), DisableBracketedPaste, cursor::Show);
    let _ = ratatui::try_restore();
}

pub fn browse(setup: Setup, query: String, filter: Filter, has_color: bool) -> Result<()> {
    crate::platform::on_termination(|is_interrupt| {
        // Ctrl-C in the editor is meant for the editor.
        if !(is_interrupt && IS_EDITING.load(Ordering::SeqCst)) {
            give_back_terminal();
            std::process::exit(2);
        }
    })?;
    let mut app = App::new(query, filter, setup.home.clone(), has_color);
    let client = Arc::new(Client::new(setup));
    let loader = Loader::start(client.clone());
    let mut screen = Screen(ratatui::try_init().context("cannot use the terminal")?);
    execute!(std::io::stdout(), EnableBracketedPaste)?;
    loader.load(app.view());
    loop {
        screen.0.draw(|frame| draw::draw(frame, &mut app))?;
        // Nothing is drawn again until a key or an answer comes.
        loop {
            if event::poll(FRAME)? {
                break;
            }
            if let Some(loaded) = loader.newest() {
                app.show(loaded);
                break;
            }
        }
        let generation = app.generation;
        while event::poll(Duration::ZERO)? {
            let effect = match event::read()? {
                Event::Key(key) if key.kind != KeyEventKind::Release => app.press(key),
                Event::Paste(text) => app.type_text(&text),
                _ => None,
            };
            match effect {
                Some(Effect::Quit) => return Ok(()),
                Some(effect) => {
                    if let Err(error) = carry_out(effect, &mut app, &client, &mut screen) {
                        app.status = format!("{error:#}");
                    }
                }
                None => {}
            }
        }
        if app.generation != generation {
            loader.load(app.view());
        }
    }
}

fn carry_out(effect: Effect, app: &mut App, client: &Client, screen: &mut Screen) -> Result<()> {
    let journal = Journal::new(&client.setup.data_dir, client.setup.clock);
    let catalog = || {
        client
            .engine()
            .refresh(Refresh::Scan, &|_, _| {})
            .map(|fresh| fresh.catalog)
    };
    let mut confirm = |plan: Plan| {
        app.overlay = Some(Overlay::Confirm {
            diffs: plan.diffs(),
            plan,
            scroll: 0,
        })
    };
    match effect {
        Effect::Forget(notes) => confirm(tidy::forget(&catalog()?, &notes)?),
        Effect::Promote(notes) => confirm(tidy::promote(&catalog()?, &notes)?),
        Effect::Undo => confirm(tidy::undo(&journal, None)?.context("There is nothing to undo.")?),
        Effect::Apply(plan) => {
            app.reload();
            plan.apply(&journal)?;
            app.status = format!("Done: {}.", plan.summary);
        }
        Effect::Edit(path, line) => {
            app.reload();
            IS_EDITING.store(true, Ordering::SeqCst);
            give_back_terminal();
            let edited = edit(&path, line);
            terminal::enable_raw_mode()?;
            execute!(
                std::io::stdout(),
                terminal::EnterAlternateScreen,
                EnableBracketedPaste
            )?;
            IS_EDITING.store(false, Ordering::SeqCst);
            // Forgets what was on the screen, without asking the terminal anything.
            let area = screen.0.size()?.into();
            screen.0.resize(area)?;
            edited?;
        }
        Effect::Quit => {}
    }
    Ok(())
}

/// No shell sees the path.
fn edit(path: &Path, line: u32) -> Result<()> {
    let named = ["VISUAL", "EDITOR"].iter().find_map(|name| {
        std::env::var(name)
            .ok()
            .filter(|value| !value.trim().is_empty())
    });
    let words = shlex::split(named.as_deref().unwrap_or("vi")).unwrap_or_default();
    let (program, arguments) = words
        .split_first()
        .context("cannot read $EDITOR as a command")?;
    let mut command = Command::new(program);
    command.args(arguments);
    let at_line = format!("{}:{line}", path.display());
    match Path::new(program)
        .file_name()
        .and_then(|name| name.to_str())
    {
        Some("code" | "codium" | "cursor") => command.args(["--goto", &at_line]),
        Some("subl" | "zed" | "hx") => command.arg(at_line),
        _ => command.arg(format!("+{line}")).arg(path),
    };
    let status = command
        .status()
        .with_context(|| format!("cannot run {program}; set $EDITOR"))?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}
