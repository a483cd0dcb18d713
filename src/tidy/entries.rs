//! Takes a note's entry out of a MEMORY.md, and puts it back into one that has been edited since.

use std::ops::Range;

use similar::{DiffOp, TextDiff};

use super::exact_text::ExactText;
use crate::note::{Link, LinkKind, links, without_marker};

/// What a link leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Leads {
    ToForgotten,
    ToOtherNote,
    Elsewhere,
}

/// Also gives the lines, as numbered before, on which some text about a forgotten note has to stay.
pub(super) fn without_entries(index: &[u8], leads: impl Fn(&Link) -> Leads) -> (Vec<u8>, Vec<u32>) {
    let file = ExactText::new(index);
    let (text, lines) = (&*file.text, file.lines());
    let links: Vec<(Link, Leads)> = links(text)
        .into_iter()
        .map(|link| (leads(&link), link))
        .map(|(leads, link)| (link, leads))
        .collect();
    let on = |line: &Range<usize>| {
        let from = |offset| links.partition_point(|(link, _)| link.span.start < offset);
        &links[from(line.start)..from(line.end)]
    };
    let indent =
        |line: &Range<usize>| text[line.clone()].len() - text[line.clone()].trim_start().len();
    let is_item = |line: &Range<usize>| {
        let line = text[line.clone()].trim_start();
        line.starts_with('|') || without_marker(line).len() < line.len()
    };
    let (mut cuts, mut kept_lines) = (Vec::new(), Vec::new());
    for (nth, line) in lines.iter().enumerate() {
        let (gone, kept): (Vec<_>, Vec<_>) = on(line)
            .iter()
            .partition(|(_, leads)| *leads == Leads::ToForgotten);
        let Some((first, _)) = gone.first() else {
            continue;
        };
        let has_other_links = kept
            .iter()
            .any(|(link, leads)| link.kind != LinkKind::Bare || *leads == Leads::ToOtherNote)
            || text[line.clone()].matches("](").count()
                > gone
                    .iter()
                    .filter(|(link, _)| link.kind == LinkKind::Markdown)
                    .count();
        let opens_comment = text[line.clone()]
            .rsplit_once("<!--")
            .is_some_and(|(_, comment)| !comment.contains("-->"));
        if !has_other_links && !opens_comment && first.is_entry(text) {
            let goes_on = |next: &&Range<usize>| {
                indent(next) > indent(line)
                    && indent(next) < next.len()
                    && !is_item(next)
                    && on(next).is_empty()
            };
            cuts.push(
                line.start
                    ..lines[nth + 1..]
                        .iter()
                        .take_while(goes_on)
                        .last()
                        .unwrap_or(line)
                        .end,
            );
        } else if has_other_links || first.is_entry(text) {
            cuts.extend(
                gone.iter()
                    .map(|(link, _)| with_its_separator(text, link.span.clone())),
            );
            let has_summary = |(link, _): &&(Link, Leads)| {
                text[link.span.end..]
                    .trim_start_matches([' ', '*', '`'])
                    .starts_with(['—', '–', '-', ':', '.'])
            };
            kept_lines.extend(gone.iter().any(has_summary).then_some(nth as u32 + 1));
        } else {
            kept_lines.push(nth as u32 + 1);
        }
    }
    (
        file.spliced(cuts.into_iter().map(|cut| (cut, Vec::new())).collect()),
        kept_lines,
    )
}

/// A link among others takes its emphasis and one separator with it.
fn with_its_separator(text: &str, mut span: Range<usize>) -> Range<usize> {
    const SEPARATORS: [&str; 7] = [" | ", ", ", " · ", "; ", " / ", " • ", "、"];
    for mark in ["`", "**"] {
        if text[..span.start].ends_with(mark) && text[span.end..].starts_with(mark) {
            span = span.start - mark.len()..span.end + mark.len();
        }
    }
    let is_table_row = text[..span.start]
        .rsplit('\n')
        .next()
        .is_some_and(|before| before.trim_start().starts_with('|'));
    let separators = &SEPARATORS[usize::from(is_table_row)..];
    let after = separators
        .iter()
        .find(|separator| text[span.end..].starts_with(**separator));
    let before = separators
        .iter()
        .find(|separator| text[..span.start].ends_with(**separator));
    match (before, after) {
        (_, Some(after)) => span.start..span.end + after.len(),
        (Some(before), None) => span.start - before.len()..span.end,
        (None, None) => span,
    }
}

/// `now` with the lines that went missing between `before` and `after`. No text of `now` is lost.
pub(super) fn with_entries_back(before: &[u8], after: &[u8], now: &[u8]) -> Vec<u8> {
    let [before, after, now] = [before, after, now].map(ExactText::new);
    let bare = |file: &'_ ExactText<'_>| file.text.lines().map(str::to_owned).collect::<Vec<_>>();
    let (old, cut, current) = (bare(&before), bare(&after), bare(&now));
    let (old_spans, spans) = (before.lines(), now.lines());
    let line_end =
        if now.text.contains("\r\n") || !now.text.contains('\n') && before.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
    let find = |line: &String| {
        current
            .iter()
            .position(|found| found == line)
            .filter(|_| !line.trim().is_empty())
    };
    let targets = |text: &str| {
        links(text)
            .into_iter()
            .map(|link| (link.kind, link.target))
            .collect::<Vec<_>>()
    };
    let (linked_now, linked_after) = (targets(&now.text), targets(&after.text));
    let is_back = |line: &String| {
        let lost: Vec<_> = targets(line.trim_start())
            .into_iter()
            .filter(|target| !linked_after.contains(target))
            .collect();
        find(line).is_some()
            || !lost.is_empty() && lost.iter().all(|target| linked_now.contains(target))
    };
    let original = |nth: usize| {
        before.bytes_for(
            old_spans[nth].start..old_spans[nth].start + old[nth].len(),
            &now,
        )
    };

    let mut splices = Vec::new();
    let mut needs_line_end = !now.text.is_empty() && !now.text.ends_with('\n');
    let [old_lines, cut_lines] =
        [&old, &cut].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    for step in TextDiff::from_slices(&old_lines, &cut_lines)
        .ops()
        .iter()
        .filter(|step| !matches!(step, DiffOp::Equal { .. }))
    {
        let mut shortened = step.new_range().peekable();
        for nth in step.old_range().filter(|&nth| !is_back(&old[nth])) {
            // A line that lost one of its links is restored in place, if it is still as we left it.
            let remains = shortened.next_if(|&at| is_subsequence(&cut[at], &old[nth]));
            if let Some(at) = remains.and_then(|at| find(&cut[at])) {
                splices.push((
                    spans[at].start..spans[at].start + current[at].len(),
                    original(nth),
                ));
                continue;
            }
            let beside_fellows = remains
                .map(|at| links_back(&old[nth], &cut[at], &now))
                .unwrap_or_default();
            if !beside_fellows.is_empty() {
                splices.extend(beside_fellows);
                continue;
            }
            let below_neighbour = old[..step.old_range().start]
                .iter()
                .rev()
                .find_map(find)
                .map(|at| spans[at].end);
            let at = below_neighbour
                .or_else(|| old[nth..].iter().find_map(find).map(|at| spans[at].start))
                .unwrap_or(now.text.len());
            let lead = if at == now.text.len() && std::mem::take(&mut needs_line_end) {
                line_end
            } else {
                ""
            };
            splices.push((
                at..at,
                [now.encode(lead), original(nth), now.encode(line_end)].concat(),
            ));
        }
    }
    now.spliced(splices)
}

/// Puts each link that `line` lost beside one that it shared the line with, if any of those is still there.
fn links_back(line: &str, shortened: &str, now: &ExactText<'_>) -> Vec<(Range<usize>, Vec<u8>)> {
    let (line, present) = (line.trim_start(), links(&now.text));
    let (all, kept) = (links(line), links(shortened.trim_start()));
    let is_among = |link: &Link, others: &'_ [Link]| {
        others
            .iter()
            .position(|other| (other.kind, &other.target) == (link.kind, &link.target))
    };
    let span_now = |link: &Link| {
        Some(
            present[is_among(link, &kept).and(is_among(link, &present))?]
                .span
                .clone(),
        )
    };
    let put_back = |(nth, link): (usize, &Link)| {
        let text = &line[link.span.clone()];
        let before_next = all[nth..]
            .iter()
            .find_map(span_now)
            .map(|next| (next.start, format!("{text}, ")));
        let (at, text) = before_next.or_else(|| {
            all[..nth]
                .iter()
                .rev()
                .find_map(span_now)
                .map(|last| (last.end, format!(", {text}")))
        })?;
        Some((at..at, now.encode(&text)))
    };
    all.iter()
        .enumerate()
        .filter(|(_, link)| is_among(link, &kept).is_none())
        .filter_map(put_back)
        .collect()
}

fn is_subsequence(part: &str, whole: &str) -> bool {
    let mut rest = whole.chars();
    part.chars().all(|wanted| rest.any(|c| c == wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn forget_a(index: &[u8]) -> Vec<u8> {
        without_entries(index, |link| match link.target.trim_end_matches(".md") {
            "a" => Leads::ToForgotten,
            "b" => Leads::ToOtherNote,
            _ => Leads::Elsewhere,
        })
        .0
    }

    #[test]
    fn takes_out_the_entry_and_nothing_else() {
        for (before, after) in [
            (
                "# T\r\n- [A](a.md) — see CLAUDE.md\r\n- [B](b.md)",
                "# T\r\n- [B](b.md)",
            ),
            ("- [B](b.md)\n- [A](a.md)", "- [B](b.md)\n"),
            ("- [A](a.md), [B](b.md)\n", "- [B](b.md)\n"),
            ("- Git: b.md · **[[a]]**\n", "- Git: b.md\n"),
            (
                "- [A](a.md) [docs](https://example.com)\n",
                "-  [docs](https://example.com)\n",
            ),
            (
                "| [A](a.md) | x |\n| [B](b.md) | y |\n",
                "| [B](b.md) | y |\n",
            ),
            ("1. [A](a.md) —\n   wrapped\n\n   kept\n", "\n   kept\n"),
            (
                "Deploy on Tuesdays (`a.md`).\n",
                "Deploy on Tuesdays (`a.md`).\n",
            ),
            ("a.md is out of date.\n", "a.md is out of date.\n"),
            (
                "- Never deploy on a Friday or at night (a.md)\n",
                "- Never deploy on a Friday or at night (a.md)\n",
            ),
            ("- [A](a.md) | [B](b.md)\n", "- [B](b.md)\n"),
            (
                "- [A](a.md) <!-- old\nhidden -->\n",
                "-  <!-- old\nhidden -->\n",
            ),
            (
                "\u{feff}- [A](a.md)\r- [B](b.md)\r",
                "\u{feff}- [B](b.md)\r",
            ),
            ("```\n- [A](a.md)\n```\n", "```\n- [A](a.md)\n```\n"),
        ] {
            assert_eq!(
                String::from_utf8(forget_a(before.as_bytes())).unwrap(),
                after
            );
        }
    }

    #[test]
    fn keeps_stray_bytes_and_utf16() {
        assert_eq!(
            forget_a(b"caf\xe9\n- [A](a.md) \xff\nend\xfe"),
            b"caf\xe9\nend\xfe"
        );
        let utf16 = |text: &str| {
            text.encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>()
        };
        assert_eq!(
            forget_a(&utf16("\u{feff}🦀\r\n- [A](a.md)\r\nend")),
            utf16("\u{feff}🦀\r\nend")
        );
    }

    #[test]
    fn puts_the_entry_back_among_later_edits() {
        for (before, now, restored) in [
            (
                "# T\n- [A](a.md)\n- [B](b.md)\n",
                "# T\n- [B](b.md)\n- new\n",
                "# T\n- [A](a.md)\n- [B](b.md)\n- new\n",
            ),
            (
                "- [A](a.md)\n- [B](b.md)\n",
                "new\r\n- [B](b.md)\r\n",
                "new\r\n- [A](a.md)\r\n- [B](b.md)\r\n",
            ),
            (
                "- [A](a.md), [B](b.md)\n",
                "new\n- [B](b.md)\n",
                "new\n- [A](a.md), [B](b.md)\n",
            ),
            (
                "- [A](a.md), [B](b.md), [C](c.md)\n",
                "- [C](c.md)\n",
                "- [A](a.md), [C](c.md)\n",
            ),
            (
                "- [A](a.md)\n",
                "- [D](d.md) replaces a.md\n",
                "- [D](d.md) replaces a.md\n- [A](a.md)\n",
            ),
            (
                "old\n- [A](a.md)\n",
                "rewritten",
                "rewritten\n- [A](a.md)\n",
            ),
            (
                "- [A](a.md) — old\n",
                "- [A](a.md) — newer\n",
                "- [A](a.md) — newer\n",
            ),
        ] {
            let merged = with_entries_back(
                before.as_bytes(),
                &forget_a(before.as_bytes()),
                now.as_bytes(),
            );
            assert_eq!(String::from_utf8(merged).unwrap(), restored);
        }
    }
}
