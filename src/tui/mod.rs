//! `whydex browse`: a loop that draws the `App`, gives it keys, and carries out their effects.

mod app;
mod draw;
mod effects;
mod keys;
mod loader;
mod overlay;
mod pages;
mod preview;
mod screen;
mod view;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ratatui::crossterm::event::{self, Event, KeyEventKind};

use crate::daemon::Client;
use app::App;
use keys::Effect;
use loader::Loader;
use pages::Pages;
use screen::Screen;
use whydex_core::catalog::Filter;
use whydex_sources::Setup;

const FRAME: Duration = Duration::from_millis(30);

pub fn browse(setup: Setup, query: String, filter: Filter, has_color: bool) -> Result<()> {
    let mut app = App::new(query, filter, setup.home.clone(), has_color);
    let client = Arc::new(Client::new(setup));
    let loader = Loader::start(client.clone());
    let mut pages = Pages::new(client.clone());
    let mut screen = Screen::take()?;
    loader.load(app.view());
    loop {
        let now = client.setup.clock.now();
        screen.draw(|frame| draw::draw(frame, &mut app, &mut pages, now))?;
        // Nothing is drawn again until a key or an answer comes.
        while !event::poll(FRAME)? {
            if let Some(answer) = loader.newest() {
                app.show(answer);
                pages.clear();
                break;
            }
        }
        let generation = app.generation;
        while event::poll(Duration::ZERO)? {
            let effect = match event::read()? {
                Event::Key(key) if key.kind != KeyEventKind::Release => app.press(key),
                Event::Paste(text) => {
                    app.type_text(&text);
                    None
                }
                _ => None,
            };
            match effect {
                Some(Effect::Quit) => return Ok(()),
                Some(effect) => {
                    if let Err(error) = effects::carry_out(effect, &mut app, &client, &mut screen) {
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
