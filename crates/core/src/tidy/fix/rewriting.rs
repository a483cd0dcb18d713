//! The repairs that change words within one file.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::audit::Version;
use crate::tidy::draft::{Draft, Splice};
use crate::tidy::entries::entries;
use whydex_text::note::{Frontmatter, quotings};
use whydex_text::{counted, mask_secrets, one_line, shorten};

/// A bare word is safe in YAML, Markdown, JSON strings and URLs alike.
const REDACTED: &str = "REDACTED";
const SUMMARY_CHARS: usize = 100;

#[derive(Default)]
pub(super) struct Rewrite {
    splices: Vec<Splice>,
    /// For each finding that has splices, the text that they point into.
    versions: Vec<Version>,
    lines_to_quote: Vec<u32>,
    redacts: bool,
}

impl Rewrite {
    pub fn cut(&mut self, spans: &[Range<usize>], of: Version) {
        self.splices.extend(spans.iter().cloned().map(Splice::cut));
        self.versions.push(of);
    }

    pub fn redact(&mut self, span: &Range<usize>, of: Version) {
        self.splices.push(Splice::new(span.clone(), REDACTED));
        self.versions.push(of);
        self.redacts = true;
    }

    pub fn quote(&mut self, line: u32) {
        self.lines_to_quote.push(line);
    }

    /// Returns how many findings it mends.
    pub fn add_to(self, draft: &mut Draft, path: &Path) -> Result<usize> {
        let text = draft.text(path)?.unwrap_or_default();
        let masked = mask_secrets(&text);
        let now = Version::of(&masked);
        ensure!(
            self.versions.iter().all(|version| *version == now),
            "{} has changed since it was audited; run the command again",
            path.display()
        );
        // A problem that was reported and not asked for has been kept. Those that only show once
        // another is mended go with it.
        let problems = Frontmatter::find(&masked).problems();
        let mut kept_lines: Vec<u32> = problems.iter().map(|problem| problem.line).collect();
        kept_lines.retain(|line| !self.lines_to_quote.contains(line));

        let splices = outermost(self.splices);
        let summaries = dropped_summaries(&masked, &splices);
        if let Some(first) = summaries.first() {
            draft.remark(format!(
                "{} loses {} with a summary, such as \"{}\". A summary is all that is left of a \
                 missing note, so save any that still holds.",
                path.display(),
                counted(summaries.len(), "dead link"),
                shorten(first, SUMMARY_CHARS)
            ));
        }
        draft.edit(path, |_| splices)?;
        if self.redacts {
            draft.remark(
                "A redacted secret is still valid until you revoke it, and the undo journal keeps \
                 a copy until `whydex undo --purge`.",
            );
        }
        let mut quoted = 0;
        if !self.lines_to_quote.is_empty() {
            // Quotes are worked out on the real text, because a mask may hide one.
            draft.edit(path, |text| {
                let mut quotings = quotings(text);
                quotings.retain(|quoting| !kept_lines.contains(&quoting.line));
                let lines = quotings.iter().map(|quoting| quoting.line);
                quoted = lines
                    .filter(|line| self.lines_to_quote.contains(line))
                    .count();
                let edits = quotings.into_iter().flat_map(|quoting| quoting.edits);
                edits
                    .map(|edit| Splice::new(edit.span, edit.text))
                    .collect()
            })?;
        }
        Ok(self.versions.len() + quoted)
    }
}

/// The summaries of the entries that go whole, which are the cuts that start a line.
fn dropped_summaries(text: &str, splices: &[Splice]) -> Vec<String> {
    let summary = |splice: &Splice| {
        let (before, cut) = (&text[..splice.span.start], &text[splice.span.clone()]);
        let is_whole = splice.text.is_empty() && (before.is_empty() || before.ends_with('\n'));
        let cut = cut.trim_start();
        let entry = entries(cut, |_| true)
            .into_iter()
            .next()
            .filter(|_| is_whole)?;
        Some(one_line(&cut[entry.summary])).filter(|summary| !summary.is_empty())
    };
    splices.iter().filter_map(summary).collect()
}

/// Without those that lie within another, as does a secret in an entry that goes whole.
fn outermost(mut splices: Vec<Splice>) -> Vec<Splice> {
    splices.sort_by_key(|splice| (splice.span.start, std::cmp::Reverse(splice.span.end)));
    splices.dedup_by(|inner, outer| inner.span.end <= outer.span.end);
    splices
}
