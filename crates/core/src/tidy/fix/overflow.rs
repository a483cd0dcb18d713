//! Makes a MEMORY.md short enough to load, by moving lines unchanged to a file that it links.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};

use crate::tidy::draft::Draft;
use crate::tidy::exact_text::{ExactText, Splice, spliced};
use whydex_sources::CONTINUED_INDEX_FILE;
use whydex_text::note::load_limit::Load;
use whydex_text::note::{Block, BlockKind, Frontmatter, links, typed_blocks};
use whydex_text::{count_newlines, counted};

/// The share of the load limit that may stay in use. Claude needs the rest for its next notes.
const FULL: f64 = 0.95;
/// Instructions past the limit are brought within it if they take no more than this share.
const MOST_RESCUED: f64 = 0.1;
const TITLE: &str = "# Memory index, continued\n";
const SUMMARY: &str =
    "the entries and instructions that do not fit here. Read it before you start work.";
/// A table's head is a caption below any heading.
const TABLE_HEAD: u8 = 7;

/// Whole lines that move together, such as a list item with its sub-items.
struct Piece {
    span: Range<usize>,
    role: Role,
    /// The captions that it stands under, by their positions among the pieces.
    captions: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A heading or a table's head. It is wherever any of the pieces under it are.
    Caption(u8),
    /// It points at a note, which keeps all that it says.
    Entry,
    Instruction,
}

/// Returns whether the index now loads whole.
pub(super) fn move_excess(draft: &mut Draft, index: &Path) -> Result<bool> {
    let state = draft.followed(index)?.clone();
    let bytes = state.bytes();
    let exact = ExactText::new(bytes.with_context(|| format!("{} is gone", index.display()))?);
    let text = &exact.text;
    let Some(cut_at) = Load::of(text).cut_at else {
        return Ok(true);
    };
    let pieces = pieces_of(text);
    let leaving = in_order_of_leaving(text, &pieces, cut_at);
    let loads_without = |count: usize| {
        let rest = spliced(text, cuts(text, &pieces, &leaving[..count]));
        Load::of(&rest).share() <= FULL && links_continuation(&rest)
    };
    let counts = Vec::from_iter(0..=leaving.len());
    let Some(moved) = leaving.get(..counts.partition_point(|&count| !loads_without(count))) else {
        let remark = format!("{} cannot be split. Shorten it by hand.", index.display());
        draft.remark(remark);
        return Ok(false);
    };

    let path = index.with_file_name(CONTINUED_INDEX_FILE);
    let is_new = draft.text(&path)?.is_none();
    if is_new {
        let title = exact.with_line_ends(TITLE);
        draft.put(&path, state.with_bytes(title.into()), &[])?;
    }
    let spans = with_captions(&pieces, moved).map(|at| &text[pieces[at].span.clone()]);
    let lines: String = spans.collect();
    draft.edit(&path, |old| {
        let added = format!("\n{}\n", lines.trim_end());
        vec![Splice::new(old.len()..old.len(), added)]
    })?;
    draft.edit(index, |_| cuts(text, &pieces, moved))?;
    draft.remark(format!(
        "{} of {} will move to {CONTINUED_INDEX_FILE}, which Claude reads only by following its link.",
        counted(lines.trim_end().lines().count(), "line"),
        index.display()
    ));
    Ok(true)
}

/// From the end upwards. Entries go first if that lets the few instructions past the limit load.
fn in_order_of_leaving(text: &str, pieces: &[Piece], cut_at: u32) -> Vec<usize> {
    let can_move = |&at: &usize| {
        let piece = &pieces[at];
        !matches!(piece.role, Role::Caption(_)) && !links_continuation(&text[piece.span.clone()])
    };
    let mut order = Vec::from_iter((0..pieces.len()).rev().filter(can_move));
    let lines = text.split_inclusive('\n');
    let cut: usize = lines.take(cut_at as usize - 1).map(str::len).sum();
    let unloaded = (pieces.iter()).filter(|it| it.role == Role::Instruction && it.span.end > cut);
    let unloaded: String = unloaded.map(|it| &text[it.span.clone()]).collect();
    if Load::of(&unloaded).share() <= MOST_RESCUED {
        order.sort_by_key(|&at| pieces[at].role != Role::Entry);
    }
    order
}

/// The splices that take these pieces out, with the captions that are left empty, and add the link.
fn cuts(text: &str, pieces: &[Piece], moved: &[usize]) -> Vec<Splice> {
    let mut stays = Vec::from_iter(pieces.iter().map(|it| !matches!(it.role, Role::Caption(_))));
    moved.iter().for_each(|&at| stays[at] = false);
    for (at, piece) in pieces.iter().enumerate() {
        if stays[at] {
            piece.captions.iter().for_each(|&above| stays[above] = true);
        }
    }
    let gone = pieces.iter().zip(stays).filter(|(_, stays)| !stays);
    let mut cuts = Vec::from_iter(gone.map(|(piece, _)| Splice::cut(piece.span.clone())));
    if !links_continuation(text) {
        let rest = spliced(text, cuts.clone());
        let line_ends = count_newlines(&rest[rest.trim_end().len()..]) as usize;
        let gap = "\n".repeat(2_usize.saturating_sub(line_ends));
        let link =
            format!("{gap}- [Memory index, continued]({CONTINUED_INDEX_FILE}) — {SUMMARY}\n");
        cuts.push(Splice::new(text.len()..text.len(), link));
    }
    cuts
}

fn with_captions(pieces: &[Piece], chosen: &[usize]) -> impl Iterator<Item = usize> {
    let captions = chosen.iter().flat_map(|&at| &pieces[at].captions);
    std::collections::BTreeSet::from_iter(chosen.iter().chain(captions).copied()).into_iter()
}

fn links_continuation(text: &str) -> bool {
    text.contains(CONTINUED_INDEX_FILE)
        && (links(text).iter()).any(|link| link.target == CONTINUED_INDEX_FILE)
}

/// They cover the body from its first block on.
fn pieces_of(text: &str) -> Vec<Piece> {
    let start = Frontmatter::find(text).body_start;
    let body = &text[start..];
    let mut pieces: Vec<Piece> = Vec::new();
    let mut open: Vec<(u8, usize)> = Vec::new();
    for block in typed_blocks(body) {
        let (span, at) = (start + block.span.start..text.len(), pieces.len());
        if let Some(last) = pieces.last_mut() {
            let is_nested = body[block.span.clone()].starts_with([' ', '\t']);
            if is_nested && !matches!(last.role, Role::Caption(_)) {
                continue;
            }
            last.span.end = span.start;
        }
        let role = role_of(&block, body);
        open.retain(|&(level, _)| match role {
            Role::Caption(own) => level < own,
            _ => level < TABLE_HEAD || block.kind == BlockKind::TableRow,
        });
        let captions = open.iter().map(|&(_, at)| at).collect();
        if let Role::Caption(level) = role {
            open.push((level, at));
        }
        pieces.push(Piece {
            span,
            role,
            captions,
        });
    }
    // A heading with nothing under it says something by itself.
    for at in 0..pieces.len() {
        let has_content = (pieces.get(at + 1)).is_some_and(|next| next.captions.contains(&at));
        if matches!(pieces[at].role, Role::Caption(_)) && !has_content {
            pieces[at].role = Role::Instruction;
        }
    }
    pieces
}

fn role_of(block: &Block, body: &str) -> Role {
    let text = &body[block.span.clone()];
    match block.kind {
        BlockKind::Heading(level) => Role::Caption(level),
        BlockKind::TableRow if text.contains('\n') => Role::Caption(TABLE_HEAD),
        kind if kind.is_prose() && links(text).first().is_some_and(|it| it.is_entry(text)) => {
            Role::Entry
        }
        _ => Role::Instruction,
    }
}
