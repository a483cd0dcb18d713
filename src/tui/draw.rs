//! The screen: tabs, the search line, a list, a preview and a line of keys.

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Row, Table, Wrap};

use super::app::{App, Entry, Tab};
use super::preview::Preview;
use crate::audit::Severity;
use crate::dupes::{Group, Relation};
use crate::text::{age, counted, one_line};

/// From this width, the preview goes beside the list.
const WIDE: u16 = 110;

pub(super) fn draw(frame: &mut Frame<'_>, app: &mut App) {
    let [tabs, input, body, footer] =
        Layout::vertical([Length(1), Length(1), Fill(1), Length(1)]).areas(frame.area());
    draw_tabs(frame, tabs, app);
    draw_input(frame, input, app);
    let [list, detail] = if body.width >= WIDE && app.tab == Tab::Notes {
        Layout::horizontal([Percentage(44), Fill(1)])
            .spacing(1)
            .areas(body)
    } else {
        Layout::vertical([
            Length((body.height / 3).min(app.entries.len().clamp(1, 999) as u16)),
            Fill(1),
        ])
        .areas(body)
    };
    draw_list(frame, list, app);
    draw_detail(frame, detail, app);
    let keys = "Enter edit  ^F forget  ^P promote  ^U undo  ^R ^T filter  Tab next  ? keys";
    if app.status.is_empty() {
        frame.render_widget(Line::from(keys).dim(), footer);
    } else {
        // A refusal names a path, and may need more than one line.
        let lines = textwrap::wrap(&one_line(&app.status), usize::from(footer.width.max(1)))
            .into_iter()
            .map(|line| Line::from(line.into_owned()))
            .collect::<Vec<_>>();
        let height = (lines.len() as u16).min(footer.bottom());
        let area = Rect {
            y: footer.bottom() - height,
            height,
            ..footer
        };
        frame.render_widget(ratatui::widgets::Clear, area);
        frame.render_widget(Paragraph::new(lines).yellow().bold(), area);
    }
    super::overlay::draw(frame, app);
    if !app.has_color {
        frame
            .buffer_mut()
            .content
            .iter_mut()
            .for_each(|cell| cell.fg = Color::Reset);
    }
}

fn draw_tabs(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let tab = |(tab, name): (Tab, &str)| {
        if tab == app.tab {
            format!(" {name} ").reversed().bold()
        } else {
            format!(" {name} ").into()
        }
    };
    let filters = format!("  {}", one_line(&app.filters())).cyan();
    frame.render_widget(
        Line::from_iter(Tab::ALL.map(tab).into_iter().chain([filters])),
        area,
    );
    let noun = ["note", "group", "finding"][app.tab as usize];
    let count = if app.is_loading {
        "loading…".into()
    } else {
        counted(app.entries.len(), noun)
    };
    frame.render_widget(Line::from(count.dim()).right_aligned(), area);
}

fn draw_input(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let advice = match app.entries.get(app.selected) {
        _ if app.tab == Tab::Notes => None,
        Some(Entry::Group(group)) => Some(&*group.advice.advice),
        _ => Some(""),
    };
    if let Some(advice) = advice {
        return frame.render_widget(Line::from(advice).green(), area);
    }
    let line = Line::from(vec!["> ".cyan().bold(), app.query.as_str().into()]);
    let width = line.width().min(usize::from(u16::MAX)) as u16;
    let hidden = width.saturating_sub(area.width.saturating_sub(1));
    frame.render_widget(Paragraph::new(line).scroll((0, hidden)), area);
    if app.query.is_empty() {
        frame.render_widget(
            Line::from(vec!["> ".cyan().bold(), "type to search".dim()]),
            area,
        );
    }
    if app.overlay.is_none() {
        frame.set_cursor_position((area.x + width - hidden, area.y));
    }
}

fn draw_list(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    if app.entries.is_empty() && !app.is_loading {
        let nothing = [
            "No note matches.",
            "No duplicates were found.",
            "Nothing to report.",
        ][app.tab as usize];
        return frame.render_widget(Line::from(nothing).dim(), area);
    }
    let height = usize::from(area.height).max(1);
    app.first_row = app
        .first_row
        .clamp((app.selected + 1).saturating_sub(height), app.selected);
    let now = Timestamp::now();
    let cells = |entry: &Entry| -> [Span<'static>; 3] {
        match entry {
            Entry::Note { note, .. } => [
                one_line(&note.name).into(),
                one_line(&note.project).cyan(),
                age(note.modified, now).replace(" ago", "").dim(),
            ],
            Entry::Group(group) => {
                let color = if group.relation == Relation::Conflict {
                    Color::Red
                } else {
                    Color::Cyan
                };
                [
                    group.relation.name().fg(color),
                    counted(group.notes.len(), "note").dim(),
                    one_line(&group.notes[0].quote).into(),
                ]
            }
            Entry::Finding(finding) => {
                let color = match finding.severity {
                    Severity::Error => Color::Red,
                    Severity::Warning => Color::Yellow,
                    Severity::Info => Color::Reset,
                };
                let file = one_line(
                    &finding
                        .path
                        .file_name()
                        .unwrap_or_default()
                        .to_string_lossy(),
                );
                [
                    finding.check.name().fg(color),
                    one_line(&finding.project).cyan(),
                    format!("{file}:{}", finding.line).into(),
                ]
            }
        }
    };
    let visible = app
        .entries
        .iter()
        .enumerate()
        .skip(app.first_row)
        .take(height);
    let rows = visible.map(|(at, entry)| {
        let cells = cells(entry);
        if at == app.selected {
            Row::new(cells.map(|cell| cell.content)).reversed()
        } else {
            Row::new(cells)
        }
    });
    let widths = [
        [Fill(2), Fill(1), Length(10)],
        [Length(9), Length(9), Fill(1)],
        [Length(19), Fill(1), Fill(2)],
    ];
    frame.render_widget(Table::new(rows, widths[app.tab as usize]), area);
}

fn draw_detail(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    let Some(entry) = app.entries.get(app.selected) else {
        return;
    };
    let (path, line) = entry.location(app.member);
    let preview = Preview {
        path,
        line,
        words: "",
        note: None,
        home: &app.home,
        marks_line: false,
        is_chosen: false,
    };
    app.scroll = match entry {
        Entry::Note { note, words } => Preview {
            words,
            note: Some(note),
            ..preview
        }
        .draw(frame, area, app.scroll),
        Entry::Group(group) => draw_side_by_side(frame, area, group, app, &preview),
        Entry::Finding(finding) => {
            let lines = vec![
                Line::from(one_line(&finding.message)),
                Line::from(one_line(&finding.fix)).green(),
            ];
            let height = lines
                .iter()
                .map(|line| textwrap::wrap(&line.to_string(), usize::from(area.width.max(1))).len())
                .sum::<usize>();
            let [_, text, file] =
                Layout::vertical([Length(1), Length(height.min(8) as u16), Fill(1)]).areas(area);
            frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }), text);
            Preview {
                marks_line: true,
                ..preview
            }
            .draw(frame, file, app.scroll)
        }
    };
}

fn draw_side_by_side(
    frame: &mut Frame<'_>,
    area: Rect,
    group: &Group,
    app: &App,
    like: &Preview<'_>,
) -> isize {
    let columns = usize::from(area.width / 48).max(2).min(group.notes.len());
    let first = (app.member + 1)
        .saturating_sub(columns)
        .min(group.notes.len() - columns);
    let words = group.shared.join(", ");
    let mut scroll = app.scroll;
    for ((at, member), &area) in group.notes.iter().enumerate().skip(first).zip(
        Layout::horizontal(vec![Fill(1); columns])
            .split(area)
            .iter(),
    ) {
        let (note, is_chosen) = (&member.note, at == app.member);
        let preview = Preview {
            path: &note.path,
            line: note.line,
            words: &words,
            note: Some(note),
            is_chosen,
            marks_line: !note.source.is_topic(),
            ..*like
        };
        let reached = preview.draw(frame, area, app.scroll);
        scroll = if is_chosen { reached } else { scroll };
    }
    scroll
}
