//! The plan that makes one note of several, and mends all that pointed at them.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::draft::Draft;
use super::entries::{Entry, Leads, cuts, entries};
use super::exact_text::Splice;
use super::merged_text::merged_text;
use super::named::{notes_named, summary};
use super::original::{Original, ensure_no_secret, to_bytes, warn_of_conflicts};
use super::plan::Plan;
use super::references::{References, Referrer, aliases};
use super::relink::{Destination, relative, relinked};
use super::sentences::says;
use super::state::State;
use super::wording::Wording;
use crate::catalog::{Catalog, Loaded};
use whydex_sources::{Place, Role};
use whydex_text::note::links;
use whydex_text::note::load_limit::Load;
use whydex_text::{count_newlines, one_line};

const READ_ELSEWHERE: &str = "another project would read it";

/// The result takes the place of the first note, or stands beside it under the name given.
pub fn merge(catalog: &Catalog, names: &[String], wording: Wording<'_>) -> Result<Plan> {
    let notes = notes_named(catalog, names)?;
    ensure!(notes.len() > 1, "name two or more different notes to merge");
    let crosses_folders = check_folders(catalog, &notes)?;
    let stem = wording.stem()?;
    let mut merge = Merge {
        catalog,
        notes: &notes,
        references: References::to(catalog, &notes)?,
        place: catalog.place(notes[0].doc),
        path: match &stem {
            Some(stem) => notes[0].path.with_file_name(format!("{stem}.md")),
            None => notes[0].path.clone(),
        },
        draft: Draft::default(),
    };
    let is_ours = notes.iter().any(|note| note.path == merge.path);
    ensure!(
        is_ours || *merge.draft.state(&merge.path)? == State::Absent,
        "{} exists; choose another name",
        merge.path.display()
    );

    warn_of_conflicts(catalog, &notes, &mut merge.draft);
    let originals = merge.read_originals()?;
    let text = merged_text(&originals, stem.as_deref(), wording, &mut merge.draft)?;
    if crosses_folders {
        ensure_no_secret(&text, Path::new("the merged text"), READ_ELSEWHERE)?;
    }
    merge.write(&text)?;
    let listing = merge.mend_links()?;
    merge.remove_others(&listing)?;
    Ok(merge.draft.into_plan(summary("merge", &notes)))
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
            place.role != Role::Agent,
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

struct Merge<'a> {
    catalog: &'a Catalog,
    notes: &'a [Loaded],
    references: References<'a>,
    /// The folder and the path of the result.
    place: &'a Place,
    path: PathBuf,
    draft: Draft,
}

impl Merge<'_> {
    /// With their links as they must read in the result.
    fn read_originals(&mut self) -> Result<Vec<Original>> {
        let mut originals = Vec::new();
        for note in self.notes {
            let mut original = Original::read(&mut self.draft, self.catalog, note)?;
            let has_moved = note.path.parent() != self.path.parent();
            let moved = |target: PathBuf| has_moved.then(|| relative(&self.path, &target));
            let from = Referrer::note(self.catalog, note);
            original.mend_links(&self.references, &from, moved, &mut self.draft);
            originals.push(original);
        }
        Ok(originals)
    }

    fn write(&mut self, text: &str) -> Result<()> {
        if self.path.is_symlink() {
            // Others may read the link's target, and must not get text that they never had.
            self.draft.remark(format!(
                "{} is a symlink. It becomes a file, and its target is left as it is.",
                self.path.display()
            ));
        }
        let first = self.draft.followed(&self.notes[0].path)?;
        let merged = first.with_bytes(to_bytes(text));
        let paths = self.notes.iter().map(|note| note.path.clone());
        let sources: Vec<PathBuf> = paths.filter(|path| *path != self.path).collect();
        self.draft.put(&self.path, merged, &sources)
    }

    /// How the file `from` refers to the result.
    fn destination(&self, from: &Path, place: &Place) -> Destination {
        let is_near = place.id == self.place.id;
        let claude_dir = |place| &self.catalog.layout.project_of(place).claude_dir;
        // Above a folder that is a symlink, `..` leads somewhere else.
        let can_climb = place.path == place.real && claude_dir(place) == claude_dir(self.place);
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        Destination {
            path: if is_near || can_climb {
                relative(from, &self.path)
            } else {
                self.path.clone()
            },
            name: is_near.then(|| stem.into_owned()),
        }
    }

    /// Returns the ids of the folders whose MEMORY.md now lists the result.
    fn mend_links(&mut self) -> Result<Vec<u64>> {
        let mut listing = Vec::new();
        for from in self.references.linking() {
            let path = &from.file.path;
            let before = self.draft.text(path)?.unwrap_or_default();
            if from.is_index {
                let is_known = |link: &_| self.references.leads(link, from) != Leads::Elsewhere;
                let mut ours = entries(&before, is_known);
                ours.retain(|entry| self.references.note_of(&entry.link, from).is_some());
                if !ours.is_empty() {
                    listing.push(from.place.id);
                    let is_first =
                        |entry: &Entry| self.references.note_of(&entry.link, from) == Some(0);
                    let first = ours.iter().position(is_first);
                    self.draft
                        .edit(path, |text| one_entry(text, &ours, first))?;
                }
            }
            let to = self.destination(path, from.place);
            self.draft.edit(path, |text| {
                let is_outdated = |link: &_| {
                    let note = self.references.note_of(link, from);
                    note.is_some_and(|note| self.notes[note].path != self.path)
                };
                let outdated = links(text).into_iter().filter(is_outdated);
                outdated
                    .filter_map(|link| relinked(text, &link, &to))
                    .collect()
            })?;

            let after = self.draft.text(path)?.unwrap_or_default();
            if from.is_index && lines_not_loaded(&after) > lines_not_loaded(&before) {
                self.draft.remark(format!(
                    "{} grows past its load limit, so that its last entries stop loading.",
                    path.display()
                ));
            }
            if from.place.id != self.place.id {
                let remark = self.read_elsewhere(from.place, path);
                self.draft.remark_on(path, remark);
            }
        }
        Ok(listing)
    }

    fn remove_others(&mut self, listing: &[u64]) -> Result<()> {
        let mut symlinks = Vec::new();
        for note in self.notes.iter().filter(|note| note.path != self.path) {
            let place = self.catalog.place(note.doc);
            if place.id == self.place.id || listing.contains(&place.id) {
                self.draft.remove(&note.path)?;
            } else {
                // With no entry to mend, only a symlink keeps the note in its project.
                symlinks.push((note.path.clone(), place));
            }
        }
        for alias in aliases(self.catalog, self.notes) {
            if self.notes[alias.note].path == self.path {
                let remark = self.read_elsewhere(alias.place, &alias.path);
                self.draft.remark_on(&alias.path, remark);
            } else {
                symlinks.push((alias.path, alias.place));
            }
        }
        for (path, place) in symlinks {
            let target = self.destination(&path, place).path;
            self.draft.put(&path, State::Symlink { target }, &[])?;
            let remark = self.read_elsewhere(place, &path);
            self.draft.remark(remark);
        }
        Ok(())
    }

    fn read_elsewhere(&self, place: &Place, through: &Path) -> String {
        let name = |place| &self.catalog.layout.project_of(place).name;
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
fn one_entry(text: &str, ours: &[Entry], first_notes: Option<usize>) -> Vec<Splice> {
    let cut_at = Load::of(text).cut_at.unwrap_or(u32::MAX);
    let loads = |&nth: &usize| 1 + count_newlines(&text[..ours[nth].link.span.start]) < cut_at;
    let kept = &ours[first_notes.filter(loads).unwrap_or(0)];
    let others: Vec<&Entry> = ours
        .iter()
        .filter(|entry| entry.link.span != kept.link.span)
        .collect();

    let mut said = vec![one_line(&text[kept.summary.clone()])];
    let mut added = String::new();
    for other in &others {
        // A bar would start a new cell in a table.
        let summary = one_line(&text[other.summary.clone()]).replace(" |", ";");
        if !summary.is_empty() && !said.iter().any(|said| says(said, &summary)) {
            let is_first = kept.summary.is_empty() && added.is_empty();
            added.push_str(if is_first { " — " } else { "; " });
            added.push_str(&summary);
            said.push(summary);
        }
    }
    let mut splices = cuts(text, &others);
    splices.push(Splice::new(kept.summary.end..kept.summary.end, added));
    splices
}

fn lines_not_loaded(index: &str) -> usize {
    let cut_at = Load::of(index).cut_at;
    cut_at.map_or(0, |line| index.lines().skip(line as usize - 1).count())
}
