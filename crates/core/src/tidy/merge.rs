//! The plan that makes one note of several, and mends all that pointed at them.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::draft::Draft;
use super::entries::{IndexEntry, cuts};
use super::exact_text::Splice;
use super::merged_text::merged_text;
use super::named::{NamedNotes, is_index};
use super::original::{Original, ensure_no_secret, to_bytes, warn_of_conflicts, warn_of_mentions};
use super::plan::Plan;
use super::relink::{relative, relinked};
use super::sentences::says;
use super::state::PathState;
use super::wording::Wording;
use crate::catalog::{Catalog, Loaded};
use whydex_sources::{Place, PlaceRole};
use whydex_text::note::links;
use whydex_text::note::load_limit::Load;
use whydex_text::{count_newlines, one_line};

const READ_ELSEWHERE: &str = "another project would read it";

/// The result takes the place of the first note, or stands beside it under the name given.
pub fn merge(catalog: &Catalog, names: &[String], wording: Wording<'_>) -> Result<Plan> {
    let named = NamedNotes::find(catalog, names)?;
    let notes = &named.notes;
    ensure!(notes.len() > 1, "name two or more different notes to merge");
    let crosses_folders = check_folders(catalog, notes)?;
    let stem = wording.stem()?;
    let path = match &stem {
        Some(stem) => notes[0].path.with_file_name(format!("{stem}.md")),
        None => notes[0].path.clone(),
    };
    let mut draft = Draft::default();
    ensure!(
        notes.iter().any(|note| note.path == path) || *draft.state(&path)? == PathState::Absent,
        "{} exists; choose another name",
        path.display()
    );

    warn_of_conflicts(&named, &mut draft);
    let mut originals = Vec::new();
    for note in notes {
        let has_moved = note.path.parent() != path.parent();
        let moved = |target: PathBuf| has_moved.then(|| relative(&path, &target));
        originals.push(Original::read(&named, note, moved, &mut draft)?);
    }
    let text = merged_text(&originals, stem.as_deref(), wording, &mut draft)?;
    warn_of_mentions(&originals, &text, &mut draft);
    if crosses_folders {
        ensure_no_secret(&text, "the merged text", READ_ELSEWHERE)?;
    }
    let mut merge = MergedNote {
        named: &named,
        place: catalog.place(notes[0].doc),
        path,
        draft,
    };
    merge.write(&text)?;
    let mut listing = Vec::new();
    for from in &named.linking {
        if merge.mend(from)? {
            listing.push(catalog.place(from.doc).id);
        }
    }
    merge.remove_others(&listing)?;
    Ok(merge.draft.into_plan(named.summary("merge")))
}

/// Whether the notes are in several folders. That is refused where one folder's text must not
/// show in another, or where an entry could not lead from one to the other.
fn check_folders(catalog: &Catalog, notes: &[Loaded]) -> Result<bool> {
    let first = catalog.place(notes[0].doc);
    if let Some(shared) = notes.iter().find(|note| catalog.is_team_memory(note.doc)) {
        let is_beside = |doc| catalog.is_team_memory(doc) && catalog.place(doc).id == first.id;
        ensure!(
            notes.iter().all(|note| is_beside(note.doc)),
            "{} is team memory, which is merged only with notes of the same team",
            shared.path.display()
        );
    }
    if notes
        .iter()
        .all(|note| catalog.place(note.doc).id == first.id)
    {
        return Ok(false);
    }
    for note in notes {
        let (place, path) = (catalog.place(note.doc), note.path.display());
        ensure!(
            !place.is_private(),
            "{path} is private to its project, and {READ_ELSEWHERE}"
        );
        ensure!(
            place.role != PlaceRole::Agent,
            "{path} is a subagent's memory, which is merged only within its own folder"
        );
        ensure!(
            catalog.project(note.doc).claude_dir == catalog.project(notes[0].doc).claude_dir,
            "{path} is in another Claude Code folder than the first note; \
             `whydex promote` gives the rule to both"
        );
    }
    Ok(true)
}

/// The result of a merge, and the edits that make everything lead to it.
struct MergedNote<'a> {
    named: &'a NamedNotes<'a>,
    place: &'a Place,
    path: PathBuf,
    draft: Draft,
}

impl MergedNote<'_> {
    fn write(&mut self, text: &str) -> Result<()> {
        if self.path.is_symlink() {
            // Others may read the link's target, and must not get text that they never had.
            self.draft.remark(format!(
                "{} is a symlink. It becomes a file, and its target is left as it is.",
                self.path.display()
            ));
        }
        let first = self.draft.followed(&self.named.notes[0].path)?;
        let merged = first.with_bytes(to_bytes(text));
        let paths = self.named.notes.iter().map(|note| note.path.clone());
        let sources: Vec<PathBuf> = paths.filter(|path| *path != self.path).collect();
        self.draft.put(&self.path, merged, &sources)
    }

    /// The result's path as the file `from`, which is in `place`, is to spell it.
    fn path_from(&self, from: &Path, place: &Place) -> PathBuf {
        let claude_dir = |place| &self.named.catalog.layout.project_of(place).claude_dir;
        // Above a folder that is a symlink, `..` leads somewhere else.
        let can_climb = place.path == place.real && claude_dir(place) == claude_dir(self.place);
        if place.id == self.place.id || can_climb {
            relative(from, &self.path)
        } else {
            self.path.clone()
        }
    }

    /// Makes a file's entries and links lead to the result. Returns whether it has an entry for it.
    fn mend(&mut self, from: &Loaded) -> Result<bool> {
        let (named, path) = (self.named, &from.path);
        let place = named.catalog.place(from.doc);
        let before = self.draft.text(path)?.unwrap_or_default();
        let entries = named.entries_in(&before, from);
        let has_entry = !entries.is_empty();
        if has_entry {
            let is_first = |entry: &IndexEntry| named.note_of(&entry.link, from) == Some(0);
            let first = entries.iter().position(is_first);
            let splices = one_entry(&before, entries, first);
            self.draft.edit(path, |_| splices)?;
        }

        let to = self.path_from(path, place);
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let name = (place.id == self.place.id).then_some(&*stem);
        let is_outdated = |link: &_| {
            let note = named.note_of(link, from);
            note.is_some_and(|note| named.notes[note].path != self.path)
        };
        self.draft.edit(path, |text| {
            let outdated = links(text).into_iter().filter(is_outdated);
            let relink = |link| relinked(text, &link, &to, name);
            outdated.filter_map(relink).collect()
        })?;

        let after = self.draft.text(path)?.unwrap_or_default();
        if is_index(named.catalog, from.doc) && lines_lost(&after) > lines_lost(&before) {
            self.draft.remark(format!(
                "{} grows past its load limit, so that its last entries stop loading.",
                path.display()
            ));
        }
        if place.id != self.place.id {
            self.draft.remark_on(path, self.read_elsewhere(place, path));
        }
        Ok(has_entry)
    }

    /// `listing` has the ids of the folders whose MEMORY.md lists the result.
    fn remove_others(&mut self, listing: &[u64]) -> Result<()> {
        let mut symlinks = Vec::new();
        for note in self
            .named
            .notes
            .iter()
            .filter(|note| note.path != self.path)
        {
            let place = self.named.catalog.place(note.doc);
            if place.id == self.place.id || listing.contains(&place.id) {
                self.draft.remove(&note.path)?;
            } else {
                // With no entry to mend, only a symlink keeps the note in its project.
                symlinks.push((note.path.clone(), place));
            }
        }
        for alias in &self.named.aliases {
            if self.named.notes[alias.note].path == self.path {
                let remark = self.read_elsewhere(alias.place, &alias.path);
                self.draft.remark_on(&alias.path, remark);
            } else {
                symlinks.push((alias.path.clone(), alias.place));
            }
        }
        for (path, place) in symlinks {
            let target = self.path_from(&path, place);
            self.draft.put(&path, PathState::Symlink { target }, &[])?;
            self.draft.remark(self.read_elsewhere(place, &path));
        }
        Ok(())
    }

    fn read_elsewhere(&self, place: &Place, through: &Path) -> String {
        let name = |place| &self.named.catalog.layout.project_of(place).name;
        let owner = if self.place.is_private() {
            "the private project "
        } else {
            ""
        };
        format!(
            "{} will read the whole merged note in {owner}{}, through {}.",
            name(place),
            name(self.place),
            through.display()
        )
    }
}

/// Keeps one of the entries: the first note's if that loads, and else the topmost. It takes over
/// the others' summaries, since those are what makes an agent open the note.
fn one_entry(text: &str, mut entries: Vec<IndexEntry>, first_notes: Option<usize>) -> Vec<Splice> {
    let cut_at = Load::of(text).cut_at.unwrap_or(u32::MAX);
    let line = |nth: usize| 1 + count_newlines(&text[..entries[nth].link.span.start]);
    let kept = first_notes.filter(|&nth| line(nth) < cut_at).unwrap_or(0);
    let kept = entries.remove(kept);

    let mut said = vec![one_line(&text[kept.summary.clone()])];
    let mut added = String::new();
    for other in &entries {
        // A bar would start a new cell in a table.
        let summary = one_line(&text[other.summary.clone()]).replace(" |", ";");
        if !summary.is_empty() && !said.iter().any(|said| says(said, &summary)) {
            let is_first = kept.summary.is_empty() && added.is_empty();
            added.push_str(if is_first { " — " } else { "; " });
            added.push_str(&summary);
            said.push(summary);
        }
    }
    let mut splices = cuts(text, &entries);
    splices.push(Splice::new(kept.summary.end..kept.summary.end, added));
    splices
}

/// How many lines of an index are past the load limit.
fn lines_lost(index: &str) -> usize {
    let cut_at = Load::of(index).cut_at;
    cut_at.map_or(0, |line| index.lines().skip(line as usize - 1).count())
}
