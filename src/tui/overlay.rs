//! What comes up in front of the screen: the keys, a choice of filter, or a plan to agree to.

use ratatui::Frame;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Margin;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph};

use super::app::{App, Facet, Overlay};
use super::keys::HELP;
use crate::text::{counted, one_line, printable};
use crate::tidy::{FileDiff, Plan};

pub(super) fn draw(frame: &mut Frame<'_>, app: &mut App) {
    let Some(mut overlay) = app.overlay.take() else {
        return;
    };
    let room = usize::from(frame.area().height.saturating_sub(4)).max(1);
    let (title, keys, width, lines) = match &mut overlay {
        Overlay::Help => {
            let lines = HELP
                .map(|(keys, action)| Line::from(vec![format!("{keys:15}").cyan(), action.into()]));
            ("Keys".to_owned(), "any key closes", 68, lines.to_vec())
        }
        Overlay::Pick {
            facet,
            typed,
            selected,
        } => {
            let choices = app.choices(*facet, typed);
            *selected = (*selected).min(choices.len().saturating_sub(1));
            let row = |(at, (label, _)): (usize, &(String, _))| {
                if at == *selected {
                    Line::from(one_line(label)).reversed()
                } else {
                    one_line(label).into()
                }
            };
            let rows = choices
                .iter()
                .enumerate()
                .skip((*selected + 1).saturating_sub(room))
                .map(row)
                .collect();
            (
                format!(
                    "{}: {typed}",
                    if *facet == Facet::Project {
                        "Repository"
                    } else {
                        "Type"
                    }
                ),
                "type to narrow · Enter · Esc",
                50,
                rows,
            )
        }
        Overlay::Confirm {
            plan,
            diffs,
            scroll,
        } => {
            let width = frame.area().width.saturating_sub(2).min(120);
            let lines = plan_lines(plan, diffs, usize::from(width.saturating_sub(4)).max(1));
            *scroll = (*scroll).min(lines.len().saturating_sub(room));
            (
                format!(
                    "{}? {}",
                    one_line(&plan.summary),
                    counted(diffs.len(), "file")
                ),
                if lines.len() > *scroll + room {
                    "y yes · n no · ↓ more below"
                } else {
                    "y yes · n no"
                },
                width,
                lines[*scroll..].to_vec(),
            )
        }
    };
    let area = frame
        .area()
        .centered(Length(width), Length(lines.len().clamp(1, room) as u16 + 2));
    let block = Block::bordered()
        .border_type(BorderType::Double)
        .padding(Padding::horizontal(1));
    // With a margin, since a wide character just outside would cover the border.
    frame.render_widget(
        Clear,
        area.outer(Margin::new(1, 0)).intersection(frame.area()),
    );
    frame.render_widget(
        Paragraph::new(lines).block(
            block
                .title(format!(" {title} ").bold())
                .title_bottom(format!(" {keys} ").yellow()),
        ),
        area,
    );
    app.overlay = Some(overlay);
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
