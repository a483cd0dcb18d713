//! What comes up in front of the screen: the keys, a choice of filter, or a plan to agree to.

use ratatui::Frame;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Margin;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph};

use super::actions::Combination;
use super::app::App;
use super::keys::HELP;
use super::picker::{Facet, Picker};
use whydex_core::inventory::ProjectInfo;
use whydex_core::tidy::{FileDiff, Plan};
use whydex_text::{counted, one_line, printable};

const MAX_PLAN_WIDTH: u16 = 120;

pub(super) enum Overlay {
    Help,
    Pick(Picker),
    Confirm(Box<Confirmation>),
}

pub(super) struct Confirmation {
    pub plan: Plan,
    pub diffs: Vec<FileDiff>,
    /// What the plan was made from, if its text can be edited.
    pub editable: Option<Combination>,
    pub scroll: usize,
}

struct Dialog {
    title: String,
    keys: String,
    width: u16,
    lines: Vec<Line<'static>>,
}

pub(super) fn draw(frame: &mut Frame<'_>, app: &mut App) {
    let room = usize::from(frame.area().height.saturating_sub(4)).max(1);
    let dialog = match &mut app.overlay {
        None => return,
        Some(Overlay::Help) => help(),
        Some(Overlay::Pick(picker)) => pick(picker, &app.projects, room),
        Some(Overlay::Confirm(asked)) => confirm(asked, frame.area().width, room),
    };
    let height = dialog.lines.len().clamp(1, room) as u16 + 2;
    let area = frame.area().centered(Length(dialog.width), Length(height));
    let block = Block::bordered()
        .border_type(BorderType::Double)
        .padding(Padding::horizontal(1))
        .title(format!(" {} ", dialog.title).bold())
        .title_bottom(format!(" {} ", dialog.keys).yellow());
    // A wide character just outside would cover the border, so a margin is cleared too.
    let cleared = area.outer(Margin::new(1, 0)).intersection(frame.area());
    frame.render_widget(Clear, cleared);
    frame.render_widget(Paragraph::new(dialog.lines).block(block), area);
}

fn help() -> Dialog {
    let line = |(keys, action): (&str, &'static str)| {
        Line::from(vec![format!("{keys:15}").cyan(), action.into()])
    };
    Dialog {
        title: "Keys".into(),
        keys: "any key closes".into(),
        width: 68,
        lines: HELP.map(line).to_vec(),
    }
}

/// Also keeps the selection within the choices. `room` is how many lines fit.
fn pick(picker: &mut Picker, projects: &[ProjectInfo], room: usize) -> Dialog {
    let choices = picker.choices(projects).into_iter();
    let mut lines: Vec<Line<'_>> = choices.map(|(label, _)| one_line(label).into()).collect();
    picker.selected = picker.selected.min(lines.len().saturating_sub(1));
    if let Some(selected) = lines.get_mut(picker.selected) {
        selected.style = Style::new().reversed();
    }
    lines.drain(..(picker.selected + 1).saturating_sub(room));
    Dialog {
        title: match picker.facet {
            Facet::Project => format!("Repository: {}", picker.typed),
            Facet::Type => format!("Type: {}", picker.typed),
        },
        keys: "type to narrow · Enter · Esc".into(),
        width: 50,
        lines,
    }
}

/// Also keeps the scrolling within the plan.
fn confirm(asked: &mut Confirmation, screen_width: u16, room: usize) -> Dialog {
    let width = screen_width.saturating_sub(2).min(MAX_PLAN_WIDTH);
    let mut lines = plan_lines(asked, usize::from(width.saturating_sub(4)).max(1));
    asked.scroll = asked.scroll.min(lines.len().saturating_sub(room));
    lines.drain(..asked.scroll);
    let mut keys = "y yes · n no".to_owned();
    if asked.editable.is_some() {
        keys.push_str(" · e edit the text");
    }
    if lines.len() > room {
        keys.push_str(" · ↓ more below");
    }
    let files = counted(asked.diffs.len(), "file");
    Dialog {
        title: format!("{}? {files}", one_line(&asked.plan.summary)),
        keys,
        width,
        lines,
    }
}

fn plan_lines(asked: &Confirmation, width: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let mut add = |text: &str, style: Style| {
        for row in textwrap::wrap(&printable(text).replace('\t', "    "), width) {
            lines.push(Line::styled(row.into_owned(), style));
        }
    };
    for remark in &asked.plan.remarks {
        add(remark, Style::new().yellow());
    }
    for file in &asked.diffs {
        let heading = format!("{} {}", file.change, file.path.display());
        add(&heading, Style::new().bold());
        for line in file.diff.lines() {
            match line.as_bytes().first() {
                Some(b'+') => add(line, Style::new().green()),
                Some(b'-') => add(line, Style::new().red()),
                _ => add(line, Style::new().dim()),
            }
        }
    }
    lines
}
