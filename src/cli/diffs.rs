//! How the changes to files look: whole, or summed up on one screen.

use super::console::{BAD, BOLD, Console, DIM, GOOD};
use whydex_core::tidy::FileDiff;
use whydex_text::counted;

/// A diff of more lines than this is summed up.
const MOST_LINES: usize = 50;
const FILES_NAMED: usize = 8;

pub(super) fn print_diffs(console: &mut Console, files: &[FileDiff]) {
    files.iter().for_each(|file| print_diff(console, file));
}

fn print_diff(console: &mut Console, file: &FileDiff) {
    console.line(heading(console, file));
    for line in file.diff.lines() {
        let style = match line.as_bytes().first() {
            Some(b'+') => GOOD,
            Some(b'-') => BAD,
            _ => DIM,
        };
        console.line(console.paint(style, line));
    }
    console.line("");
}

/// A long plan is given as its largest changes, after any new file that is short enough to read.
pub(super) fn print_screenful(console: &mut Console, files: &[FileDiff]) {
    let length = |file: &FileDiff| file.diff.lines().count() + 2;
    if files.iter().map(length).sum::<usize>() <= MOST_LINES {
        return print_diffs(console, files);
    }
    let mut rest = Vec::from_iter(files);
    let is_readable = |file: &&FileDiff| file.change == "create" && length(file) <= MOST_LINES / 2;
    if let Some(at) = rest.iter().position(is_readable) {
        print_diff(console, rest.remove(at));
    }
    rest.sort_by_cached_key(|file| std::cmp::Reverse(length(file)));
    for file in rest.iter().take(FILES_NAMED) {
        let counts = counts(console, std::slice::from_ref(file));
        console.line(format!("{}  {counts}", heading(console, file)));
    }
    if let more @ 1.. = rest.len().saturating_sub(FILES_NAMED) {
        console.line(format!("and {}", counted(more, "more file")));
    }
    let (count, lines) = (counted(files.len(), "file"), counts(console, files));
    console.line(format!("\nIn all {count}, {lines} lines."));
    let hint = "Without --dry-run you see the whole diff, and are then asked. --json has it too.";
    console.wrapped("", &console.paint(DIM, hint));
}

fn heading(console: &Console, file: &FileDiff) -> String {
    let heading = format!("{} {}", file.change, console.path(&file.path));
    console.paint(BOLD, heading)
}

/// As "+3 -1".
fn counts(console: &Console, files: &[FileDiff]) -> String {
    let count = |style, sign: char| {
        let lines = files.iter().flat_map(|file| file.diff.lines());
        let count = lines.filter(|line| line.starts_with(sign)).count();
        console.paint(style, format!("{sign}{count}"))
    };
    format!("{} {}", count(GOOD, '+'), count(BAD, '-'))
}
