//! MEMORY.md against the load limit: `index-overflow` and `index-near-limit`.

use foldhash::HashSet;

use super::check::Check;
use super::finding::{Fault, Finding};
use super::folder::{File, Folder};
use whydex_text::counted;
use whydex_text::note::load_limit::{Load, MAX_LINES, MAX_UNITS};
use whydex_text::note::{Link, LinkKind};

const NEAR_LIMIT: f64 = 0.8;
const NOTES_NAMED: usize = 20;

pub(super) fn overflow(folder: &Folder<'_>) -> Vec<Finding> {
    let report = |index: &File| {
        let load = Load::of(index.text());
        let line = load.cut_at?;
        let lost = notes_lost(folder, index, index.line(line).start);
        let (named, others) = lost.split_at(lost.len().min(NOTES_NAMED));
        let mut cost = String::from("Nothing from this line on loads");
        if !named.is_empty() {
            cost += &format!(", so Claude never hears of {}", named.join(", "));
        }
        if !others.is_empty() {
            cost += &format!(" and {}", counted(others.len(), "more note"));
        }
        Some(folder.finding(
            index,
            line,
            fault(Check::IndexOverflow, index, &load, &cost),
        ))
    };
    Vec::from_iter(checked_index(folder).and_then(report))
}

pub(super) fn near_limit(folder: &Folder<'_>) -> Vec<Finding> {
    let report = |index: &File| {
        let load = Load::of(index.text());
        if load.cut_at.is_some() || load.share() < NEAR_LIMIT {
            return None;
        }
        let cost = "What goes past either will not load";
        let last_line = index.line_at(index.text().trim_end().len());
        let fault = fault(Check::IndexNearLimit, index, &load, cost);
        Some(folder.finding(index, last_line, fault))
    };
    Vec::from_iter(checked_index(folder).and_then(report))
}

fn checked_index<'a>(folder: &'a Folder<'_>) -> Option<&'a File> {
    folder.index().filter(|index| index.is_checked)
}

fn fault(check: Check, index: &File, load: &Load, cost: &str) -> Fault {
    let mut lines: Vec<&str> = index.text().lines().map(str::trim).collect();
    lines.sort_unstable();
    Fault {
        check,
        subject: lines.concat(),
        message: format!(
            "MEMORY.md has {} lines and {} characters, where {MAX_LINES} and {MAX_UNITS} are the \
             limits. {cost}.",
            load.lines, load.units
        ),
        fix: "Shorten its lines, forget outdated notes, or move a group of lines into a file that \
              it links."
            .into(),
    }
}

/// The notes that are linked only from the offset `cut` on.
fn notes_lost(folder: &Folder<'_>, index: &File, cut: usize) -> Vec<String> {
    let name = |link: &Link| match folder.targets().of(link, &index.path) {
        [note, ..] => Some(folder.name_of(&folder.files[*note])),
        [] if link.kind == LinkKind::Markdown => Some(link.target.clone()),
        [] => None,
    };
    let mut seen: HashSet<String> = index.links_in(&(0..cut)).iter().filter_map(name).collect();
    let mut lost = Vec::new();
    for name in index.links_in(&(cut..usize::MAX)).iter().filter_map(name) {
        if seen.insert(name.clone()) {
            lost.push(name);
        }
    }
    lost
}
