//! Finds the entries of a MEMORY.md, tells them from sentences that link to a note, and cuts them.

use std::ops::Range;

use foldhash::HashMap;

use super::exact_text::Splice;
use whydex_text::lines_with_offsets;
use whydex_text::note::{Link, LinkKind, links, without_marker};

/// These part two entries on one line wherever they stand.
const STRONG_SEPARATORS: [char; 3] = ['|', '·', '•'];
/// These also occur within a summary.
const WEAK_SEPARATORS: [char; 7] = [',', ';', '/', '+', '、', '，', '；'];
const SUMMARY_OPENERS: [char; 7] = ['—', '–', '-', ':', '：', '.', '→'];
const EMPHASIS: [char; 3] = ['*', '`', '_'];
/// A label such as "Git and CI:" may stand between a separator and its link.
const MAX_LABEL_WORDS: usize = 3;

/// A link that is in the file in order to list its note.
pub(super) struct IndexEntry {
    pub link: Link,
    /// The words after the link that describe the note. Empty if there are none of its own.
    pub summary: Range<usize>,
    /// The line that it is on, with any lines that continue it.
    line: Range<usize>,
    /// The link with its emphasis, its label and its summary.
    span: Range<usize>,
    /// Where the line's first and next entries start, and how many it has. Links to the web count.
    first_start: usize,
    next_start: Option<usize>,
    entries_on_line: usize,
    /// False where words run on before or after the link, so that it may be a sentence.
    is_plain: bool,
}

/// The splices that remove these entries, which are in the order of the text. A line goes whole
/// once it lists nothing else.
pub(super) fn cuts(text: &str, gone: &[IndexEntry]) -> Vec<Splice> {
    let mut splices = Vec::new();
    for on_line in gone.chunk_by(|a, b| a.line == b.line) {
        let first = &on_line[0];
        if on_line.len() == first.entries_on_line {
            let line = first.line.clone();
            splices.push(Splice::cut(match open_comment(&text[line.clone()]) {
                Some(comment) => line.start..line.start + comment,
                None => line,
            }));
            continue;
        }
        // Neighbours go together, with the separator after them or, at the end, the one before.
        for run in on_line.chunk_by(|a, b| a.next_start == Some(b.span.start)) {
            let (start, last) = (run[0].span.start, &run[run.len() - 1]);
            splices.push(Splice::cut(match last.next_start {
                Some(next) => start..next,
                None => {
                    let before = &text[last.first_start..start];
                    last.first_start + before.trim_end_matches(is_separator).len()..last.span.end
                }
            }));
        }
    }
    splices
}

/// In the order of the text. A bare file name counts only if it `is_known`.
pub(super) fn entries(text: &str, is_known: impl Fn(&Link) -> bool) -> Vec<IndexEntry> {
    let mut links = links(text).into_iter().peekable();
    let mut entries = Vec::new();
    for line in logical_lines(text) {
        let mut on_line = web_links(text, &line);
        while let Some(link) = links.next_if(|link| link.span.start < line.end) {
            if link.span.end <= line.end && (link.kind != LinkKind::Bare || is_known(&link)) {
                on_line.push(Anchor::new(text, link.span.clone(), Some(link)));
            }
        }
        on_line.sort_by_key(|anchor| anchor.span.start);
        entries.extend(entries_on(text, &line, on_line).unwrap_or_default());
    }

    // A line such as "- Never push, see [A](a.md)" is A's entry only if A has no plainer one.
    let mut chosen = HashMap::<String, usize>::default();
    let name = |entry: &IndexEntry| {
        let target = &entry.link.target;
        let file = target.rsplit('/').next().unwrap_or(target);
        file.trim_end_matches(".md").to_owned()
    };
    let (plain, doubtful): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.is_plain);
    for entry in plain.into_iter().chain(doubtful) {
        chosen.entry(name(entry)).or_insert(entry.span.start);
    }
    entries.retain(|entry| entry.is_plain || chosen[&name(entry)] == entry.span.start);
    entries
}

/// Each line with its line end, and with the indented lines on which it is wrapped.
pub(super) fn logical_lines(text: &str) -> Vec<Range<usize>> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines: Vec<Range<usize>> = Vec::new();
    let mut opening = "";
    for (start, line) in lines_with_offsets(text) {
        let end = text.len().min(start + line.len() + 1);
        let follows_words = text[..start]
            .trim_end()
            .ends_with(|c: char| c.is_alphabetic() || c == ',');
        let goes_on = !opening.trim().is_empty()
            && !line.trim().is_empty()
            && indent(line) > indent(opening)
            && !is_item(line)
            && (follows_words || !line.trim_start().starts_with('['));
        match lines.last_mut() {
            Some(last) if goes_on => last.end = end,
            _ => {
                lines.push(start..end);
                opening = line;
            }
        }
    }
    lines
}

/// A link with its emphasis. A link to the web has no `link`.
struct Anchor {
    span: Range<usize>,
    link: Option<Link>,
}

impl Anchor {
    fn new(text: &str, mut span: Range<usize>, link: Option<Link>) -> Self {
        for mark in ["`", "**", "*"] {
            if text[..span.start].ends_with(mark) && text[span.end..].starts_with(mark) {
                span = span.start - mark.len()..span.end + mark.len();
            }
        }
        Self { span, link }
    }
}

fn web_links(text: &str, line: &Range<usize>) -> Vec<Anchor> {
    let words = &text[line.clone()];
    let anchor = |(middle, _)| {
        let start = words[..middle].rfind('[')?;
        let end = middle + words[middle..].find(')')? + 1;
        let is_web = words[middle..end].contains("://");
        is_web.then(|| Anchor::new(text, line.start + start..line.start + end, None))
    };
    words.match_indices("](http").filter_map(anchor).collect()
}

/// `None` if the line has no link, or is a sentence.
fn entries_on(text: &str, line: &Range<usize>, anchors: Vec<Anchor>) -> Option<Vec<IndexEntry>> {
    let mut anchors = anchors.into_iter();
    let first = anchors.next()?;
    let is_plain = opening(text, line, &first)?;
    let words = &text[line.clone()];
    let is_row = words.trim_start().starts_with('|');
    let words = &words[..open_comment(words).unwrap_or(words.len())];
    let line_end = line.start + words.trim_end().len();

    // Where each listed link starts, with its label. The other links are within summaries.
    let (first_start, mut previous_end) = (first.span.start, first.span.end);
    let mut listed = vec![(first_start, first)];
    for anchor in anchors {
        if anchor.span.start < previous_end || anchor.span.end > line_end {
            continue;
        }
        let follows_listed = listed[listed.len() - 1].1.span.end == previous_end;
        let gap = &text[previous_end..anchor.span.start];
        let after = &text[anchor.span.end..line_end];
        previous_end = anchor.span.end;
        if is_row && gap.contains('|') {
            break;
        }
        if let Some(label) = label_if_listed(gap, after, follows_listed) {
            listed.push((anchor.span.start - label.len(), anchor));
        }
    }

    let starts: Vec<usize> = listed.iter().map(|(start, _)| *start).collect();
    let mut entries = Vec::new();
    let mut shares_summary = false;
    for (nth, (start, anchor)) in listed.into_iter().enumerate() {
        let next_start = starts.get(nth + 1).copied();
        let rest = &text[anchor.span.end..next_start.unwrap_or(line_end).max(anchor.span.end)];
        // In "[A], [B] — both of them", the summary is not B's alone.
        let own = if shares_summary || is_row && starts.len() > 1 {
            ""
        } else {
            rest.trim_end_matches(is_separator)
        };
        shares_summary = own.is_empty() && !rest.contains(STRONG_SEPARATORS);
        let end = anchor.span.end + own.len();
        let summary = own.trim_start_matches(|c| is_separator(c) || SUMMARY_OPENERS.contains(&c));
        if let Some(link) = anchor.link {
            entries.push(IndexEntry {
                link,
                summary: end - summary.len()..end,
                line: line.clone(),
                span: start..end,
                first_start,
                next_start,
                entries_on_line: starts.len(),
                is_plain,
            });
        }
    }
    Some(entries)
}

/// `Some(true)` if the line plainly lists its first link, as "- [A](a.md) — x" does, and
/// `Some(false)` if it may, as "- See [A](a.md)" does. `None` for a sentence.
fn opening(text: &str, line: &Range<usize>, first: &Anchor) -> Option<bool> {
    let before = &text[line.start..first.span.start];
    let after = text[first.span.end..line.end].trim_start_matches(' ');
    let runs_on = after.starts_with(char::is_alphabetic);
    let words_before = without_marker(before)
        .split_whitespace()
        .filter(|word| word.contains(char::is_alphabetic))
        .count();
    if before.trim_start().starts_with('|') {
        return Some(true);
    }
    if words_before == 0 {
        return (!runs_on || is_item(before)).then_some(!runs_on);
    }
    let may_be_entry = first.link.as_ref().is_none_or(|link| link.is_entry(text));
    let is_followed_by_remark = runs_on || after.starts_with(',') && !after.contains('[');
    (may_be_entry && !before.contains('\n') && !is_followed_by_remark).then_some(false)
}

/// If a link is listed beside the one before it, the label that stands in front of it.
fn label_if_listed<'a>(gap: &'a str, after: &str, follows_listed: bool) -> Option<&'a str> {
    if follows_listed && gap.chars().all(is_separator) {
        return Some("");
    }
    if let Some((_, label)) = gap.rsplit_once(STRONG_SEPARATORS) {
        let label = label.trim_start();
        let is_label = label
            .trim_end()
            .trim_end_matches(EMPHASIS)
            .ends_with([':', '：'])
            && label.split_whitespace().count() <= MAX_LABEL_WORDS;
        if label.is_empty() || is_label {
            return Some(label);
        }
    }
    let has_summary = after.trim_start().starts_with(['—', '–', '(']) || after.starts_with(" - ");
    (has_summary && gap.trim_end().ends_with(WEAK_SEPARATORS)).then_some("")
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || STRONG_SEPARATORS.contains(&c) || WEAK_SEPARATORS.contains(&c)
}

fn is_item(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with('|') || without_marker(line).len() < line.len()
}

/// Where a comment starts that goes on below the line.
fn open_comment(line: &str) -> Option<usize> {
    line.rfind("<!--")
        .filter(|&start| !line[start..].contains("-->"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tidy::exact_text::spliced;

    fn forget_a(index: &str) -> String {
        let name = |link: &Link| link.target.trim_end_matches(".md").to_owned();
        let mut gone = entries(index, |link| ["a", "b", "c"].contains(&&*name(link)));
        gone.retain(|entry| name(&entry.link) == "a");
        spliced(index, cuts(index, &gone))
    }

    #[test]
    fn an_entry_goes_whole() {
        for entry in [
            "- [A](a.md)\n",
            "- [A](a.md) — see CLAUDE.md\n",
            "- [A](a.md) — deploy on Fridays, see [[b]]\n",
            "- [A](a.md) — replaces [B](b.md), [C](c.md) and [docs](https://example.com)\n",
            "- [A](a.md) deploy on Fridays\n",
            "- See [A](a.md). It follows from [[b]].\n",
            "- **Deploys** → `a.md`\n",
            "1. [A](a.md) —\n   wrapped, like\n   [B](b.md)\n",
            "| [A](a.md) | see [B](b.md) |\n",
            "[A](a.md) — no bullet\n",
        ] {
            let index = format!("# T\n{entry}- [B](b.md)\n");
            assert_eq!(forget_a(&index), "# T\n- [B](b.md)\n", "{entry}");
        }
    }

    #[test]
    fn on_a_shared_line_only_its_part_goes() {
        for (before, after) in [
            ("- [A](a.md), [B](b.md)\n", "- [B](b.md)\n"),
            ("- [B](b.md), [A](a.md) — both\n", "- [B](b.md) — both\n"),
            ("- Git: b.md · **[[a]]**\n", "- Git: b.md\n"),
            ("- [A](a.md) — x · [B](b.md) — y\n", "- [B](b.md) — y\n"),
            ("- [B](b.md) — y; [A](a.md) — x\n", "- [B](b.md) — y\n"),
            ("- [[b]] | [[a]] | [[c]]\n", "- [[b]] | [[c]]\n"),
            (
                "- [A](a.md), [web](https://x.y)\n",
                "- [web](https://x.y)\n",
            ),
            ("| [B](b.md), [A](a.md) | x |\n", "| [B](b.md) | x |\n"),
            (
                "- [A](a.md) <!-- old\nhidden -->\n",
                "<!-- old\nhidden -->\n",
            ),
        ] {
            assert_eq!(forget_a(before), after);
        }
    }

    #[test]
    fn a_sentence_keeps_its_words() {
        for sentence in [
            "Deploy on Tuesdays (`a.md`).\n",
            "a.md is out of date.\n",
            "[A](a.md) is out of date.\n",
            "- Never deploy on a Friday or at night (a.md)\n",
            "- Always run [the linter](a.md) before pushing\n",
            "- [B](b.md) — like [A](a.md), but for tags\n",
            "- [B](b.md) — see [[c]], [[a]]\n",
            "- [Docs](https://example.com) — see [A](a.md)\n",
            "```\n- [A](a.md)\n```\n",
        ] {
            assert_eq!(forget_a(sentence), sentence);
        }
        for sentence in ["- Never push, see [A](a.md)\n", "- [A](a.md) says why\n"] {
            assert_eq!(forget_a(&format!("{sentence}- [A](a.md)\n")), sentence);
        }
    }
}
