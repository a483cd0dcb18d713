//! MEMORY.md against the notes beside it: `index-overflow`, `index-near-limit`, `unlisted` and `dead-link`.

use std::collections::BTreeSet;
use std::path::Path;

use super::folder::{File, Folder};
use super::{Check, Finding};
use crate::note::load_limit::{Load, MAX_LINES, MAX_UNITS};
use crate::note::{Link, LinkKind, Source};
use crate::sources::{INDEX_FILE, Role};
use crate::text::{counted, one_line, shorten};

const NEAR_LIMIT: f64 = 0.8;
const NOTES_NAMED: usize = 20;
/// More findings of one kind in one file would tell nothing new.
pub(super) const MAX_PER_FILE: usize = 200;
/// Their memory has no index to keep, and no limit on what loads.
const OTHER_AGENTS: [&str; 3] = [".codex", ".gemini", "memories"];

pub(super) fn check(folder: &Folder<'_>) -> Vec<Finding> {
    let is_foreign = folder.project.claude_dir.is_none()
        && folder
            .place
            .path
            .iter()
            .any(|part| OTHER_AGENTS.iter().any(|name| part == *name));
    if folder.place.role == Role::Instructions || is_foreign {
        return Vec::new();
    }
    let is_index = |file: &&File| file.source == Source::MemoryIndex;
    let index = folder
        .files
        .iter()
        .filter(is_index)
        .find(|file| file.path.parent() == Some(&folder.place.path));
    let mut findings = Vec::from_iter(
        index
            .filter(|index| index.is_checked)
            .and_then(|index| load(folder, index)),
    );
    folder
        .checked()
        .filter(is_index)
        .for_each(|index| findings.extend(dead_links(folder, index)));
    // An index that is there and cannot be read may list anything.
    if folder.place.role != Role::StrayMemory
        && (index.is_some() || !folder.place.path.join(INDEX_FILE).exists())
    {
        findings.extend(unlisted(folder, index));
    }
    findings
}

fn load(folder: &Folder<'_>, index: &File) -> Option<Finding> {
    let load = Load::of(&index.text);
    let size = format!(
        "{} lines and {} characters, where {MAX_LINES} and {MAX_UNITS} are the limits",
        load.lines, load.units
    );
    let fix = "Shorten its lines, forget outdated notes, or move a group of lines into a file that it links.";
    let Some(cut_at) = load.cut_at else {
        let message = format!("MEMORY.md has {size}. What goes past either will not load.");
        let last_line = index.line_at(index.text.trim_end().len());
        return (load.share() >= NEAR_LIMIT)
            .then(|| folder.finding(Check::IndexNearLimit, index, last_line, &message, fix));
    };
    let cut = crate::text::lines_with_offsets(&index.text)
        .nth(cut_at as usize - 1)
        .map_or(0, |(offset, _)| offset);
    let name = |link: &Link| match folder.targets.of(link, &index.path) {
        [] => (link.kind == LinkKind::Markdown).then(|| link.target.clone()),
        [at, ..] => Some(folder.name_of(&folder.files[*at])),
    };
    let (loaded, lost) = index
        .links
        .split_at(index.links.partition_point(|link| link.span.start < cut));
    let mut seen: BTreeSet<String> = loaded.iter().filter_map(name).collect();
    let mut lost: Vec<String> = lost
        .iter()
        .filter_map(name)
        .filter(|name| seen.insert(name.clone()))
        .collect();
    let more = lost.split_off(lost.len().min(NOTES_NAMED)).len();
    let cost = match (lost.join(", "), more) {
        (names, _) if names.is_empty() => String::new(),
        (names, 0) => format!(", so Claude never hears of {names}"),
        (names, more) => format!(
            ", so Claude never hears of {names} and {}",
            counted(more, "more note")
        ),
    };
    let message = format!("MEMORY.md has {size}. Nothing from this line on loads{cost}.");
    Some(folder.finding(Check::IndexOverflow, index, cut_at, &message, fix))
}

/// Whether a link of an index is an entry, and not a mention of some file in passing.
pub(super) fn is_surely_an_entry(link: &Link, index: &File) -> bool {
    let is_well_known = || {
        Path::new(&link.target)
            .file_stem()
            .is_some_and(|stem| !stem.to_string_lossy().contains(char::is_lowercase))
    };
    match link.kind {
        LinkKind::Markdown => link.is_surely_to_markdown(),
        LinkKind::Wiki => link.leads_its_line(&index.text),
        LinkKind::Bare => {
            link.leads_its_line(&index.text)
                && link.is_entry(&index.text)
                && !link.target.contains('/')
                && !is_well_known()
        }
    }
}

fn dead_links(folder: &Folder<'_>, index: &File) -> Vec<Finding> {
    let repository = folder.project.repository.path();
    let is_dead = |link: &&Link| {
        let path = link.path_from(&index.path);
        // A link out of the folder may mean a file of a repository that is not known, or not on this machine.
        let is_ours = path.starts_with(&folder.place.path) && !link.target.starts_with('~');
        let is_there = || {
            path.exists()
                || repository.is_some_and(|repository| repository.join(&link.target).exists())
        };
        folder.targets.of(link, &index.path).is_empty()
            && is_ours
            && is_surely_an_entry(link, index)
            && !is_there()
    };
    let report = |link: &Link| {
        let message = format!(
            "This line points at {}, which is not there. Claude acts on the summary alone.",
            link.target
        );
        folder.finding(
            Check::DeadLink,
            index,
            index.line_at(link.span.start),
            &message,
            "Remove the line, or correct its path.",
        )
    };
    index
        .links
        .iter()
        .filter(is_dead)
        .take(MAX_PER_FILE)
        .map(report)
        .collect()
}

fn unlisted(folder: &Folder<'_>, index: Option<&File>) -> Vec<Finding> {
    let linked_from = |file: &File| {
        file.links
            .iter()
            .flat_map(|link| folder.targets.of(link, &file.path))
            .copied()
            .collect::<Vec<_>>()
    };
    let mut listed: BTreeSet<usize> = index.into_iter().flat_map(linked_from).collect();
    let mut lists: Vec<&File> = index.into_iter().collect();
    let mut to_follow = Vec::from_iter(listed.iter().copied());
    while let Some(at) = to_follow.pop() {
        lists.push(&folder.files[at]);
        // Further down, only an index leads on.
        let found = linked_from(&folder.files[at])
            .into_iter()
            .filter(|&next| listed.insert(next));
        to_follow.extend(found.filter(|&next| is_named_as_an_index(&folder.files[next])));
    }
    let words: foldhash::HashSet<&str> = lists
        .iter()
        .flat_map(|list| {
            list.text
                .split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-')
        })
        .collect();
    // `- 12. Title` stands for `12-title.md`.
    let items = lists
        .iter()
        .flat_map(|list| list.text.lines())
        .filter_map(|line| Some(line.strip_prefix("- ")?.split_once(". ")?.0));
    let numbers: foldhash::HashSet<&str> = items
        .filter(|number| number.parse::<u32>().is_ok())
        .collect();
    let is_mentioned = |file: &File| {
        let stem = file.path.file_stem().unwrap_or_default().to_string_lossy();
        stem.split_once(['_', '-'])
            .is_some_and(|(first, _)| words.contains(&*stem) || numbers.contains(first))
    };
    let report = |file: &File| {
        let message = match index {
            Some(_) => {
                "MEMORY.md has no line for this note, so Claude is never told that it exists."
            }
            None => "This folder has no MEMORY.md, so Claude is never told that this note exists.",
        };
        let summary = file
            .note
            .description
            .as_deref()
            .map(|text| format!(" — {}", shorten(&one_line(text), 100)))
            .unwrap_or_default();
        let fix = format!(
            "Add `- [{}]({}){summary}` to MEMORY.md, or forget the note.",
            shorten(&file.note.name, 60),
            folder.name_of(file)
        );
        folder
            .finding(Check::Unlisted, file, 1, message, &fix)
            .or_forget()
    };
    let is_unlisted = |&(at, file): &(usize, &File)| {
        let is_put_away = || {
            Path::new(&folder.name_of(file))
                .iter()
                .any(|part| part.to_string_lossy().contains("archive"))
        };
        file.is_checked
            && file.source.is_topic()
            && !listed.contains(&at)
            && !is_mentioned(file)
            && !is_named_as_an_index(file)
            && !is_put_away()
    };
    folder
        .files
        .iter()
        .enumerate()
        .filter(is_unlisted)
        .map(|(_, file)| report(file))
        .collect()
}

fn is_named_as_an_index(file: &File) -> bool {
    let stem = file.path.file_stem().unwrap_or_default();
    ["memory", "index", "readme"]
        .iter()
        .any(|name| stem.eq_ignore_ascii_case(name))
}
