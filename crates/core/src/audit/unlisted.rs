//! `unlisted`: a note of which MEMORY.md says nothing.

use foldhash::HashSet;

use super::finding::Fault;
use super::folder::{AuditedFile, AuditedFolder};
use super::mentions::Mentions;
use super::repair::{NewEntry, Repair, escaped_destination};
use crate::catalog::Catalog;
use crate::index::Doc;
use whydex_sources::PlaceRole;
use whydex_text::note::Frontmatter;
use whydex_text::{one_line, shorten};

const TITLE_CHARS: usize = 60;
const SUMMARY_CHARS: usize = 100;
const INDEX_NAMES: [&str; 3] = ["memory", "index", "readme"];
/// What file synchronisers put in the name of the copy that lost.
const CONFLICT_MARKS: [&str; 2] = [".sync-conflict-", "conflicted copy"];

pub(super) fn check(folder: &AuditedFolder<'_>, file: &AuditedFile) -> Vec<Fault> {
    // A folder with no MEMORY.md has no findings, because Claude Code writes one from the notes.
    let Some(index) = folder.index() else {
        return Vec::new();
    };
    let is_unlisted = folder.place.role != PlaceRole::StrayMemory
        && file.source.is_memory_note()
        && !(folder.listed.get_or_init(|| listed(folder, index))).contains(&file.doc)
        && !is_an_index(file)
        && !folder.place.is_team_memory(&file.path)
        && !is_put_away(folder, file);
    Vec::from_iter(is_unlisted.then(|| fault(folder, index, file)))
}

/// The notes that the index names, and those that a file which it names has in turn.
fn listed(folder: &AuditedFolder<'_>, index: &AuditedFile) -> HashSet<Doc> {
    let mentions = Mentions::new(folder);
    let named_in = |file: &AuditedFile| mentions.within(file, 0..file.text().len());
    let mut listed = named_in(index);
    let mut followed = listed.clone();
    let mut to_follow = Vec::from_iter(listed.iter().copied());
    while let Some(list) = to_follow.pop() {
        for note in named_in(&folder.files[list]) {
            listed.insert(note);
            // Further down, only a file such as `retros/README.md` counts as listing others.
            if is_an_index(&folder.files[note]) && followed.insert(note) {
                to_follow.push(note);
            }
        }
    }
    listed.iter().map(|&note| folder.files[note].doc).collect()
}

fn is_an_index(file: &AuditedFile) -> bool {
    let stem = file.path.file_stem().unwrap_or_default();
    INDEX_NAMES
        .iter()
        .any(|name| stem.eq_ignore_ascii_case(name))
}

/// Whether it was left out on purpose: it is archived, or is a stub named "Merged into other.md".
fn is_put_away(folder: &AuditedFolder<'_>, file: &AuditedFile) -> bool {
    let path = folder.name_of(file).to_lowercase();
    let (subfolder, _) = path.rsplit_once('/').unwrap_or_default();
    subfolder.contains("archive") || path.ends_with("archive.md") || Catalog::is_stub(&file.note)
}

fn fault(folder: &AuditedFolder<'_>, index: &AuditedFile, file: &AuditedFile) -> Fault {
    let path = folder.name_of(file);
    let entry = entry_for(file, &path);
    let is_conflict_copy = CONFLICT_MARKS.iter().any(|mark| path.contains(mark));
    let fix = if is_conflict_copy {
        "It is a copy left by a sync conflict. Merge it into the original, or forget it.".into()
    } else {
        format!("Add `{}` to MEMORY.md.", entry.line(SUMMARY_CHARS))
    };
    Fault {
        line: 1,
        subject: file.note.identity().to_string(),
        message: "MEMORY.md has no line for this note, so Claude is never told that it exists."
            .into(),
        fix,
        repair: (!is_conflict_copy).then_some(Repair::List {
            index: index.path.clone(),
            entry,
        }),
        ..Fault::default()
    }
}

fn entry_for(file: &AuditedFile, path: &str) -> NewEntry {
    let note = &file.note;
    let frontmatter_end = Frontmatter::find(file.text()).body_start;
    let has_secret =
        (note.secrets().first()).is_some_and(|first| first.span.start < frontmatter_end);
    let summary = match &note.description {
        Some(description) if !has_secret => without_markup(description),
        _ => String::new(),
    };
    let name = without_markup(&note.name);
    let title = shorten(&name, TITLE_CHARS);
    NewEntry {
        link: format!("- [{title}]({})", escaped_destination(path)),
        summary: shorten(&summary, SUMMARY_CHARS).into_owned(),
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
