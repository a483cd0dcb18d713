//! What comes up in front of the screen: the keys, a choice of filter, or a plan to agree to.

use ratatui::Frame;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Margin;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph};

use super::app::{App, Choice, Facet, Overlay};
use super::keys::HELP;
use whydex_core::tidy::{FileDiff, Plan};
use whydex_text::{counted, one_line, printable};

const MAX_PLAN_WIDTH: u16 = 120;

struct Dialog {
    title: String,
    keys: String,
    width: u16,
    lines: Vec<Line<'static>>,
}

pub(super) fn draw(frame: &mut Frame<'_>, app: &mut App) {
    let Some(mut overlay) = app.overlay.take() else {
        return;
    };
    let room = usize::from(frame.area().height.saturating_sub(4)).max(1);
    let dialog = match &mut overlay {
        Overlay::Help => help(),
        Overlay::Pick {
            facet,
            typed,
            selected,
        } => {
            let choices = app.choices(*facet, typed);
            *selected = (*selected).min(choices.len().saturating_sub(1));
            pick(*facet, typed, &choices, *selected, room)
        }
        Overlay::Confirm {
            plan,
            diffs,
            editable,
            scroll,
        } => {
            let width = frame.area().width.saturating_sub(2).min(MAX_PLAN_WIDTH);
            let mut lines = plan_lines(plan, diffs, usize::from(width.saturating_sub(4)).max(1));
            *scroll = (*scroll).min(lines.len().saturating_sub(room));
            lines.drain(..*scroll);
            let mut keys = "y yes · n no".to_owned();
            if editable.is_some() {
                keys.push_str(" · e edit the text");
            }
            if lines.len() > room {
                keys.push_str(" · ↓ more below");
            }
            let files = counted(diffs.len(), "file");
            Dialog {
                title: format!("{}? {files}", one_line(&plan.summary)),
                keys,
                width,
                lines,
            }
        }
    };
    app.overlay = Some(overlay);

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

fn pick(facet: Facet, typed: &str, choices: &[Choice], selected: usize, room: usize) -> Dialog {
    let name = match facet {
        Facet::Project => "Repository",
        Facet::Type => "Type",
    };
    let row = |(nth, choice): (usize, &Choice)| {
        let line = Line::from(one_line(&choice.label));
        if nth == selected {
            line.reversed()
        } else {
            line
        }
    };
    let hidden = (selected + 1).saturating_sub(room);
    Dialog {
        title: format!("{name}: {typed}"),
        keys: "type to narrow · Enter · Esc".into(),
        width: 50,
        lines: choices.iter().enumerate().skip(hidden).map(row).collect(),
    }
}

fn plan_lines(plan: &Plan, diffs: &[FileDiff], width: usize) -> Vec<Line<'static>> {
    let wrapped = |text: &str| {
        textwrap::wrap(&printable(text).replace('\t', "    "), width)
            .into_iter()
            .map(|row| Line::from(row.into_owned()))
            .collect::<Vec<_>>()
    };
    let mut lines: Vec<_> = plan
        .remarks
        .iter()
        .flat_map(|remark| wrapped(remark))
        .map(Stylize::yellow)
        .collect();
    for file in diffs {
        lines.extend(
            wrapped(&format!("{} {}", file.change, file.path.display()))
                .into_iter()
                .map(Stylize::bold),
        );
        for line in file.diff.lines() {
            lines.extend(
                wrapped(line)
                    .into_iter()
                    .map(|row| match line.as_bytes().first() {
                        Some(b'+') => row.green(),
                        Some(b'-') => row.red(),
                        _ => row.dim(),
                    }),
            );
        }
    }
    lines
}
