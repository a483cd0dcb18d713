//! The repairs that change words within one file.

use std::path::Path;

use anyhow::{Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

use crate::audit::{Finding, Repair};
use crate::tidy::draft::Draft;
use crate::tidy::entries::entries;
use crate::tidy::exact_text::Splice;
use whydex_text::note::{Frontmatter, quotings};
use whydex_text::{counted, mask_secrets, one_line, shorten};

/// A bare word is safe in YAML, Markdown, JSON strings and URLs alike.
const REDACTED: &str = "REDACTED";
const SUMMARY_CHARS: usize = 100;

/// Cuts, redacts and quotes as the `findings` in the file ask. Returns how many it mends.
pub(super) fn rewrite(draft: &mut Draft, path: &Path, findings: &[&Finding]) -> Result<usize> {
    let text = draft.text(path)?.unwrap_or_default();
    let masked = mask_secrets(&text);
    let text_hash = xxh3_64(masked.as_bytes());
    let (mut splices, mut lines_to_quote) = (Vec::new(), Vec::new());
    for finding in findings {
        match &finding.repair {
            Some(Repair::Cut(spans)) => splices.extend(spans.iter().cloned().map(Splice::cut)),
            Some(Repair::Redact(span)) => splices.push(Splice::new(span.clone(), REDACTED)),
            _ => {
                lines_to_quote.push(finding.line);
                continue;
            }
        }
        ensure!(
            finding.text_hash == text_hash,
            "{} has changed since it was audited; run the command again",
            path.display()
        );
    }
    let redacts = splices.iter().any(|splice| splice.text == REDACTED);
    // Of a splice within another, such as a secret in an entry that goes whole, the outer stays.
    splices.sort_by_key(|splice| (splice.span.start, std::cmp::Reverse(splice.span.end)));
    splices.dedup_by(|inner, outer| inner.span.end <= outer.span.end);

    let summary = |splice| dropped_summary(&masked, splice);
    let summaries: Vec<String> = splices.iter().filter_map(summary).collect();
    if let Some(first) = summaries.first() {
        draft.remark(format!(
            "{} loses {} with a summary, such as \"{}\". A summary is all that is left of a \
             missing note, so save any that still holds.",
            path.display(),
            counted(summaries.len(), "dead link"),
            shorten(first, SUMMARY_CHARS)
        ));
    }
    if redacts {
        draft.remark(
            "A redacted secret is still valid until you revoke it, and the undo journal keeps a \
             copy until `whydex undo --purge`.",
        );
    }
    draft.edit(path, |_| splices)?;
    let mut mended = findings.len() - lines_to_quote.len();
    if !lines_to_quote.is_empty() {
        mended += quote(draft, path, &masked, &lines_to_quote)?;
    }
    Ok(mended)
}

/// Puts the frontmatter values on these `lines` in quotes. Returns on how many lines it could.
fn quote(draft: &mut Draft, path: &Path, audited: &str, lines: &[u32]) -> Result<usize> {
    // A problem that the audit reported on another line is one that the user has kept. But YAML
    // stops at its first error, and the problems that were hidden behind that are mended with it.
    let problems = Frontmatter::find(audited).problems();
    let is_kept = |line| !lines.contains(&line) && problems.iter().any(|it| it.line == line);
    let mut quoted = 0;
    // Quotes are worked out on the real text, because a mask may hide one.
    draft.edit(path, |text| {
        let mut splices = Vec::new();
        for quoting in quotings(text).into_iter().filter(|it| !is_kept(it.line)) {
            quoted += usize::from(lines.contains(&quoting.line));
            let edits = quoting.edits.into_iter();
            splices.extend(edits.map(|edit| Splice::new(edit.span, edit.text)));
        }
        splices
    })?;
    Ok(quoted)
}

/// The summary of an entry that goes whole, which it does if the cut starts a line.
fn dropped_summary(text: &str, splice: &Splice) -> Option<String> {
    let before = &text[..splice.span.start];
    if !splice.text.is_empty() || !before.is_empty() && !before.ends_with('\n') {
        return None;
    }
    let cut = text[splice.span.clone()].trim_start();
    let entry = entries(cut, |_| true).into_iter().next()?;
    Some(one_line(&cut[entry.summary])).filter(|summary| !summary.is_empty())
}
