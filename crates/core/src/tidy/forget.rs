//! The plan that removes notes and their entries.

use std::path::PathBuf;

use anyhow::Result;

use super::draft::Draft;
use super::entries::without_entries;
use super::named::{notes_named, summary};
use super::plan::Plan;
use super::references::{References, Referrer, aliases};
use super::relink::{Destination, relative, relinked};
use crate::catalog::{Catalog, Loaded};
use whydex_text::count_newlines;
use whydex_text::note::{LinkKind, links};

const MENTIONS_NAMED: usize = 5;

pub fn forget(catalog: &Catalog, names: &[String]) -> Result<Plan> {
    let notes = notes_named(catalog, names)?;
    let mut draft = Draft::default();
    remove_notes(
        &mut draft,
        catalog,
        &notes,
        &References::to(catalog, &notes)?,
        &[],
    )?;
    Ok(draft.into_plan(summary("forget", &notes)))
}

/// Removes the notes and their entries, and names all that still points at them. If the notes
/// have become `rules`, one in each Claude Code folder, links lead there from now on.
pub(super) fn remove_notes(
    draft: &mut Draft,
    catalog: &Catalog,
    notes: &[Loaded],
    references: &References<'_>,
    rules: &[PathBuf],
) -> Result<()> {
    let mut mentions = Vec::new();
    for from in references.linking() {
        let (path, rule) = (&from.file.path, way_to_rule(catalog, from, rules));
        draft.edit(path, |text| {
            let mut cuts = Vec::new();
            if from.is_index {
                cuts = without_entries(text, |link| references.leads(link, from));
            }
            let mut relinks = Vec::new();
            for link in links(text) {
                let is_cut = cuts.iter().any(|cut| cut.span.contains(&link.span.start));
                if is_cut || references.note_of(&link, from).is_none() {
                    continue;
                }
                // A bare file name is part of its sentence, which only the user may reword.
                let to = rule.as_ref().filter(|_| link.kind != LinkKind::Bare);
                match to.and_then(|to| relinked(text, &link, to)) {
                    Some(relink) => relinks.push(relink),
                    None => mentions.push((path, 1 + count_newlines(&text[..link.span.start]))),
                }
            }
            [cuts, relinks].concat()
        })?;
    }
    mentions.dedup();
    for (path, line) in mentions.iter().take(MENTIONS_NAMED) {
        draft.remark_on(
            path,
            format!(
                "{}:{line} also speaks of it, and may need editing.",
                path.display()
            ),
        );
    }
    if mentions.len() > MENTIONS_NAMED {
        let more = mentions.len() - MENTIONS_NAMED;
        draft.remark(format!("{more} more places speak of it."));
    }
    for alias in aliases(catalog, notes) {
        draft.remark_on(
            &alias.path,
            format!(
                "{} in {} is a symlink to {}, and will lead nowhere.",
                alias.path.display(),
                catalog.layout.project_of(alias.place).name,
                notes[alias.note].path.display()
            ),
        );
    }
    for note in notes {
        draft.remove(&note.path)?;
    }
    Ok(())
}

/// The path is relative where it can be, so that it holds when the Claude Code folder is synced.
fn way_to_rule(catalog: &Catalog, from: &Referrer<'_>, rules: &[PathBuf]) -> Option<Destination> {
    let (file, place) = (&from.file.path, from.place);
    let claude_dir = catalog.layout.project_of(place).claude_dir.as_ref();
    let is_inside = |path: &PathBuf| claude_dir.is_some_and(|folder| path.starts_with(folder));
    let rule = rules
        .iter()
        .find(|rule| is_inside(rule))
        .or(rules.first())?;
    // Above a folder that is a symlink, `..` leads somewhere else.
    let can_climb = is_inside(file) && is_inside(rule) && place.path == place.real;
    let path = if can_climb {
        relative(file, rule)
    } else {
        rule.clone()
    };
    Some(Destination { path, name: None })
}
