//! The plan that removes notes and their entries.

use anyhow::Result;

use super::draft::Draft;
use super::entries::without_entries;
use super::named::{notes_named, summary};
use super::plan::Plan;
use super::references::{References, aliases};
use crate::catalog::{Catalog, Loaded};
use crate::note::links;
use crate::text::count_newlines;

const MENTIONS_NAMED: usize = 5;

pub fn forget(catalog: &Catalog, names: &[String]) -> Result<Plan> {
    let notes = notes_named(catalog, names)?;
    let mut draft = Draft::default();
    remove_notes(
        &mut draft,
        catalog,
        &notes,
        &References::to(catalog, &notes)?,
    )?;
    Ok(draft.into_plan(summary("forget", &notes)))
}

/// Removes the notes and their entries, and names all that still points at them.
pub(super) fn remove_notes(
    draft: &mut Draft,
    catalog: &Catalog,
    notes: &[Loaded],
    references: &References<'_>,
) -> Result<()> {
    let mut mentions = Vec::new();
    for from in references.linking() {
        let (path, note) = (&from.file.path, &from.file.note);
        if from.is_index {
            draft.edit(path, |text| {
                let cuts = without_entries(text, |link| references.leads(link, from));
                mentions.extend(cuts.kept_lines.into_iter().map(|line| (path, line)));
                cuts.splices
            })?;
        } else if let Some(link) = links(note.file_text())
            .iter()
            .find(|link| references.note_of(link, from).is_some())
        {
            let line = 1 + count_newlines(&note.file_text()[..link.span.start]);
            mentions.push((path, line));
        }
    }
    for (path, line) in mentions.iter().take(MENTIONS_NAMED) {
        draft.remark(format!(
            "{}:{line} also speaks of it, and may need editing.",
            path.display()
        ));
    }
    if mentions.len() > MENTIONS_NAMED {
        let more = mentions.len() - MENTIONS_NAMED;
        draft.remark(format!("{more} more places speak of it."));
    }
    for alias in aliases(catalog, notes) {
        draft.remark(format!(
            "{} in {} is a symlink to {}, and will lead nowhere.",
            alias.path.display(),
            catalog.layout.project_of(alias.place).name,
            notes[alias.note].path.display()
        ));
    }
    for note in notes {
        draft.remove(&note.path)?;
    }
    Ok(())
}
