//! Takes an edit back out of a file that has been edited again since, keeping the later edits.
//!
//! Three versions take part: the file `before` the edit, the file `after` it, and the file `now`.

use std::ops::Range;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use similar::{DiffOp, TextDiff};

use super::entries::{Leads, entries, logical_lines, without_entries};
use super::exact_text::{ExactText, Splice, spliced};
use whydex_text::note::links;

/// How many lines ahead an edited line is looked for.
const SEARCH_WINDOW: usize = 50;
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Reverted {
    pub bytes: Vec<u8>,
    /// False if some line has been rewritten since, so that its change could not be taken back.
    pub is_whole: bool,
}

/// A wrapped line counts as one, so that two entries with the same second line are not confused.
struct Lines<'a> {
    /// Without their last line ends.
    texts: Vec<&'a str>,
    spans: Vec<Range<usize>>,
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        let spans = logical_lines(text);
        let bare = |span: &Range<usize>| text[span.clone()].trim_end_matches('\n');
        Self {
            texts: spans.iter().map(bare).collect(),
            spans,
        }
    }

    fn bare_span(&self, nth: usize) -> Range<usize> {
        self.spans[nth].start..self.spans[nth].start + self.texts[nth].len()
    }
}

pub(super) fn revert(before: &[u8], after: &[u8], now: &[u8]) -> Reverted {
    let (before_file, after_file) = (ExactText::new(before), ExactText::new(after));
    let now_file = ExactText::new(now).or_line_end_of(&before_file);
    let [before, after, now] = [&before_file, &after_file, &now_file].map(|f| Lines::of(&f.text));
    let by_edit = align(&before.texts, &after.texts, false);
    let since = align(&after.texts, &now.texts, true);
    let present: Vec<Option<usize>> = by_edit.iter().map(|&nth| since[nth?]).collect();
    let newcomers = Newcomers::of(&after_file.text, &now_file.text, &now, &since);
    let original = |nth: usize| before_file.bytes_for(before.bare_span(nth), &now_file);

    let mut is_whole = true;
    let mut splices = Vec::new();
    let inherited: HashSet<usize> = by_edit.iter().flatten().copied().collect();
    for added in (0..after.texts.len()).filter(|nth| !inherited.contains(nth)) {
        match since[added] {
            Some(at) if now.texts[at] == after.texts[added] => {
                splices.push((now.spans[at].clone(), Vec::new()));
            }
            Some(_) => is_whole = false,
            None => {}
        }
    }

    let mut needs_line_end = !now_file.text.is_empty() && !now_file.text.ends_with('\n');
    for (nth, &line) in before.texts.iter().enumerate() {
        let edited = by_edit[nth].map(|at| after.texts[at]);
        let returning = match (edited, present[nth]) {
            (Some(edited), _) if edited == line => continue,
            (None, _) if newcomers.include(line) => continue,
            (None, _) => original(nth),
            (Some(_), Some(at)) if now.texts[at] == line => continue,
            (Some(edited), Some(at)) if now.texts[at] == edited => {
                splices.push((now.bare_span(at), original(nth)));
                continue;
            }
            (Some(edited), at) => {
                let lost = lost_entries(line, edited);
                if lost.as_ref().is_some_and(|lost| newcomers.include(lost)) {
                    continue;
                }
                if let Some(at) = at
                    && let Some(merged) = revert_words(line, edited, now.texts[at])
                {
                    splices.push((now.bare_span(at), now_file.encode(&merged)));
                    continue;
                }
                let Some(lost) = lost else {
                    is_whole &= at.is_none();
                    continue;
                };
                now_file.encode(&lost)
            }
        };
        let at = place_for(nth, &present, &now).unwrap_or(now_file.text.len());
        let mut bytes = Vec::new();
        if at == now_file.text.len() && needs_line_end {
            needs_line_end = false;
            bytes.extend(now_file.encode("\n"));
        }
        bytes.extend(returning);
        bytes.extend(now_file.encode("\n"));
        splices.push((at..at, bytes));
    }
    Reverted {
        bytes: now_file.spliced_with_bytes(splices),
        is_whole,
    }
}

/// Where line `nth` returns: beside a neighbour, or else by the nearest line that is still there.
fn place_for(nth: usize, present: &[Option<usize>], now: &Lines<'_>) -> Option<usize> {
    let above = present[..nth].iter().rev().find_map(|&at| at);
    let below = present[nth + 1..].iter().find_map(|&at| at);
    let below_above = above.map(|at| now.spans[at].end);
    below_above.or(below.map(|at| now.spans[at].start))
}

/// What has been added since the edit. A line that someone has put back is not put back twice.
struct Newcomers<'a> {
    lines: HashSet<&'a str>,
    listed: HashSet<String>,
}

impl<'a> Newcomers<'a> {
    fn of(after: &str, now_text: &str, now: &Lines<'a>, since: &[Option<usize>]) -> Self {
        let known: HashSet<usize> = since.iter().flatten().copied().collect();
        let new_lines = (0..now.texts.len()).filter(|nth| !known.contains(nth));
        let mut listed: HashSet<String> = listed_in(now_text).collect();
        for target in listed_in(after) {
            listed.remove(&target);
        }
        Self {
            lines: new_lines.map(|nth| now.texts[nth]).collect(),
            listed,
        }
    }

    fn include(&self, line: &str) -> bool {
        let targets: Vec<String> = listed_in(line.trim_start()).collect();
        let is_listed = |target| self.listed.contains(target);
        (!line.trim().is_empty() && self.lines.contains(line))
            || (!targets.is_empty() && targets.iter().all(is_listed))
    }
}

fn listed_in(text: &str) -> impl Iterator<Item = String> {
    let listed = entries(text, |_| true).into_iter();
    listed.map(|entry| entry.link.target)
}

/// If the edit cut entries out of a shared line: a line of those entries alone.
fn lost_entries(line: &str, edited: &str) -> Option<String> {
    let (line, edited) = (line.trim_start(), edited.trim_start());
    let remaining: Vec<String> = listed_in(edited).collect();
    if listed_in(line).count() <= remaining.len() {
        return None;
    }
    let cuts = without_entries(line, |link| {
        if remaining.contains(&link.target) {
            Leads::ToForgotten
        } else {
            Leads::ToOtherNote
        }
    });
    Some(spliced(line, cuts))
}

/// For each old line, the new line that it became, whether or not it was edited.
fn align(old: &[&str], new: &[&str], follows_moves: bool) -> Vec<Option<usize>> {
    let mut became = vec![None; old.len()];
    let mut is_taken = vec![false; new.len()];
    let steps = diff(old, new);
    for step in steps
        .iter()
        .filter(|step| matches!(step, DiffOp::Equal { .. }))
    {
        for (from, to) in step.old_range().zip(step.new_range()) {
            became[from] = Some(to);
            is_taken[to] = true;
        }
    }
    if follows_moves {
        let mut free: HashMap<&str, usize> = (0..new.len())
            .filter(|&to| !is_taken[to] && !new[to].trim().is_empty())
            .map(|to| (new[to], to))
            .collect();
        for from in 0..old.len() {
            if became[from].is_none()
                && let Some(to) = free.remove(old[from])
            {
                became[from] = Some(to);
                is_taken[to] = true;
            }
        }
    }
    for step in steps
        .iter()
        .filter(|step| matches!(step, DiffOp::Replace { .. }))
    {
        let mut candidates = step.new_range();
        for from in step.old_range() {
            let mut free = candidates.clone().take(SEARCH_WINDOW);
            if became[from].is_none()
                && let Some(to) = free.find(|&to| !is_taken[to] && are_alike(old[from], new[to]))
            {
                became[from] = Some(to);
                candidates.start = to + 1;
            }
        }
    }
    became
}

fn diff(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let diff = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_slices(old, new);
    diff.ops().to_vec()
}

/// Whether one line could be an edit of the other: they list the same note, or share most words.
fn are_alike(old: &str, new: &str) -> bool {
    let ours: Vec<String> = listed_in(old.trim_start()).collect();
    if listed_in(new.trim_start()).any(|target| ours.contains(&target)) {
        return true;
    }
    let words = |line| -> HashSet<&str> {
        let mut words: HashSet<&str> = tokens(line).into_iter().collect();
        words.retain(|token| token.contains(char::is_alphanumeric));
        words
    };
    let (ours, theirs) = (words(old), words(new));
    2 * ours.intersection(&theirs).count() > ours.len().min(theirs.len())
}

/// Links, words and single other characters, which together make up the line.
fn tokens(line: &str) -> Vec<&str> {
    let link_ends: HashMap<usize, usize> = links(line)
        .into_iter()
        .map(|link| (link.span.start, link.span.end))
        .collect();
    let (mut tokens, mut start) = (Vec::new(), 0);
    while let Some(first) = line[start..].chars().next() {
        let word = line[start..].split(|c: char| !c.is_alphanumeric()).next();
        let length = word.map_or(0, str::len).max(first.len_utf8());
        let end = link_ends.get(&start).copied().unwrap_or(start + length);
        tokens.push(&line[start..end]);
        start = end;
    }
    tokens
}

/// The same merge within one line. `None` if both edits touch the same words.
fn revert_words(before: &str, after: &str, now: &str) -> Option<String> {
    let (mut ours, theirs) = (word_changes(after, before), word_changes(after, now));
    ours.retain(|change| !theirs.contains(change));
    let collide = |a: &Splice, b: &Splice| a.span.start < b.span.end && b.span.start < a.span.end;
    if ours.iter().any(|a| theirs.iter().any(|b| collide(a, b))) {
        return None;
    }
    ours.extend(theirs);
    Some(spliced(after, ours))
}

fn word_changes(from: &str, to: &str) -> Vec<Splice> {
    let (old, new) = (tokens(from), tokens(to));
    let offset = |nth: usize| old[..nth].iter().map(|token| token.len()).sum();
    diff(&old, &new)
        .iter()
        .filter(|step| !matches!(step, DiffOp::Equal { .. }))
        .map(|step| {
            let span = offset(step.old_range().start)..offset(step.old_range().end);
            Splice::new(span, new[step.new_range()].concat())
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_the_edit_back_and_keeps_later_ones() {
        for [before, after, now, reverted] in [
            [
                "T\n- [[a]]\n- [[b]]\n",
                "T\n- [[b]]\n",
                "T\n- [[b]]\nx\n",
                "T\n- [[a]]\n- [[b]]\nx\n",
            ],
            [
                "- [[a]]\n- [[b]]\n",
                "- [[b]]\n",
                "x\r\n- [[b]]\r\n",
                "x\r\n- [[a]]\r\n- [[b]]\r\n",
            ],
            [
                "- [[a]], [[b]]\n",
                "- [[b]]\n",
                "x\n- [[b]]\n",
                "x\n- [[a]], [[b]]\n",
            ],
            [
                "- [[a]], [[b]], [[c]]\n",
                "- [[b]], [[c]]\n",
                "- [[c]]\n",
                "- [[a]], [[c]]\n",
            ],
            ["- [[a]], [[b]]\n", "- [[b]]\n", "", "- [[a]]\n"],
            [
                "- [[a]]\n",
                "",
                "- [[d]] replaces [[a]]\n",
                "- [[d]] replaces [[a]]\n- [[a]]\n",
            ],
            [
                "old\n- [[a]]\n",
                "old\n",
                "rewritten",
                "rewritten\n- [[a]]\n",
            ],
            [
                "- [[a]] — old\n",
                "",
                "- [[a]] — newer\n",
                "- [[a]] — newer\n",
            ],
            // Two entries have the same second line.
            [
                "- [[a]]\n  same\n- [[b]]\n  same\n",
                "- [[b]]\n  same\n",
                "- [[b]]\n  same\nx\n",
                "- [[a]]\n  same\n- [[b]]\n  same\nx\n",
            ],
            [
                "- [[a]]\n  same\n- [[b]]\n  same\n",
                "- [[a]]\n  same\n",
                "- [[a]]\n  same\n  more\n",
                "- [[a]]\n  same\n  more\n- [[b]]\n  same\n",
            ],
            // The edit added lines, or mended a link.
            ["one\n", "one\n\ntwo\n", "zero\none\n\ntwo\n", "zero\none\n"],
            [
                "Do see [[b]].\n",
                "Do see [[a]].\n",
                "Do see [[a]]. Soon.\n",
                "Do see [[b]]. Soon.\n",
            ],
            ["Do see [[b]].\nx\n", "Do see [[a]].\nx\n", "x\n", "x\n"],
        ] {
            let result = revert(before.as_bytes(), after.as_bytes(), now.as_bytes());
            assert_eq!(String::from_utf8(result.bytes).unwrap(), reverted);
            assert!(result.is_whole, "{now}");
        }
    }

    #[test]
    fn an_added_line_that_was_reworded_stays() {
        let now = b"one\nNever push any tags.\n";
        let result = revert(b"one\n", b"one\nNever push tags.\n", now);
        assert_eq!((&result.bytes[..], result.is_whole), (&now[..], false));
    }
}
