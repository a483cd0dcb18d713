//! What each key does.

use std::path::PathBuf;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::app::{App, Combination, Facet, Overlay, Verb};
use super::view::{Entry, Tab};
use whydex_core::audit::Finding;
use whydex_core::catalog::Suggestion;
use whydex_core::dupes::{Group, Relation};
use whydex_core::tidy::Plan;

const PAGE: isize = 8;

pub(super) const HELP: [(&str, &str); 16] = [
    ("any text", "search, on the Notes tab"),
    ("↑ ↓ Home End", "choose a row"),
    ("← →", "choose a note within a group of duplicates"),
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

/// What a key asks of the world outside the screen. Notes are named by path.
pub(super) enum Effect {
    Quit,
    Edit(PathBuf, u32),
    Forget(String),
    Combine(Combination),
    /// The same, with its text edited first.
    Revise(Combination),
    Fix(Box<Finding>),
    /// Of the selected row.
    Keep,
    Undo,
    Apply(Plan),
}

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
    pub fn press(&mut self, mut key: KeyEvent) -> Option<Effect> {
        // Windows reports AltGr as both of these, and many keyboards need it for `@` or `\`.
        let alt_gr = KeyModifiers::CONTROL | KeyModifiers::ALT;
        let is_symbol = matches!(key.code, KeyCode::Char(c) if !c.is_ascii_alphabetic());
        if is_symbol && key.modifiers.contains(alt_gr) {
            key.modifiers.remove(alt_gr);
        }
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        if has_control && key.code == KeyCode::Char('c') {
            return Some(Effect::Quit);
        }
        let had_status = !self.status.is_empty();
        self.status.clear();
        if had_status && key.code == KeyCode::Esc {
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
            KeyCode::Char(letter) => self.type_text(&letter.to_string()),
            KeyCode::Enter => return self.command('e'),
            KeyCode::Delete => return self.command('f'),
            KeyCode::Backspace if self.tab == Tab::Notes => {
                self.query.pop();
                self.change_view();
            }
            KeyCode::Esc if self.tab == Tab::Notes && !self.query.is_empty() => {
                self.query.clear();
                self.change_view();
            }
            KeyCode::Esc if !self.filters().is_empty() => {
                self.filter.projects.clear();
                self.filter.kinds.clear();
                self.change_view();
            }
            KeyCode::Esc => return Some(Effect::Quit),
            KeyCode::Tab => self.open(self.tab.next()),
            KeyCode::BackTab => self.open(self.tab.previous()),
            KeyCode::Up => self.select(self.selected.saturating_sub(1)),
            KeyCode::Down => self.select(self.selected + 1),
            KeyCode::Home => self.select(0),
            KeyCode::End => self.select(usize::MAX),
            KeyCode::PageUp => self.scroll -= PAGE,
            KeyCode::PageDown => self.scroll += PAGE,
            KeyCode::Left => self.member = self.member.saturating_sub(1),
            KeyCode::Right => {
                if let Some(Entry::Group(group)) = self.entry() {
                    self.member = (self.member + 1).min(group.notes.len() - 1);
                }
            }
            _ => {}
        }
        None
    }

    /// Typed or pasted. Pasted text is never taken for commands.
    pub fn type_text(&mut self, text: &str) {
        if self.tab == Tab::Notes && self.overlay.is_none() {
            self.query.push_str(&text.replace(char::is_control, " "));
            self.change_view();
        }
    }

    fn open(&mut self, tab: Tab) {
        self.tab = tab;
        self.entries.clear();
        self.change_view();
    }

    fn command(&mut self, letter: char) -> Option<Effect> {
        match letter {
            'q' => return Some(Effect::Quit),
            'u' => return Some(Effect::Undo),
            'r' => self.pick(Facet::Project),
            't' => self.pick(Facet::Type),
            'w' if self.tab == Tab::Notes => {
                let last_word = self.query.trim_end().rfind(' ').map_or(0, |at| at + 1);
                self.query.truncate(last_word);
                self.change_view();
            }
            _ => return self.act_on_entry(letter),
        }
        None
    }

    fn pick(&mut self, facet: Facet) {
        self.overlay = Some(Overlay::Pick {
            facet,
            typed: String::new(),
            selected: 0,
        });
    }

    fn act_on_entry(&mut self, letter: char) -> Option<Effect> {
        let entry = self.entry()?;
        let (path, line) = entry.location(self.member);
        let chosen = path.display().to_string();
        let refusal = match (letter, entry) {
            ('e' | 'f' | 'p', Entry::Note { note, .. }) if note.turn.is_some() => {
                &match &note.resume {
                    Some(command) if letter == 'e' => format!("To resume it: {command}"),
                    _ => format!(
                        "A turn cannot be changed. `whydex archive forget {}` erases it.",
                        note.id
                    ),
                }
            }
            ('e', _) => return Some(Effect::Edit(path.to_owned(), line)),
            ('f', _) => return Some(Effect::Forget(chosen)),
            ('k', Entry::Group(_) | Entry::Finding(_)) => return Some(Effect::Keep),
            ('x', Entry::Finding(finding)) => return Some(Effect::Fix(finding.clone())),
            ('m' | 'p', Entry::Group(group)) if group.relation != Relation::Conflict => {
                let verb = if letter == 'm' {
                    Verb::Merge
                } else {
                    Verb::Promote
                };
                let others = fellows(group, self.member, verb);
                return Some(Effect::Combine(Combination {
                    verb,
                    chosen,
                    others,
                }));
            }
            ('p', _) => {
                return Some(Effect::Combine(Combination {
                    verb: Verb::Promote,
                    chosen,
                    others: Vec::new(),
                }));
            }
            ('m', _) => "Only duplicates can be merged. Of two in conflict, edit or forget one.",
            ('x', _) => "Only a finding on the Audit tab can be fixed.",
            _ => return None,
        };
        self.status = refusal.into();
        None
    }

    /// The overlay closes unless this puts it back.
    fn press_in(&mut self, mut overlay: Overlay, key: KeyCode) -> Option<Effect> {
        if key == KeyCode::Esc {
            return None;
        }
        match &mut overlay {
            Overlay::Help => return None,
            Overlay::Confirm {
                plan,
                editable,
                scroll,
                ..
            } => match key {
                KeyCode::Char('n' | 'N' | 'q') => return None,
                KeyCode::Char('y' | 'Y') => return Some(Effect::Apply(plan.clone())),
                KeyCode::Char('e') if editable.is_some() => {
                    return editable.take().map(Effect::Revise);
                }
                KeyCode::Up => *scroll = scroll.saturating_sub(1),
                KeyCode::Down => *scroll += 1,
                KeyCode::PageUp => *scroll = scroll.saturating_add_signed(-PAGE),
                KeyCode::PageDown => *scroll = scroll.saturating_add_signed(PAGE),
                _ => {}
            },
            Overlay::Pick {
                facet,
                typed,
                selected,
            } => match key {
                KeyCode::Up => *selected = selected.saturating_sub(1),
                KeyCode::Down => *selected += 1,
                KeyCode::Char(letter) => {
                    typed.push(letter);
                    *selected = 0;
                }
                KeyCode::Backspace => {
                    typed.pop();
                }
                KeyCode::Enter => {
                    self.choose(*facet, typed, *selected);
                    return None;
                }
                _ => {}
            },
        }
        self.overlay = Some(overlay);
        None
    }

    fn choose(&mut self, facet: Facet, typed: &str, selected: usize) {
        let choices = self.choices(facet, typed);
        let Some(choice) = choices.get(selected).or(choices.last()) else {
            return;
        };
        let values = Vec::from_iter(choice.value.clone());
        match facet {
            Facet::Project => self.filter.projects = values,
            Facet::Type => self.filter.kinds = values,
        }
        self.change_view();
    }
}

/// The members that go with the chosen one: those that a suggestion names with it, or else all.
fn fellows(group: &Group, chosen: usize, verb: Verb) -> Vec<String> {
    let chosen = &group.notes[chosen.min(group.notes.len() - 1)].note.id;
    let suggested = group
        .suggestions
        .iter()
        .find_map(|suggestion| match suggestion {
            Suggestion::Merge { notes } if verb == Verb::Merge && notes.contains(chosen) => {
                Some(notes)
            }
            Suggestion::Promote { notes } if verb == Verb::Promote && notes.contains(chosen) => {
                Some(notes)
            }
            _ => None,
        });
    let members = group.notes.iter().map(|member| &member.note);
    members
        .filter(|note| suggested.is_none_or(|ids| ids.contains(&note.id)))
        .map(|note| note.path.display().to_string())
        .collect()
}
