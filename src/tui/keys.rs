//! What each key does.

use anyhow::Result;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::app::App;
use super::overlay::Overlay;
use super::picker::{Facet, Picker};
use super::screen::FullScreen;
use super::view::{BrowserRow, Tab};
use whydex_core::catalog::Suggestion;

const PAGE: isize = 8;

pub(super) const HELP: [(&str, &str); 17] = [
    ("any text", "search, on the Notes tab"),
    ("↑ ↓ Home End", "choose a row"),
    ("← →", "choose a note within a group of duplicates"),
    (
        "← → on a turn",
        "the previous and the next turn of its session",
    ),
    ("PgUp PgDn", "scroll the preview"),
    ("Tab Shift-Tab", "Notes, Duplicates, Audit"),
    ("Enter", "open it in $EDITOR, at the line"),
    ("k", "keep the group or finding, and hide it"),
    ("m", "merge the group into the chosen note"),
    ("x", "fix the finding"),
    ("Ctrl-F", "forget the note"),
    ("Ctrl-P", "promote the note, or the group, to a user rule"),
    ("Ctrl-U", "undo the last change"),
    ("Ctrl-R Ctrl-T", "filter by repository, or by type"),
    ("?", "these keys"),
    ("Esc Ctrl-C", "clear search and filters, then quit; quit"),
    ("f p u r t q", "need no Ctrl on Duplicates and Audit"),
];

/// The key that carries out a suggestion, with its verb.
pub(super) fn key_for(suggestion: &Suggestion) -> &'static str {
    match suggestion {
        Suggestion::Forget { .. } => "f forget",
        Suggestion::Merge { .. } => "m merge",
        Suggestion::Promote { .. } => "p promote",
        Suggestion::Fix { .. } => "x fix",
        Suggestion::Keep { .. } => "k keep",
    }
}

impl App {
    pub fn press(&mut self, mut key: KeyEvent, screen: &mut FullScreen) -> Result<()> {
        // Windows reports AltGr as both of these, and many keyboards need it for `@` or `\`.
        let alt_gr = KeyModifiers::CONTROL | KeyModifiers::ALT;
        let is_symbol = matches!(key.code, KeyCode::Char(c) if !c.is_ascii_alphabetic());
        if is_symbol && key.modifiers.contains(alt_gr) {
            key.modifiers.remove(alt_gr);
        }
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        let had_status = !std::mem::take(&mut self.status).is_empty();
        let is_searching = self.view.tab == Tab::Notes;
        match key.code {
            KeyCode::Char('c') if has_control => self.is_quitting = true,
            KeyCode::Esc if had_status => {}
            code if self.overlay.is_some() => self.press_in_overlay(code, screen)?,
            KeyCode::Char('?') | KeyCode::F(1) => self.overlay = Some(Overlay::Help),
            KeyCode::Char(_) if key.modifiers.contains(KeyModifiers::ALT) => {}
            KeyCode::Char(letter) if has_control || !is_searching => {
                self.command(letter, screen)?
            }
            KeyCode::Char(letter) => self.type_text(&letter.to_string()),
            KeyCode::Enter => self.act_on_row('e', screen)?,
            KeyCode::Delete => self.act_on_row('f', screen)?,
            KeyCode::Backspace if is_searching => {
                self.view.query.pop();
                self.change_view();
            }
            KeyCode::Esc if is_searching && !self.view.query.is_empty() => {
                self.view.query.clear();
                self.change_view();
            }
            KeyCode::Esc if !self.filters().is_empty() => {
                self.view.filter.projects.clear();
                self.view.filter.kinds.clear();
                self.change_view();
            }
            KeyCode::Esc => self.is_quitting = true,
            KeyCode::Tab => self.open(self.view.tab.next()),
            KeyCode::BackTab => self.open(self.view.tab.previous()),
            KeyCode::Up => self.select(self.selected.saturating_sub(1)),
            KeyCode::Down => self.select(self.selected + 1),
            KeyCode::Home => self.select(0),
            KeyCode::End => self.select(usize::MAX),
            KeyCode::PageUp => self.scroll -= PAGE,
            KeyCode::PageDown => self.scroll += PAGE,
            KeyCode::Left if is_searching => self.step(|turn| turn.exchange?.previous)?,
            KeyCode::Right if is_searching => self.step(|turn| turn.exchange?.next)?,
            KeyCode::Left => self.member = self.member.saturating_sub(1),
            KeyCode::Right => {
                if let Some(BrowserRow::Group(group)) = self.row() {
                    self.member = (self.member + 1).min(group.notes.len() - 1);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Typed or pasted. Pasted text is never taken for commands.
    pub fn type_text(&mut self, text: &str) {
        if self.view.tab == Tab::Notes && self.overlay.is_none() {
            self.view.query += &text.replace(char::is_control, " ");
            self.change_view();
        }
    }

    fn open(&mut self, tab: Tab) {
        self.view.tab = tab;
        self.rows.clear();
        self.change_view();
    }

    fn command(&mut self, letter: char, screen: &mut FullScreen) -> Result<()> {
        match letter {
            'q' => self.is_quitting = true,
            'u' => self.undo()?,
            'r' => self.overlay = Some(Overlay::Pick(Picker::new(Facet::Project))),
            't' => self.overlay = Some(Overlay::Pick(Picker::new(Facet::Type))),
            'w' if self.view.tab == Tab::Notes => {
                let query = &mut self.view.query;
                query.truncate(query.trim_end().rfind(' ').map_or(0, |at| at + 1));
                self.change_view();
            }
            _ => self.act_on_row(letter, screen)?,
        }
        Ok(())
    }

    /// The overlay closes unless this puts it back.
    fn press_in_overlay(&mut self, key: KeyCode, screen: &mut FullScreen) -> Result<()> {
        let Some(overlay) = self.overlay.take() else {
            return Ok(());
        };
        match (overlay, key) {
            (Overlay::Help, _) | (_, KeyCode::Esc) => {}
            (Overlay::Confirm(_), KeyCode::Char('n' | 'N' | 'q')) => {}
            (Overlay::Confirm(asked), KeyCode::Char('y' | 'Y')) => self.apply(&asked.plan)?,
            (Overlay::Confirm(mut asked), key) => {
                if let (KeyCode::Char('e'), Some(combination)) = (key, &asked.editable) {
                    return self.revise(combination, screen);
                }
                asked.scroll = asked.scroll.saturating_add_signed(match key {
                    KeyCode::Up => -1,
                    KeyCode::Down => 1,
                    KeyCode::PageUp => -PAGE,
                    KeyCode::PageDown => PAGE,
                    _ => 0,
                });
                self.overlay = Some(Overlay::Confirm(asked));
            }
            (Overlay::Pick(picker), KeyCode::Enter) => {
                if picker.choose(&self.projects, &mut self.view.filter) {
                    self.change_view();
                }
            }
            (Overlay::Pick(mut picker), key) => {
                picker.press(key);
                self.overlay = Some(Overlay::Pick(picker));
            }
        }
        Ok(())
    }
}
