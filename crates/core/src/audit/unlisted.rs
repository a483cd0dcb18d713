//! `unlisted`: a note of which MEMORY.md says nothing.

use foldhash::HashSet;

use super::check::Check;
use super::finding::{Fault, Finding};
use super::folder::{File, Folder};
use super::mentions::Mentions;
use super::repair::{Entry, Repair};
use crate::catalog::Catalog;
use whydex_sources::Role;
use whydex_text::note::Frontmatter;
use whydex_text::{one_line, shorten};

const TITLE_CHARS: usize = 60;
const SUMMARY_CHARS: usize = 100;
const INDEX_NAMES: [&str; 3] = ["memory", "index", "readme"];
/// What file synchronisers put in the name of the copy that lost.
const CONFLICT_MARKS: [&str; 2] = [".sync-conflict-", "conflicted copy"];

/// A folder with no MEMORY.md has no findings, because Claude Code writes one from the notes.
pub(super) fn notes(folder: &Folder<'_>) -> Vec<Finding> {
    let Some(index) = folder.index() else {
        return Vec::new();
    };
    if folder.place.role == Role::StrayMemory {
        return Vec::new();
    }
    let listed = listed(folder, index);
    let is_unlisted = |&(note, file): &(usize, &File)| {
        file.is_checked
            && file.source.belongs_in_index()
            && !listed.contains(&note)
            && !is_an_index(file)
            && !folder.place.is_team_memory(&file.path)
            && !is_put_away(folder, file)
    };
    let unlisted = folder.files.iter().enumerate().filter(is_unlisted);
    unlisted
        .map(|(_, file)| report(folder, index, file))
        .collect()
}

/// The notes that the index names, and those that a file which it links names in turn.
fn listed(folder: &Folder<'_>, index: &File) -> HashSet<usize> {
    let mentions = Mentions::new(folder);
    let named_in = |file: &File| mentions.within(file, 0..file.text().len());
    let mut listed = named_in(index);
    let mut followed = listed.clone();
    let mut to_follow = Vec::from_iter(listed.iter().copied());
    while let Some(list) = to_follow.pop() {
        for note in named_in(&folder.files[list]) {
            listed.insert(note);
            // Further down, only an index leads on.
            if is_an_index(&folder.files[note]) && followed.insert(note) {
                to_follow.push(note);
            }
        }
    }
    listed
}

fn is_an_index(file: &File) -> bool {
    let stem = file.path.file_stem().unwrap_or_default();
    INDEX_NAMES
        .iter()
        .any(|name| stem.eq_ignore_ascii_case(name))
}

/// Whether it was left out on purpose: it is archived, or is a stub named "Merged into other.md".
fn is_put_away(folder: &Folder<'_>, file: &File) -> bool {
    let path = folder.name_of(file).to_lowercase();
    let (subfolder, _) = path.rsplit_once('/').unwrap_or_default();
    subfolder.contains("archive") || path.ends_with("archive.md") || Catalog::is_stub(&file.note)
}

fn report(folder: &Folder<'_>, index: &File, file: &File) -> Finding {
    let path = folder.name_of(file);
    let entry = entry_for(file, &path);
    let is_conflict_copy = CONFLICT_MARKS.iter().any(|mark| path.contains(mark));
    let fix = if is_conflict_copy {
        "It is a copy left by a sync conflict. Merge it into the original, or forget it.".into()
    } else {
        format!("Add `{}` to MEMORY.md.", entry.line(SUMMARY_CHARS))
    };
    let fault = Fault {
        check: Check::Unlisted,
        subject: file.note.identity().to_string(),
        message: "MEMORY.md has no line for this note, so Claude is never told that it exists."
            .into(),
        fix,
    };
    let repair = Repair::List {
        index: index.path.clone(),
        entry,
    };
    let finding = folder.finding(file, 1, fault);
    finding.with_repair((!is_conflict_copy).then_some(repair))
}

fn entry_for(file: &File, path: &str) -> Entry {
    let note = &file.note;
    let frontmatter_end = Frontmatter::find(file.text()).body_start;
    let has_secret =
        (note.secrets().first()).is_some_and(|first| first.span.start < frontmatter_end);
    let summary = note.description.as_deref().filter(|_| !has_secret);
    Entry {
        title: shorten(&without_markup(&note.name), TITLE_CHARS).into_owned(),
        destination: escaped(path),
        summary: shorten(&without_markup(summary.unwrap_or_default()), SUMMARY_CHARS).into_owned(),
    }
}

/// Nothing that is left can open a link, a comment or code, and so change the lines around it.
fn without_markup(text: &str) -> String {
    let text = text.replace("](", " (").replace("<!--", "");
    one_line(
        &text
            .replace(['[', ']', '`'], "")
            .replace('\\', "/")
            .replace('<', "‹"),
    )
}

/// Escapes only what would end a destination or change its meaning, so that it stays readable.
fn escaped(path: &str) -> String {
    let mut escaped = String::new();
    for c in path.chars() {
        if c.is_ascii_control() || " ()<>[]#%&`\\".contains(c) {
            escaped += percent_encoding::percent_encode_byte(c as u8);
        } else {
            escaped.push(c);
        }
    }
    escaped
}
