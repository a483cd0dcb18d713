//! What each key does.

use std::path::PathBuf;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::app::{App, Entry, Facet, Overlay, Tab};
use crate::dupes::Relation;
use crate::tidy::Plan;

const PAGE: isize = 8;

pub(super) const HELP: [(&str, &str); 13] = [
    ("any text", "search, on the Notes tab"),
    ("↑ ↓ Home End", "choose a row"),
    ("← →", "choose a note within a group of duplicates"),
    ("PgUp PgDn", "scroll the preview"),
    ("Tab Shift-Tab", "Notes, Duplicates, Audit"),
    ("Enter", "open it in $EDITOR, at the line"),
    ("Ctrl-F", "forget the note"),
    ("Ctrl-P", "promote the note, or the group, to a user rule"),
    ("Ctrl-U", "undo the last change"),
    ("Ctrl-R Ctrl-T", "filter by repository, or by type"),
    ("?", "these keys"),
    ("Esc Ctrl-C", "clear search and filters, then quit; quit"),
    ("f p u r t q", "need no Ctrl on Duplicates and Audit"),
];

/// What a key asks of the world outside the screen. Notes are named by path.
pub(super) enum Effect {
    Quit,
    Edit(PathBuf, u32),
    Forget(Vec<String>),
    Promote(Vec<String>),
    Undo,
    Apply(Plan),
}

impl App {
    pub fn press(&mut self, key: KeyEvent) -> Option<Effect> {
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        if has_control && key.code == KeyCode::Char('c') {
            return Some(Effect::Quit);
        }
        if !std::mem::take(&mut self.status).is_empty() && key.code == KeyCode::Esc {
            return None;
        }
        if let Some(overlay) = self.overlay.take() {
            return self.press_in(overlay, key.code);
        }
        match key.code {
            KeyCode::Char('?') | KeyCode::F(1) => self.overlay = Some(Overlay::Help),
            KeyCode::Char(_) if key.modifiers.contains(KeyModifiers::ALT) => {}
            KeyCode::Char(letter) if has_control || self.tab != Tab::Notes => {
                return self.command(letter);
            }
            KeyCode::Char(letter) => return self.type_text(&letter.to_string()),
            KeyCode::Enter => return self.command('e'),
            KeyCode::Delete => return self.command('f'),
            KeyCode::Backspace if self.tab == Tab::Notes => {
                self.edit_query(|query| _ = query.pop())
            }
            KeyCode::Esc if self.tab == Tab::Notes && !self.query.is_empty() => {
                self.edit_query(String::clear)
            }
            KeyCode::Esc if !self.filters().is_empty() => {
                (self.filter.projects, self.filter.kinds) = Default::default();
                self.change_view();
            }
            KeyCode::Esc => return Some(Effect::Quit),
            KeyCode::Tab => self.turn_tab(1),
            KeyCode::BackTab => self.turn_tab(Tab::ALL.len() - 1),
            KeyCode::Up => self.select(self.selected.saturating_sub(1)),
            KeyCode::Down => self.select(self.selected + 1),
            KeyCode::Home => self.select(0),
            KeyCode::End => self.select(usize::MAX),
            KeyCode::PageUp => self.scroll -= PAGE,
            KeyCode::PageDown => self.scroll += PAGE,
            KeyCode::Left => self.member = self.member.saturating_sub(1),
            KeyCode::Right => {
                if let Some(Entry::Group(group)) = self.entries.get(self.selected) {
                    self.member = (self.member + 1).min(group.notes.len() - 1);
                }
            }
            _ => {}
        }
        None
    }

    /// Typed or pasted. Pasted text is never taken for commands.
    pub fn type_text(&mut self, text: &str) -> Option<Effect> {
        if self.tab == Tab::Notes && self.overlay.is_none() {
            self.edit_query(|query| query.push_str(&text.replace(char::is_control, " ")));
        }
        None
    }

    fn edit_query(&mut self, edit: impl FnOnce(&mut String)) {
        edit(&mut self.query);
        self.change_view();
    }

    fn turn_tab(&mut self, by: usize) {
        self.tab = Tab::ALL[(self.tab as usize + by) % Tab::ALL.len()].0;
        self.entries.clear();
        self.change_view();
    }

    fn command(&mut self, letter: char) -> Option<Effect> {
        let entry = self.entries.get(self.selected);
        let location = entry.map(|entry| entry.location(self.member));
        let mut notes = Vec::from_iter(location.map(|(path, _)| path.display().to_string()));
        match letter {
            'q' => return Some(Effect::Quit),
            'u' => return Some(Effect::Undo),
            'e' => return location.map(|(path, line)| Effect::Edit(path.to_owned(), line)),
            'f' => return entry.map(|_| Effect::Forget(notes)),
            'p' => {
                if let Some(Entry::Group(group)) = entry
                    && group.relation != Relation::Conflict
                {
                    let others = group
                        .notes
                        .iter()
                        .filter(|member| member.note.source.is_topic());
                    notes.extend(others.map(|member| member.note.path.display().to_string()));
                }
                return entry.map(|_| Effect::Promote(notes));
            }
            'r' => {
                self.overlay = Some(Overlay::Pick {
                    facet: Facet::Project,
                    typed: String::new(),
                    selected: 0,
                })
            }
            't' => {
                self.overlay = Some(Overlay::Pick {
                    facet: Facet::Type,
                    typed: String::new(),
                    selected: 0,
                })
            }
            'j' => self.select(self.selected + 1),
            'k' => self.select(self.selected.saturating_sub(1)),
            'w' => self.edit_query(|query| {
                query.truncate(query.trim_end().rfind(' ').map_or(0, |at| at + 1))
            }),
            _ => {}
        }
        None
    }

    /// The overlay closes unless this puts it back.
    fn press_in(&mut self, mut overlay: Overlay, key: KeyCode) -> Option<Effect> {
        match (&mut overlay, key) {
            (Overlay::Help, _)
            | (_, KeyCode::Esc)
            | (Overlay::Confirm { .. }, KeyCode::Char('n' | 'N' | 'q')) => {
                return None;
            }
            (Overlay::Confirm { plan, .. }, KeyCode::Char('y' | 'Y')) => {
                return Some(Effect::Apply(plan.clone()));
            }
            (
                Overlay::Confirm { scroll: row, .. } | Overlay::Pick { selected: row, .. },
                KeyCode::Up,
            ) => *row = row.saturating_sub(1),
            (
                Overlay::Confirm { scroll: row, .. } | Overlay::Pick { selected: row, .. },
                KeyCode::Down,
            ) => *row += 1,
            (Overlay::Confirm { scroll, .. }, KeyCode::PageUp) => {
                *scroll = scroll.saturating_add_signed(-PAGE)
            }
            (Overlay::Confirm { scroll, .. }, KeyCode::PageDown) => {
                *scroll = scroll.saturating_add_signed(PAGE)
            }
            (
                Overlay::Pick {
                    typed, selected, ..
                },
                KeyCode::Char(letter),
            ) => (*typed, *selected) = (format!("{typed}{letter}"), 0),
            (Overlay::Pick { typed, .. }, KeyCode::Backspace) => _ = typed.pop(),
            (
                Overlay::Pick {
                    facet,
                    typed,
                    selected,
                },
                KeyCode::Enter,
            ) => {
                let (_, value) = self
                    .choices(*facet, typed)
                    .into_iter()
                    .take(*selected + 1)
                    .next_back()?;
                *if *facet == Facet::Project {
                    &mut self.filter.projects
                } else {
                    &mut self.filter.kinds
                } = Vec::from_iter(value);
                self.change_view();
                return None;
            }
            _ => {}
        }
        self.overlay = Some(overlay);
        None
    }
}
