//! One file in a frame, with the matches and the reason marked and with secrets masked.

use std::path::Path;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Paragraph};

use crate::catalog::NoteInfo;
use crate::note::Note;
use crate::sources::read_note;
use crate::text::{count_newlines, day, mask_secrets, one_line, printable, shorten, spans_of};

/// More of one line than any screen holds.
const MAX_LINE_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy)]
pub(super) struct Preview<'a> {
    pub path: &'a Path,
    pub line: u32,
    pub words: &'a str,
    /// With this, the frontmatter is shown as a title and a description.
    pub note: Option<&'a NoteInfo>,
    pub home: &'a Path,
    pub marks_line: bool,
    pub is_chosen: bool,
}

impl Preview<'_> {
    /// Returns `scroll`, kept within the file.
    pub fn draw(&self, frame: &mut Frame<'_>, area: Rect, scroll: isize) -> isize {
        let block = self.frame(area.width);
        let inside = block.inner(area);
        let text = read_note(self.path)
            .map(|read| mask_secrets(&read.text).into_owned())
            .unwrap_or_default();
        let note = Note::parse(&text, "");
        let reason = note.reason().map_or(0..0, |reason| {
            note.line_of(reason)..note.line_of(reason) + count_newlines(reason) + 1
        });
        let mut lines: Vec<(u32, &str)> = (1..).zip(text.lines()).collect();
        if self.note.is_some() {
            lines.retain(|(number, _)| *number >= note.body_line);
            lines.splice(
                ..0,
                note.description
                    .iter()
                    .flat_map(|description| [(0, &**description), (0, "")]),
            );
        }

        let width = usize::from(inside.width.saturating_sub(1)).max(1);
        let wrapped = |&(number, line): &(u32, &str)| {
            let (gutter, style) = match () {
                () if self.marks_line && number == self.line => ("▶".yellow(), Style::new().bold()),
                () if reason.contains(&number) => ("▌".green(), Style::new().green()),
                () if number == 0 || line.starts_with('#') => (" ".into(), Style::new().bold()),
                () => (" ".into(), Style::new()),
            };
            let line = printable(&line[..line.floor_char_boundary(MAX_LINE_BYTES)])
                .replace('\t', "    ")
                .replace("**Why:**", "Why:")
                .replace("**How to apply:**", "How to apply:");
            let options =
                textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
            textwrap::wrap(&line, options)
                .iter()
                .map(|row| self.marked(gutter.clone(), row, style))
                .collect::<Vec<_>>()
        };
        // It opens at the top if the line is in view from there, and else just above the line.
        let (target, height) = (
            lines.partition_point(|(number, _)| *number < self.line),
            usize::from(inside.height),
        );
        let is_in_view = lines
            .iter()
            .take(target + 1)
            .flat_map(wrapped)
            .nth(height)
            .is_none();
        let opening = if is_in_view {
            0
        } else {
            target.saturating_sub(1)
        };
        let above: Vec<_> = lines[..opening]
            .iter()
            .rev()
            .flat_map(|line| wrapped(line).into_iter().rev())
            .take((-scroll).max(0) as usize)
            .collect();
        let below: Vec<_> = lines[opening..]
            .iter()
            .flat_map(wrapped)
            .take(scroll.max(0) as usize + height)
            .collect();
        let (skipped, back) = (below.len().saturating_sub(height), above.len());
        let rows: Vec<_> = above
            .into_iter()
            .rev()
            .chain(below.into_iter().skip(skipped))
            .collect();
        frame.render_widget(Paragraph::new(rows).block(block), area);
        skipped as isize - back as isize
    }

    fn frame(&self, width: u16) -> Block<'static> {
        let path = self
            .path
            .strip_prefix(self.home)
            .map_or(self.path.to_owned(), |below| Path::new("~").join(below));
        let location = one_line(&format!("{}:{}", path.display(), self.line));
        // The end of a path tells more than its start.
        let cut = location
            .char_indices()
            .map(|(at, _)| at)
            .find(|&at| Span::from(&location[at..]).width() + 5 <= usize::from(width))
            .unwrap_or(0);
        let location = format!(" {}{} ", if cut > 0 { "…" } else { "" }, &location[cut..]);
        let title = self.note.map(|note| {
            let facts = one_line(
                &note
                    .kind
                    .iter()
                    .cloned()
                    .chain([day(note.modified)])
                    .collect::<Vec<_>>()
                    .join(" · "),
            );
            Line::from(vec![
                format!(
                    " {} ",
                    shorten(&one_line(&note.project), usize::from(width / 3))
                )
                .cyan(),
                format!("{} ", one_line(&note.name)).bold(),
                format!("{facts} ").dim(),
            ])
        });
        let (border, style) = if self.is_chosen {
            (BorderType::Thick, Style::new().cyan())
        } else {
            (BorderType::Rounded, Style::new().dark_gray())
        };
        Block::bordered()
            .border_type(border)
            .border_style(style)
            .title_style(Style::reset())
            .title(title.unwrap_or_default())
            .title_bottom(location.magenta())
    }

    fn marked(&self, gutter: Span<'static>, row: &str, style: Style) -> Line<'static> {
        let (mut spans, mut done) = (vec![gutter], 0);
        for [start, end] in spans_of(self.words, row) {
            spans.extend([
                Span::styled(row[done..start].to_owned(), style),
                row[start..end].to_owned().yellow().bold().underlined(),
            ]);
            done = end;
        }
        spans.push(Span::styled(row[done..].to_owned(), style));
        spans.into()
    }
}
