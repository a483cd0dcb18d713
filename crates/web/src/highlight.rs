//! Colours code, as far as that is quick.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use syntect::html::{ClassStyle, ClassedHTMLGenerator};
use syntect::parsing::SyntaxSet;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// The time is only looked at between lines, and a syntax's patterns can be very slow on a long one.
const MAX_LINE_BYTES: usize = 400;
const MAX_BYTES_PER_PAGE: usize = 64 << 10;
const MAX_TIME_PER_PAGE: Duration = Duration::from_millis(300);

/// It serves one page.
#[derive(Default)]
pub struct Highlighter {
    bytes: Cell<usize>,
    time: Cell<Duration>,
}

impl Highlighter {
    /// Gives the markup of the first lines, and the rest of the code, which is beyond the limits.
    pub fn html<'a>(&self, language: &str, code: &'a str) -> Option<(String, &'a str)> {
        let language = match language {
            "" => return None,
            "ts" | "tsx" | "jsx" | "typescript" | "jsonc" => "js",
            "shell" | "console" => "sh",
            other => other,
        };
        let (syntax, started) = (SYNTAXES.find_syntax_by_token(language)?, Instant::now());
        let style = ClassStyle::SpacedPrefixed { prefix: "hl-" };
        let mut html = ClassedHTMLGenerator::new_with_class_style(syntax, &SYNTAXES, style);
        let (mut rest, earlier) = (code, self.time.get());
        for line in code.split_inclusive('\n') {
            let is_spent =
                self.bytes.get() > MAX_BYTES_PER_PAGE || self.time.get() > MAX_TIME_PER_PAGE;
            if is_spent || line.len() > MAX_LINE_BYTES {
                break;
            }
            let parsed = html.parse_html_for_line_which_includes_newline(line);
            self.time.set(earlier + started.elapsed());
            self.bytes.update(|bytes| bytes + line.len());
            parsed.ok()?;
            rest = &rest[line.len()..];
        }
        Some((html.finalize(), rest))
    }
}
