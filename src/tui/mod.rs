//! `whydex browse`: a loop that draws the `App`, and gives it keys and loaded views.

mod actions;
mod app;
mod draw;
mod keys;
mod loader;
mod overlay;
mod pages;
mod picker;
mod preview;
mod screen;
mod view;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ratatui::crossterm::event::{self, Event, KeyEventKind};

use crate::daemon::DaemonClient;
use app::App;
use pages::Pages;
use screen::FullScreen;
use whydex_core::catalog::Filter;
use whydex_sources::Setup;

const FRAME: Duration = Duration::from_millis(30);

pub fn browse(setup: Setup, query: String, filter: Filter, has_color: bool) -> Result<()> {
    let client = Arc::new(DaemonClient::new(setup));
    let mut app = App::new(client.clone(), query, filter, has_color);
    let mut pages = Pages::new(client.clone());
    let (views, loaded) = loader::start(client);
    let mut screen = FullScreen::take()?;
    let mut requested = None;
    while !app.is_quitting {
        if requested.replace(app.view.generation) != Some(app.view.generation) {
            let _ = views.send(app.view.clone());
        }
        screen.draw(|frame| draw::draw(frame, &mut app, &mut pages))?;
        // Nothing is drawn again until a key or a loaded view comes.
        while !event::poll(FRAME)? {
            if let Ok(first) = loaded.try_recv() {
                app.show(first);
                loaded.try_iter().for_each(|later| app.show(later));
                pages.clear();
                break;
            }
        }
        while !app.is_quitting && event::poll(Duration::ZERO)? {
            match event::read()? {
                Event::Key(key) if key.kind != KeyEventKind::Release => {
                    if let Err(error) = app.press(key, &mut screen) {
                        app.status = format!("{error:#}");
                    }
                }
                Event::Paste(text) => app.type_text(&text),
                _ => {}
            }
        }
    }
    Ok(())
}
