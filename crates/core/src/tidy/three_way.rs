//! Takes an edit back out of a file that has been edited again since, keeping the later edits.
//!
//! Three versions take part: the file `before` the edit, the file `after` it, and the file `now`.

use std::ops::Range;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use similar::{DiffOp, DiffTag, TextDiff};

use super::entries::{cuts, entries, logical_lines};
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

/// What it takes to revert one line. Offsets are into the text as it is now.
enum LineFix {
    Nothing,
    /// The line has been rewritten since, and stays as it is.
    Clash,
    Replace(Range<usize>, Vec<u8>),
    /// Put in a line, which is given without its line end.
    Insert(usize, Vec<u8>),
}

pub(super) fn revert(before: &[u8], after: &[u8], now: &[u8]) -> Reverted {
    let (before, after) = (ExactText::new(before), ExactText::new(after));
    let now = ExactText::new(now).or_line_end_of(&before);
    let history = LineHistory::of(&before, &after, &now);
    let removals = history.added_by_edit().map(|nth| history.remove(nth));
    let restorations = (0..history.before.texts.len()).map(|nth| history.restore(nth));

    let (mut splices, mut is_whole) = (Vec::new(), true);
    let mut lacks_line_end = !now.text.is_empty() && !now.text.ends_with('\n');
    for fix in removals.chain(restorations) {
        match fix {
            LineFix::Nothing => {}
            LineFix::Clash => is_whole = false,
            LineFix::Replace(span, bytes) => splices.push((span, bytes)),
            LineFix::Insert(at, line) => {
                if at == now.text.len() && std::mem::take(&mut lacks_line_end) {
                    splices.push((at..at, now.encode("\n")));
                }
                splices.push((at..at, [line, now.encode("\n")].concat()));
            }
        }
    }
    let bytes = now.spliced_with_bytes(splices);
    Reverted { bytes, is_whole }
}

/// A wrapped line counts as one, so that two entries with the same second line are not confused.
struct FileLines<'a> {
    file: &'a ExactText<'a>,
    /// Without their last line ends.
    texts: Vec<&'a str>,
    spans: Vec<Range<usize>>,
}

impl<'a> FileLines<'a> {
    fn of(file: &'a ExactText<'a>) -> Self {
        let spans = logical_lines(&file.text);
        let bare = |span: &Range<usize>| file.text[span.clone()].trim_end_matches('\n');
        let texts = spans.iter().map(bare).collect();
        Self { file, texts, spans }
    }

    fn bare_span(&self, nth: usize) -> Range<usize> {
        self.spans[nth].start..self.spans[nth].start + self.texts[nth].len()
    }
}

/// The lines of the three versions, and which became which.
struct LineHistory<'a> {
    before: FileLines<'a>,
    after: FileLines<'a>,
    now: FileLines<'a>,
    before_to_after: Vec<Option<usize>>,
    after_to_now: Vec<Option<usize>>,
    /// The lines that have been added since the edit, and the notes that have been listed since.
    new_lines: HashSet<&'a str>,
    newly_listed: HashSet<String>,
}

impl<'a> LineHistory<'a> {
    fn of(before: &'a ExactText, after: &'a ExactText, now: &'a ExactText) -> Self {
        let [before, after, now] = [before, after, now].map(FileLines::of);
        let after_to_now = align(&after.texts, &now.texts, true);
        let new_lines = unmatched(now.texts.len(), &after_to_now).map(|nth| now.texts[nth]);
        Self {
            before_to_after: align(&before.texts, &after.texts, false),
            new_lines: new_lines.collect(),
            newly_listed: &listed_in(&now.file.text) - &listed_in(&after.file.text),
            after_to_now,
            before,
            after,
            now,
        }
    }

    fn added_by_edit(&self) -> impl Iterator<Item = usize> {
        unmatched(self.after.texts.len(), &self.before_to_after)
    }

    /// Where line `nth` of `before` is now.
    fn position_now(&self, nth: usize) -> Option<usize> {
        self.after_to_now[self.before_to_after[nth]?]
    }

    /// Takes out line `nth` of `after`, which the edit added.
    fn remove(&self, nth: usize) -> LineFix {
        match self.after_to_now[nth] {
            None => LineFix::Nothing,
            Some(at) if self.now.texts[at] != self.after.texts[nth] => LineFix::Clash,
            Some(at) => LineFix::Replace(self.now.spans[at].clone(), Vec::new()),
        }
    }

    /// Brings back line `nth` of `before`, if the edit removed or changed it.
    fn restore(&self, nth: usize) -> LineFix {
        let line = self.before.texts[nth];
        let original = || (self.before.file).bytes_for(self.before.bare_span(nth), self.now.file);
        let edited = self.before_to_after[nth].map(|at| self.after.texts[at]);
        match (edited, self.position_now(nth)) {
            (None, _) if self.is_back_already(line) => LineFix::Nothing,
            (None, _) => LineFix::Insert(self.place_for(nth), original()),
            (Some(edited), _) if edited == line => LineFix::Nothing,
            (Some(_), Some(at)) if self.now.texts[at] == line => LineFix::Nothing,
            (Some(edited), Some(at)) if self.now.texts[at] == edited => {
                LineFix::Replace(self.now.bare_span(at), original())
            }
            (Some(edited), _) => self.restore_changed_twice(nth, edited),
        }
    }

    /// The edit made `edited` of line `nth`, and that has been changed or removed since.
    fn restore_changed_twice(&self, nth: usize, edited: &str) -> LineFix {
        let (line, at) = (self.before.texts[nth], self.position_now(nth));
        let lost = lost_entries(line, edited);
        if lost.as_ref().is_some_and(|lost| self.is_back_already(lost)) {
            return LineFix::Nothing;
        }
        if let Some(at) = at
            && let Some(merged) = revert_words(line, edited, self.now.texts[at])
        {
            return LineFix::Replace(self.now.bare_span(at), self.now.file.encode(&merged));
        }
        match lost {
            Some(lost) => LineFix::Insert(self.place_for(nth), self.now.file.encode(&lost)),
            None if at.is_some() => LineFix::Clash,
            None => LineFix::Nothing,
        }
    }

    /// Whether someone has put the line back by hand, or has listed its notes again.
    fn is_back_already(&self, line: &str) -> bool {
        let listed = listed_in(line.trim_start());
        (!line.trim().is_empty() && self.new_lines.contains(line))
            || (!listed.is_empty() && listed.is_subset(&self.newly_listed))
    }

    /// The offset at which line `nth` of `before` returns: below the nearest earlier line that is
    /// still there, or else above the nearest later one.
    fn place_for(&self, nth: usize) -> usize {
        let span_now = |nth| Some(&self.now.spans[self.position_now(nth)?]);
        if let Some(above) = (0..nth).rev().find_map(span_now) {
            return above.end;
        }
        let below = (nth + 1..self.before.texts.len()).find_map(span_now);
        below.map_or(self.now.file.text.len(), |below| below.start)
    }
}

/// Of `count` new lines, those that no old line became.
fn unmatched(count: usize, became: &[Option<usize>]) -> impl Iterator<Item = usize> + use<> {
    let matched: HashSet<usize> = became.iter().flatten().copied().collect();
    (0..count).filter(move |nth| !matched.contains(nth))
}

/// The targets of the entries in `text`.
fn listed_in(text: &str) -> HashSet<String> {
    let listed = entries(text, |_| true).into_iter();
    listed.map(|entry| entry.link.target).collect()
}

/// If the edit cut entries out of a shared line: a line of those entries alone.
fn lost_entries(line: &str, edited: &str) -> Option<String> {
    let line = line.trim_start();
    let remaining = entries(edited.trim_start(), |_| true);
    let mut listed = entries(line, |_| true);
    if listed.len() <= remaining.len() {
        return None;
    }
    listed.retain(|entry| {
        remaining
            .iter()
            .any(|it| it.link.target == entry.link.target)
    });
    Some(spliced(line, cuts(line, &listed)))
}

/// For each old line, the new line that it became, whether or not it was edited. Equal lines
/// are paired first, then those that have moved, and last those that are alike.
fn align(old: &[&str], new: &[&str], follows_moves: bool) -> Vec<Option<usize>> {
    let mut became = vec![None; old.len()];
    let mut is_taken = vec![false; new.len()];
    let steps = diff(old, new);
    for step in steps.iter().filter(|step| step.tag() == DiffTag::Equal) {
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
    for step in steps.iter().filter(|step| step.tag() == DiffTag::Replace) {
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
    if !listed_in(old.trim_start()).is_disjoint(&listed_in(new.trim_start())) {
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
        .filter(|step| step.tag() != DiffTag::Equal)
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
