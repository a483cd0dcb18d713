//! stdout and stderr: colour, width, JSON, and a reader that may have gone away.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use serde::Serialize;

use whydex_sources::platform::{self, Clock};
use whydex_text::{one_line, printable};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const PATH: Style = AnsiColor::Magenta.on_default();
pub const PROJECT: Style = AnsiColor::Cyan.on_default();
pub const MATCH: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// Lines longer than this are hard to read, however wide the terminal.
const MAX_PROSE_WIDTH: usize = 110;

pub struct Console {
    pending: String,
    color: ColorChoice,
    pub stdout_has_color: bool,
    /// `None` in a pipe, where lines are left whole.
    pub width: Option<usize>,
    home: PathBuf,
    /// Ages are counted by it.
    pub clock: Clock,
}

impl Console {
    pub fn new(color: clap::ColorChoice, home: PathBuf, clock: Clock) -> Self {
        let color = match color {
            clap::ColorChoice::Auto => ColorChoice::Auto,
            clap::ColorChoice::Always => ColorChoice::Always,
            clap::ColorChoice::Never => ColorChoice::Never,
        };
        let stdout_has_color =
            AutoStream::new(io::stdout(), color).current_choice() != ColorChoice::Never;
        let columns = || {
            terminal_size::terminal_size_of(io::stdout())
                .map_or(80, |(width, _)| usize::from(width.0).max(20))
        };
        Self {
            pending: String::new(),
            color,
            stdout_has_color,
            width: io::stdout().is_terminal().then(columns),
            home,
            clock,
        }
    }

    /// Any text, made harmless and styled.
    pub fn paint(&self, style: Style, text: impl Display) -> String {
        let text = printable(&text.to_string()).replace('\n', "\u{fffd}");
        if self.stdout_has_color && !text.is_empty() {
            format!("{style}{text}{style:#}")
        } else {
            text
        }
    }

    pub fn plain(&self, text: impl Display) -> String {
        self.paint(Style::new(), text)
    }

    /// A path for people. In a pipe it stays absolute, for programs.
    pub fn path(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(below) if self.width.is_some() && self.home.parent().is_some() => {
                Path::new("~").join(below).display().to_string()
            }
            _ => path.display().to_string(),
        }
    }

    pub fn location(&self, path: &Path, line: u32) -> String {
        self.paint(PATH, format!("{}:{line}", self.path(path)))
    }

    /// `line` must have come through [`Self::paint`] wherever it holds a note's text.
    pub fn line(&mut self, line: impl AsRef<str>) {
        self.pending.extend([line.as_ref(), "\n"]);
    }

    /// One paragraph, with `label` before its first line and as much space before the others.
    pub fn wrapped(&mut self, label: &str, painted: &str) {
        if self.width.is_none() {
            return self.line(format!("{label}{painted}"));
        }
        let indent = indent_under(label);
        let options = textwrap::Options::new(self.prose_width())
            .initial_indent(label)
            .subsequent_indent(&indent);
        self.line(textwrap::fill(
            painted,
            options.word_splitter(textwrap::WordSplitter::NoHyphenation),
        ));
    }

    /// What has been printed and not yet flushed.
    pub fn into_pending(self) -> String {
        self.pending
    }

    pub fn raw(&mut self, text: &str) {
        self.pending.push_str(text);
    }

    pub fn json_lines<T: Serialize>(&mut self, rows: impl IntoIterator<Item = T>) -> Result<()> {
        for row in rows {
            let json = serde_json::to_string(&row)?;
            if printable(&json) == json {
                self.pending.push_str(&json);
            } else {
                // JSON allows some control characters unescaped, and a terminal would act on them.
                let is_harmless = |c: char| printable(c.encode_utf8(&mut [0; 4])).starts_with(c);
                self.pending.extend(json.chars().map(|c| {
                    if is_harmless(c) {
                        c.to_string()
                    } else {
                        format!("\\u{:04x}", u32::from(c))
                    }
                }));
            }
            self.pending.push('\n');
        }
        Ok(())
    }

    /// On a terminal, hands what has been printed to the user's pager, if there is one.
    pub fn page(&mut self) {
        if self.width.is_some() && !self.pending.is_empty() && platform::page(&self.pending) {
            self.pending.clear();
        }
    }

    /// The columns that a line of prose may take.
    pub fn prose_width(&self) -> usize {
        self.width.map_or(usize::MAX, |it| it.min(MAX_PROSE_WIDTH))
    }

    /// A reader that has seen enough, as `head` has, is no failure.
    pub fn flush(&mut self) -> Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout
            .write_all(std::mem::take(&mut self.pending).as_bytes())
            .and_then(|()| stdout.flush())
        {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write the output"),
        }
    }

    pub fn remark(&self, message: &str) {
        self.to_stderr(Style::new(), "", &one_line(message));
    }

    /// A question, with the cursor left after it.
    pub fn prompt(&self, question: &str) {
        let _ = write!(io::stderr(), "{} ", one_line(question));
    }

    pub fn warn(&self, message: &(impl Display + ?Sized)) {
        self.to_stderr(MATCH, "warning: ", &one_line(&message.to_string()));
    }

    pub fn error(&self, message: &str) {
        self.to_stderr(BAD.bold(), "error: ", &printable(message.trim_end()));
    }

    fn to_stderr(&self, style: Style, label: &str, message: &str) {
        let _ = writeln!(
            AutoStream::new(io::stderr(), self.color),
            "{style}{label}{style:#}{message}"
        );
    }
}

/// As many spaces as the label takes on the screen.
pub(super) fn indent_under(label: &str) -> String {
    " ".repeat(textwrap::core::display_width(label))
}
