//! Links that lead nowhere: `dead-link` for an index's, and `unresolved-wikilink` for a note's.

use std::path::Path;

use foldhash::HashSet;

use super::dead_entries::repairs;
use super::finding::Fault;
use super::folder::{AuditedFile, AuditedFolder};
use super::wording::tells_of_move;
use whydex_text::note::{Block, BlockKind, Link, LinkKind, Source, typed_blocks};

/// More unresolved names in one file would tell nothing new.
const MAX_WIKILINKS_PER_FILE: usize = 200;
/// A longer heading, such as "Recipe for the old cache (superseded in May)", is about one note.
const MAX_CAPTION_WORDS: usize = 6;

pub(super) fn entries(folder: &AuditedFolder<'_>, index: &AuditedFile) -> Vec<Fault> {
    if index.source != Source::MemoryIndex || !folder.is_claude_memory() {
        return Vec::new();
    }
    let blocks = typed_blocks(index.text());
    let dead = dead_links(folder, index, &blocks);
    let fault = |(link, repair): (&&Link, _)| Fault {
        message: format!(
            "This line points at {}, which is not there. Claude acts on the summary alone.",
            link.target
        ),
        fix: "Remove the line, or correct its path.".into(),
        repair,
        ..fault_at(link, index)
    };
    let repairs = repairs(folder, index, &blocks, &dead);
    dead.iter().zip(repairs).map(fault).collect()
}

pub(super) fn wikilinks(folder: &AuditedFolder<'_>, file: &AuditedFile) -> Vec<Fault> {
    if file.source == Source::Instructions || !file.text().contains("[[") {
        return Vec::new();
    }
    let mut seen = HashSet::default();
    let is_unresolved = |link: &&Link| {
        let is_entry = file.source == Source::MemoryIndex && is_surely_an_entry(link, file);
        // A number alone is a ticket or a footnote.
        link.kind == LinkKind::Wiki
            && !is_entry
            && link.target.contains(char::is_alphabetic)
            && !folder.resolves(link, file)
            && !folder.targets().has_name_starting(&link.target)
    };
    let fault = |link: &Link| Fault {
        message: format!(
            "No note here is called [[{}]], so the link leads Claude nowhere.",
            link.target
        ),
        fix: "Write that note, correct the name, or remove the link.".into(),
        ..fault_at(link, file)
    };
    let unresolved = file.links().iter().filter(is_unresolved);
    let firsts = unresolved.filter(|link| seen.insert(&link.target));
    firsts.take(MAX_WIKILINKS_PER_FILE).map(fault).collect()
}

fn fault_at(link: &Link, file: &AuditedFile) -> Fault {
    Fault {
        line: file.line_at(link.span.start),
        subject: format!("{} {}", link.target, file.line_around(link.span.start)),
        ..Fault::default()
    }
}

/// What the lines above an entry say of the files that are listed under them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Whereabouts {
    Here,
    /// "In .claude/rules/:". A name alone is a file there, but a Markdown link is still a path.
    InAnotherFolder,
    /// "Removed in March:".
    Gone,
}

/// A heading, a list's introduction or a parent item, which speaks for what lies deeper than it.
struct Caption {
    depth: usize,
    says: Whereabouts,
}

fn dead_links<'a>(
    folder: &AuditedFolder<'_>,
    index: &'a AuditedFile,
    blocks: &[Block],
) -> Vec<&'a Link> {
    let mut dead = Vec::new();
    let mut captions: Vec<Caption> = Vec::new();
    for block in &with_entries_apart(index, blocks) {
        let text = &index.text()[block.span.clone()];
        // Headings have the depths 1 to 6. Then come a list's introduction, and its items by indent.
        let depth = match block.kind {
            BlockKind::Heading(level) => usize::from(level),
            BlockKind::Paragraph if !leads_with_link(index, block) => 7,
            _ => 8 + text.len() - text.trim_start().len(),
        };
        while captions.pop_if(|caption| caption.depth >= depth).is_some() {}
        let above = captions.last().map_or(Whereabouts::Here, |last| last.says);
        for link in index.links_in(&block.span) {
            if is_surely_an_entry(link, index)
                && is_missing(folder, index, link)
                && !is_accounted_for(folder, index, link, above)
            {
                dead.push(link);
            }
        }
        let says = above.max(whereabouts(folder, index, block));
        captions.push(Caption { depth, says });
    }
    dead
}

/// Entries may follow their introduction with no bullets, and are then lines of its paragraph.
fn with_entries_apart(index: &AuditedFile, blocks: &[Block]) -> Vec<Block> {
    let mut apart = Vec::new();
    for block in blocks {
        let mut rest = block.clone();
        for link in index.links_in(&block.span) {
            let line_start = index.line(index.line_at(link.span.start)).start;
            if block.kind == BlockKind::Paragraph
                && line_start > rest.span.start
                && link.leads_its_line(index.text())
            {
                apart.push(Block {
                    kind: block.kind,
                    span: rest.span.start..line_start - 1,
                });
                rest.span.start = line_start;
            }
        }
        apart.push(rest);
    }
    apart
}

fn leads_with_link(index: &AuditedFile, block: &Block) -> bool {
    let first = index.links_in(&block.span).first();
    first.is_some_and(|link| {
        link.leads_its_line(index.text())
            && index.line_at(link.span.start) == index.line_at(block.span.start)
    })
}

fn whereabouts(folder: &AuditedFolder<'_>, index: &AuditedFile, block: &Block) -> Whereabouts {
    // An entry speaks only of its own note.
    if leads_with_link(index, block) {
        return Whereabouts::Here;
    }
    // A title such as "# Memory for ~/app" does not say where the listed files are.
    let is_title = block.kind == BlockKind::Heading(1) && index.line_at(block.span.start) == 1;
    let text = &index.text()[block.span.clone()];
    let is_heading = matches!(block.kind, BlockKind::Heading(_)) || text.ends_with("**");
    let is_short = text.split_whitespace().count() <= MAX_CAPTION_WORDS;
    let introduces = is_heading && is_short || text.trim_end_matches('*').ends_with([':', '：']);
    let names_folder = names_another_folder(folder, text);
    if tells_of_move(text) && (introduces || names_folder) {
        Whereabouts::Gone
    } else if names_folder && !is_title {
        Whereabouts::InAnotherFolder
    } else {
        Whereabouts::Here
    }
}

fn names_another_folder(folder: &AuditedFolder<'_>, text: &str) -> bool {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"/._-~".contains(c));
    words.map(|word| word.trim_end_matches('.')).any(|word| {
        let is_folder = word.ends_with('/') || word.starts_with(['.', '~']) && word.contains('/');
        is_folder
            && word.contains(char::is_alphabetic)
            && !folder.place.path.ends_with(word.trim_start_matches("~/"))
    })
}

/// Whether a link of an index is an entry, and not a mention of some file in passing.
fn is_surely_an_entry(link: &Link, index: &AuditedFile) -> bool {
    let text = index.text();
    match link.kind {
        LinkKind::Markdown => link.is_surely_to_markdown(),
        LinkKind::Wiki => link.leads_its_line(text),
        LinkKind::Bare => {
            // A name in capitals, such as README.md, is the repository's.
            let stem = link.target.trim_end_matches(".md");
            let is_in_capitals = stem.is_ascii() && !stem.contains(char::is_lowercase);
            link.leads_its_line(text)
                && link.is_entry(text)
                && !link.target.contains('/')
                && !is_in_capitals
        }
    }
}

fn is_missing(folder: &AuditedFolder<'_>, index: &AuditedFile, link: &Link) -> bool {
    if folder.resolves(link, index) {
        return false;
    }
    let path = folder.targets().path_of(link, &index.path);
    let is_pattern = link.target.contains(['{', '<', '*', '$']);
    // What cannot be looked at may well be there.
    let is_absent = || !is_pattern && matches!(path.try_exists(), Ok(false));
    let Ok(relative) = path.strip_prefix(&folder.place.path) else {
        // Any other link out of the folder may mean a repository that is not on this machine.
        let projects = (folder.project.claude_dir.as_ref()).map(|it| it.join("projects"));
        let below = projects.as_ref().and_then(|it| path.strip_prefix(it).ok());
        return below.is_some_and(|it| it.iter().nth(1) == Some("memory".as_ref())) && is_absent();
    };
    let exists_in = |base: &Path| base.join(relative).exists();
    let repository = folder.project.repository.path();
    let is_a_rule = || {
        let in_repository = repository.map(|repository| repository.join(".claude"));
        let mut claude_dirs = in_repository.iter().chain(&folder.project.claude_dir);
        link.kind != LinkKind::Markdown && claude_dirs.any(|dir| exists_in(&dir.join("rules")))
    };
    is_absent() && !repository.is_some_and(exists_in) && !is_a_rule()
}

/// Whether the index itself says that the file is not in this folder.
fn is_accounted_for(
    folder: &AuditedFolder<'_>,
    index: &AuditedFile,
    link: &Link,
    above: Whereabouts,
) -> bool {
    let line = index.line_around(link.span.start);
    let (before, after) = line
        .split_once(&index.text()[link.span.clone()])
        .unwrap_or_default();
    let is_struck_out = before.matches("~~").count() % 2 == 1;
    let is_name_alone = link.kind != LinkKind::Markdown;
    // "`x.md` → moved to docs/", but not "`x.md` — why the cache was removed".
    let opening: String = after.split_inclusive(char::is_whitespace).take(3).collect();
    let says_so =
        tells_of_move(&opening) || after.contains('→') && names_another_folder(folder, after);
    is_struck_out
        || above == Whereabouts::Gone
        || is_name_alone && (above == Whereabouts::InAnotherFolder || says_so)
}
