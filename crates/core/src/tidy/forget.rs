//! The plan that removes notes and their entries.

use std::path::PathBuf;

use anyhow::Result;

use super::draft::Draft;
use super::entries::cuts;
use super::named::NamedNotes;
use super::plan::Plan;
use super::relink::{relative, relinked};
use crate::catalog::{Catalog, Loaded};
use whydex_text::count_newlines;
use whydex_text::note::{LinkKind, links};

const MENTIONS_NAMED: usize = 5;

pub fn forget(catalog: &Catalog, names: &[String]) -> Result<Plan> {
    let named = NamedNotes::find(catalog, names)?;
    let mut draft = Draft::default();
    remove_notes(&named, &[], &mut draft)?;
    Ok(draft.into_plan(named.summary("forget")))
}

/// Removes the notes and their entries, and names all that still points at them. If the notes
/// have become `rules`, one in each Claude Code folder, links lead there from now on.
pub(super) fn remove_notes(named: &NamedNotes, rules: &[PathBuf], draft: &mut Draft) -> Result<()> {
    let mut mentions = Vec::new();
    for from in &named.linking {
        let (path, rule) = (&from.path, way_to_rule(named.catalog, from, rules));
        draft.edit(path, |text| {
            let cuts = cuts(text, &named.entries_in(text, from));
            let mut relinks = Vec::new();
            for link in links(text) {
                let is_cut = cuts.iter().any(|cut| cut.span.contains(&link.span.start));
                if is_cut || named.note_of(&link, from).is_none() {
                    continue;
                }
                // A bare file name is part of its sentence, which only the user may reword.
                if link.kind != LinkKind::Bare
                    && let Some(rule) = &rule
                    && let Some(relink) = relinked(text, &link, rule, None)
                {
                    relinks.push(relink);
                } else {
                    mentions.push((path, 1 + count_newlines(&text[..link.span.start])));
                }
            }
            [cuts, relinks].concat()
        })?;
    }
    mentions.dedup();
    for (path, line) in mentions.iter().take(MENTIONS_NAMED) {
        let file = path.display();
        let remark = format!("{file}:{line} also speaks of it, and may need editing.");
        draft.remark_on(path, remark);
    }
    if mentions.len() > MENTIONS_NAMED {
        let more = mentions.len() - MENTIONS_NAMED;
        draft.remark(format!("{more} more places speak of it."));
    }
    for alias in &named.aliases {
        let remark = format!(
            "{} in {} is a symlink to {}, and will lead nowhere.",
            alias.path.display(),
            named.catalog.layout.project_of(alias.place).name,
            named.notes[alias.note].path.display()
        );
        draft.remark_on(&alias.path, remark);
    }
    for note in &named.notes {
        draft.remove(&note.path)?;
    }
    Ok(())
}

/// The path is relative where it can be, so that it holds when the Claude Code folder is synced.
fn way_to_rule(catalog: &Catalog, from: &Loaded, rules: &[PathBuf]) -> Option<PathBuf> {
    let place = catalog.place(from.doc);
    let claude_dir = catalog.project(from.doc).claude_dir.as_ref();
    let is_inside = |path: &&PathBuf| claude_dir.is_some_and(|folder| path.starts_with(folder));
    let Some(rule) = rules.iter().find(is_inside) else {
        return rules.first().cloned();
    };
    // Above a folder that is a symlink, `..` leads somewhere else.
    let can_climb = is_inside(&&from.path) && place.path == place.real;
    Some(if can_climb {
        relative(&from.path, rule)
    } else {
        rule.clone()
    })
}
