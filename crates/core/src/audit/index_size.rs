//! MEMORY.md against the load limit: `index-overflow` and `index-near-limit`.

use foldhash::HashSet;

use super::finding::Fault;
use super::folder::{AuditedFile, AuditedFolder};
use super::repair::Repair;
use whydex_text::counted;
use whydex_text::note::load_limit::{Load, MAX_LINES, MAX_UNITS};
use whydex_text::note::{Link, LinkKind};

const NEAR_LIMIT: f64 = 0.8;
const NOTES_NAMED: usize = 20;

pub(super) fn overflow(folder: &AuditedFolder<'_>, index: &AuditedFile) -> Vec<Fault> {
    if !folder.loads_as_index(index) {
        return Vec::new();
    }
    let load = Load::of(index.text());
    let Some(line) = load.cut_at else {
        return Vec::new();
    };
    let lost = notes_lost(folder, index, index.line(line).start);
    let (named, others) = lost.split_at(lost.len().min(NOTES_NAMED));
    let mut cost = String::from("Nothing from this line on loads");
    if !named.is_empty() {
        cost += &format!(", so Claude never hears of {}", named.join(", "));
    }
    if !others.is_empty() {
        cost += &format!(" and {}", counted(others.len(), "more note"));
    }
    vec![Fault {
        repair: Some(Repair::Shorten),
        ..fault(index, line, &load, &cost)
    }]
}

pub(super) fn near_limit(folder: &AuditedFolder<'_>, index: &AuditedFile) -> Vec<Fault> {
    if !folder.loads_as_index(index) {
        return Vec::new();
    }
    let load = Load::of(index.text());
    if load.cut_at.is_some() || load.share() < NEAR_LIMIT {
        return Vec::new();
    }
    let last_line = index.line_at(index.text().trim_end().len());
    let cost = "What goes past either will not load";
    vec![fault(index, last_line, &load, cost)]
}

fn fault(index: &AuditedFile, line: u32, load: &Load, cost: &str) -> Fault {
    let mut lines: Vec<&str> = index.text().lines().map(str::trim).collect();
    lines.sort_unstable();
    Fault {
        line,
        subject: lines.concat(),
        message: format!(
            "MEMORY.md has {} lines and {} characters, where {MAX_LINES} and {MAX_UNITS} are the \
             limits. {cost}.",
            load.lines, load.units
        ),
        fix: "Shorten its lines, forget outdated notes, or move a group of lines into a file that \
              it links."
            .into(),
        ..Fault::default()
    }
}

/// The notes that are linked only from the offset `cut` on.
fn notes_lost(folder: &AuditedFolder<'_>, index: &AuditedFile, cut: usize) -> Vec<String> {
    let name = |link: &Link| match folder.targets().of(link, &index.path) {
        [note, ..] => Some(folder.name_of(&folder.files[*note])),
        [] if link.kind == LinkKind::Markdown => Some(link.target.clone()),
        [] => None,
    };
    let mut seen: HashSet<String> = index.links_in(&(0..cut)).iter().filter_map(name).collect();
    let below = index.links_in(&(cut..usize::MAX)).iter().filter_map(name);
    below.filter(|name| seen.insert(name.clone())).collect()
}
