//! One file in a frame, with the matches and the reason marked and with secrets masked.

use std::path::Path;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Paragraph};

use super::pages::Page;
use whydex_core::catalog::DocumentInfo;
use whydex_text::{day, one_line, printable, shorten, spans_of};

/// More of one line than any screen holds.
const MAX_LINE_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy)]
pub(super) struct Preview<'a> {
    pub path: &'a Path,
    pub line: u32,
    pub words: &'a str,
    /// With this, the frontmatter is shown as a title and a description.
    pub note: Option<&'a DocumentInfo>,
    pub home: &'a Path,
    pub marks_line: bool,
    pub is_chosen: bool,
}

/// A line of the file. The description, which is shown above the body, has the number 0.
struct NumberedLine<'a> {
    number: u32,
    text: &'a str,
}

impl Preview<'_> {
    /// Returns `scroll`, kept within the file.
    pub fn draw(&self, frame: &mut Frame<'_>, area: Rect, page: &Page, scroll: isize) -> isize {
        let block = self.frame(area.width);
        let inside = block.inner(area);
        let width = usize::from(inside.width.saturating_sub(1)).max(1);
        let height = usize::from(inside.height);
        let lines = self.lines(page);
        let wrapped = |line: &NumberedLine<'_>| self.rows(line, page, width);

        // It opens at the top if the line is in view from there, and else just above the line.
        let target = self.target_among(&lines);
        let mut rows_to_target = lines.iter().take(target + 1).flat_map(wrapped);
        let opening = match rows_to_target.nth(height) {
            Some(_) => target.saturating_sub(1),
            None => 0,
        };
        let (rows_up, rows_down) = ((-scroll).max(0) as usize, scroll.max(0) as usize);
        let upwards = lines[..opening].iter().rev();
        let mut rows: Vec<Line<'_>> = upwards
            .flat_map(|line| wrapped(line).into_iter().rev())
            .take(rows_up)
            .collect();
        rows.reverse();
        let downwards = lines[opening..].iter().flat_map(wrapped);
        let below: Vec<Line<'_>> = downwards.take(rows_down + height).collect();
        let (went_up, went_down) = (rows.len(), below.len().saturating_sub(height));
        rows.extend(below.into_iter().skip(went_down));
        frame.render_widget(Paragraph::new(rows).block(block), area);
        went_down as isize - went_up as isize
    }

    /// The index of the line to open at. A turn's line number is of its transcript and not of this
    /// text, so a turn opens at the line with the most matches.
    fn target_among(&self, lines: &[NumberedLine<'_>]) -> usize {
        if self.note.is_none_or(|note| note.turn.is_none()) {
            return lines.partition_point(|line| line.number < self.line);
        }
        let matches = |&at: &usize| spans_of(self.words, lines[at].text).len();
        (0..lines.len()).rev().max_by_key(matches).unwrap_or(0)
    }

    fn lines<'a>(&self, page: &'a Page) -> Vec<NumberedLine<'a>> {
        let mut lines = Vec::new();
        let mut first = 1;
        if self.note.is_some() {
            first = page.body_line;
            if let Some(description) = &page.description {
                lines.extend([description, ""].map(|text| NumberedLine { number: 0, text }));
            }
        }
        let numbered = (1..).zip(&page.lines);
        let shown = numbered.skip_while(|(number, _)| *number < first);
        lines.extend(shown.map(|(number, text)| NumberedLine { number, text }));
        lines
    }

    fn rows(&self, line: &NumberedLine<'_>, page: &Page, width: usize) -> Vec<Line<'static>> {
        let NumberedLine { number, text } = *line;
        let (gutter, style) = if self.marks_line && number == self.line {
            ("▶".yellow(), Style::new().bold())
        } else if page.reasons.iter().any(|reason| reason.contains(&number)) {
            ("▌".green(), Style::new().green())
        } else if number == 0 || text.starts_with('#') {
            (" ".into(), Style::new().bold())
        } else {
            (" ".into(), Style::new())
        };
        let text = printable(&text[..text.floor_char_boundary(MAX_LINE_BYTES)])
            .replace('\t', "    ")
            .replace("**Why:**", "Why:")
            .replace("**How to apply:**", "How to apply:");
        let options =
            textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
        let rows = textwrap::wrap(&text, options);
        rows.iter()
            .map(|row| self.marked(gutter.clone(), row, style))
            .collect()
    }

    fn frame(&self, width: u16) -> Block<'static> {
        let path = match self.path.strip_prefix(self.home) {
            Ok(below) => &Path::new("~").join(below),
            Err(_) => self.path,
        };
        let location = one_line(&format!("{}:{}", path.display(), self.line));
        // The end of a path tells more than its start.
        let cut = location
            .char_indices()
            .map(|(at, _)| at)
            .find(|&at| Span::from(&location[at..]).width() + 5 <= usize::from(width))
            .unwrap_or(0);
        let location = format!(" {}{} ", if cut > 0 { "…" } else { "" }, &location[cut..]);
        let title = self.note.map(|note| {
            let facts = match &note.kind {
                Some(kind) => format!("{} · {}", one_line(kind), day(note.time())),
                None if note.turn.is_some() => format!("conversation · {}", day(note.time())),
                None => day(note.time()),
            };
            let project = one_line(&note.whose());
            Line::from(vec![
                format!(" {} ", shorten(&project, usize::from(width / 3))).cyan(),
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
