//! The screen: tabs, the search line, a list, a preview and a line of keys.

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Paragraph, Row, Table, TableState, Wrap};

use super::app::App;
use super::keys::key_for;
use super::pages::{Page, Pages};
use super::preview::Preview;
use super::view::{BrowserRow, Tab};
use whydex_core::audit::{Finding, Severity};
use whydex_core::catalog::TurnInfo;
use whydex_core::dupes::{Group, Relation};
use whydex_text::{age, counted, local, one_line};

/// From this width, the preview goes beside the list.
const WIDE: u16 = 110;
/// A group shows as many notes as fit at this width, and at least two.
const COLUMN_WIDTH: u16 = 48;
const MAX_FINDING_ROWS: usize = 8;

pub(super) fn draw(frame: &mut Frame<'_>, app: &mut App, pages: &mut Pages) {
    let [tabs, input, body, footer] =
        Layout::vertical([Length(1), Length(1), Fill(1), Length(1)]).areas(frame.area());
    draw_tabs(frame, tabs, app);
    if app.view.tab == Tab::Notes {
        draw_input(frame, input, app);
    } else {
        draw_advice(frame, input, app);
    }
    let [list, detail] = if body.width >= WIDE && app.view.tab == Tab::Notes {
        body.layout(&Layout::horizontal([Percentage(44), Fill(1)]).spacing(1))
    } else {
        let height = (body.height / 3).min(app.rows.len().clamp(1, 999) as u16);
        body.layout(&Layout::vertical([Length(height), Fill(1)]))
    };
    draw_list(frame, list, app);
    app.scroll = draw_detail(frame, detail, app, pages);
    draw_footer(frame, footer, app);
    super::overlay::draw(frame, app);
    if !app.has_color {
        for cell in &mut frame.buffer_mut().content {
            cell.fg = Color::Reset;
        }
    }
}

fn draw_footer(frame: &mut Frame<'_>, area: Rect, app: &App) {
    if app.status.is_empty() {
        let keys = match app.view.tab {
            Tab::Notes if app.turn().is_some() => {
                "← previous turn  → next turn  Enter resume  ^R ^T filter  Tab next  ? keys"
            }
            Tab::Notes => {
                "Enter edit  ^F forget  ^P promote  ^U undo  ^R ^T filter  Tab next  ? keys"
            }
            Tab::Duplicates => {
                "k keep  m merge  p promote  f forget  u undo  ← → choose  Tab next  ? keys"
            }
            Tab::Audit => "k keep  x fix  f forget  u undo  Enter edit  Tab next  ? keys",
        };
        return frame.render_widget(Line::from(keys).dim(), area);
    }
    // A refusal names a path, and may need more than one line.
    let status = one_line(&app.status);
    let lines = textwrap::wrap(&status, usize::from(area.width.max(1)));
    let height = lines.len() as u16;
    let [_, area] = Layout::vertical([Fill(1), Length(height)]).areas(frame.area());
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines.join("\n")).yellow().bold(), area);
}

fn draw_tabs(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let mut line = Line::default();
    for tab in Tab::ALL {
        let name = Span::from(format!(" {} ", tab.name()));
        line.push_span(if tab == app.view.tab {
            name.reversed().bold()
        } else {
            name
        });
    }
    line.push_span(format!("  {}", one_line(&app.filters())).cyan());
    frame.render_widget(line, area);
    let noun = match app.view.tab {
        Tab::Notes => "note",
        Tab::Duplicates => "group",
        Tab::Audit => "finding",
    };
    let count = if app.is_loading {
        "loading…".into()
    } else {
        counted(app.rows.len(), noun)
    };
    frame.render_widget(Line::from(count.dim()).right_aligned(), area);
}

/// The key of the best suggestion, and for a group the advice in words.
fn draw_advice(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let (suggestions, advice) = match app.row() {
        Some(BrowserRow::Group(group)) => {
            let judged = if group.judged { "Judged. " } else { "" };
            (
                &group.suggestions,
                format!("{judged}{}", one_line(&group.advice.advice)),
            )
        }
        Some(BrowserRow::Finding(finding)) => (&finding.suggestions, String::new()),
        Some(BrowserRow::Note { .. }) | None => return,
    };
    let key = suggestions.first().map_or("", key_for);
    let line = Line::from(vec![key.bold(), "  ".into(), advice.into()]);
    frame.render_widget(line.green(), area);
}

fn draw_input(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let mut line = Line::from(vec!["> ".cyan().bold(), app.view.query.as_str().into()]);
    let width = line.width().min(usize::from(u16::MAX)) as u16;
    let hidden = width.saturating_sub(area.width.saturating_sub(1));
    if app.view.query.is_empty() {
        line.push_span("type to search".dim());
    }
    frame.render_widget(Paragraph::new(line).scroll((0, hidden)), area);
    if app.overlay.is_none() {
        frame.set_cursor_position((area.x + width - hidden, area.y));
    }
}

fn draw_list(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    let (nothing, widths) = match app.view.tab {
        Tab::Notes => ("No note matches.", [Fill(2), Fill(1), Length(10)]),
        Tab::Duplicates => ("No duplicates were found.", [Length(9), Length(9), Fill(1)]),
        Tab::Audit => ("Nothing to report.", [Length(19), Fill(1), Fill(2)]),
    };
    if app.rows.is_empty() && !app.is_loading {
        return frame.render_widget(Line::from(nothing).dim(), area);
    }
    let height = usize::from(area.height).max(1);
    let lowest_first_row = (app.selected + 1).saturating_sub(height);
    app.first_row = app.first_row.clamp(lowest_first_row, app.selected);
    // Only the rows in view are made, since there may be thousands.
    let visible = app.rows.iter().skip(app.first_row).take(height);
    let now = app.client.setup.clock.now();
    let table = Table::new(visible.map(|row| Row::new(cells(row, now))), widths)
        .row_highlight_style(Style::reset().reversed());
    let mut state = TableState::new().with_selected(app.selected - app.first_row);
    frame.render_stateful_widget(table, area, &mut state);
}

fn cells(row: &BrowserRow, now: Timestamp) -> [Span<'static>; 3] {
    match row {
        BrowserRow::Note { note, .. } => [
            one_line(&note.name).into(),
            one_line(&note.whose()).cyan(),
            age(note.time(), now).replace(" ago", "").dim(),
        ],
        BrowserRow::Group(group) => {
            let color = match group.relation {
                Relation::Conflict => Color::Red,
                _ => Color::Cyan,
            };
            [
                group.relation.name().fg(color),
                counted(group.notes.len(), "note").dim(),
                one_line(&group.notes[0].quote).into(),
            ]
        }
        BrowserRow::Finding(finding) => {
            let color = match finding.severity {
                Severity::Error => Color::Red,
                Severity::Warning => Color::Yellow,
                Severity::Info => Color::Reset,
            };
            let file = finding.path.file_name().unwrap_or_default();
            [
                finding.check.name().fg(color),
                one_line(&finding.project).cyan(),
                format!("{}:{}", one_line(&file.to_string_lossy()), finding.line).into(),
            ]
        }
    }
}

/// Returns how far the preview is scrolled, kept within its file.
fn draw_detail(frame: &mut Frame<'_>, area: Rect, app: &App, pages: &mut Pages) -> isize {
    let Some(row) = app.row() else {
        return 0;
    };
    let (path, line) = row.location(app.member);
    let mut preview = Preview {
        path,
        line,
        words: "",
        note: None,
        home: &app.client.setup.home,
        marks_line: false,
        is_chosen: false,
    };
    match row {
        BrowserRow::Note { note, words } => {
            let note = app.turn().unwrap_or(note);
            (preview.path, preview.line) = (&note.path, note.line);
            preview.words = words;
            preview.note = Some(note);
            let Some(turn) = &note.turn else {
                let page = if note.source.has_files() {
                    pages.get(path)
                } else {
                    pages.of_stored(&note.id)
                };
                return preview.draw(frame, area, page, app.scroll);
            };
            let page = pages.of_stored(&turn.turn);
            let [above, below] = Layout::vertical([Length(1), Fill(1)]).areas(area);
            frame.render_widget(place_in_session(note.modified, turn, page), above);
            preview.draw(frame, below, page, app.scroll)
        }
        BrowserRow::Group(group) => draw_side_by_side(frame, area, group, app, pages),
        BrowserRow::Finding(finding) => {
            preview.marks_line = true;
            let below = draw_finding(frame, area, finding);
            preview.draw(frame, below, pages.get(path), app.scroll)
        }
    }
}

fn place_in_session(time: Timestamp, turn: &TurnInfo, page: &Page) -> Line<'static> {
    let place = match (page.has_previous, page.has_next) {
        (false, false) => "The only turn",
        (false, true) => "The first turn →",
        (true, true) => "← A turn in the middle →",
        (true, false) => "← The last turn",
    };
    let time = local(time).strftime("%R").to_string();
    let rest = format!(" at {time}, in session {}", one_line(&turn.session));
    let mark = if turn.rewound { " Rewound. " } else { " " };
    Line::from(vec![mark.yellow(), place.bold(), rest.dim()])
}

/// Returns the area that is left below it.
fn draw_finding(frame: &mut Frame<'_>, area: Rect, finding: &Finding) -> Rect {
    let (message, fix) = (one_line(&finding.message), one_line(&finding.fix));
    let rows = |text: &str| textwrap::wrap(text, usize::from(area.width.max(1))).len();
    let height = (rows(&message) + rows(&fix)).min(MAX_FINDING_ROWS) as u16;
    let [_, text, below] = Layout::vertical([Length(1), Length(height), Fill(1)]).areas(area);
    let lines = vec![Line::from(message), Line::from(fix).green()];
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }), text);
    below
}

fn draw_side_by_side(
    frame: &mut Frame<'_>,
    area: Rect,
    group: &Group,
    app: &App,
    pages: &mut Pages,
) -> isize {
    let fitting = usize::from(area.width / COLUMN_WIDTH).max(2);
    let columns = fitting.min(group.notes.len());
    let first = (app.member + 1)
        .saturating_sub(columns)
        .min(group.notes.len() - columns);
    let areas = Layout::horizontal(vec![Fill(1); columns]).split(area);
    let words = group.shared.join(", ");
    let mut scroll = app.scroll;
    for (nth, &area) in (first..).zip(areas.iter()) {
        let note = &group.notes[nth].note;
        let preview = Preview {
            path: &note.path,
            line: note.line,
            words: &words,
            note: Some(note),
            home: &app.client.setup.home,
            is_chosen: nth == app.member,
            marks_line: !note.source.holds_one_subject(),
        };
        let reached = preview.draw(frame, area, pages.get(&note.path), app.scroll);
        if preview.is_chosen {
            scroll = reached;
        }
    }
    scroll
}
