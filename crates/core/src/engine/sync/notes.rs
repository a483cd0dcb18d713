//! Sends the notes that have changed, and takes back those that are gone or closed.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::exchange::{Parcel, removal};
use super::{Syncer, digest, json};
use whydex_sources::platform::is_absent;
use whydex_sources::remote::{
    Clearance, Content, Customs, Entry, Kind, SyncedMark, SyncedNote, SyncedProject,
};
use whydex_sources::{Disk, Layout, Place, expand_home, read_note, walk};
use whydex_text::{MASKER_VERSION, mask_secrets};

pub(super) fn is_marked(projects: &[SyncedProject], marks: &[SyncedMark]) -> bool {
    (projects.iter()).any(|project| marks.iter().any(|mark| mark.covers(project)))
}

/// As the ledger keeps it.
pub(super) fn without_text(entry: &Entry) -> String {
    let mut entry = entry.clone();
    if let Content::Note(note) = &mut entry.content {
        note.text = None;
    }
    json(entry)
}

impl Syncer<'_> {
    pub(super) fn send_notes(&mut self, layout: &Layout, customs: &Customs<'_>) -> Result<()> {
        let (marks, mut unseen) = (self.standing_marks()?, self.ledger.all(Kind::Note)?);
        let mut unread = Vec::new();
        for place in &layout.places {
            let projects = match customs.of_place(place) {
                Clearance::Open(projects) if !is_marked(&projects, &marks) => projects,
                _ => continue,
            };
            let generation = self.ledger.progress.generation(&projects);
            let listing = walk(place, layout, Disk::UNWATCHED);
            unread.extend(listing.skipped.into_iter().map(|it| it.path.into()));
            let files = listing.files.iter().map(|it| Path::new(&*it.path));
            for file in files.filter(|it| customs.admits_file(place, it)) {
                let Ok(read) = read_note(file) else {
                    unread.push(file.to_owned());
                    continue;
                };
                let mut note = self.note_at(place, file);
                note.modified = read.mtime;
                let known = digest((&note, &projects, read.content, generation, MASKER_VERSION));
                let mut entry = Entry::new(projects.clone(), Content::Note(note));
                let id = entry.id();
                if unseen.remove(&id).is_some_and(|(it, _)| it == known) {
                    continue;
                }
                let detail = Some(json(&entry));
                if let Content::Note(note) = &mut entry.content {
                    note.text = Some(mask_secrets(&read.text).into_owned());
                }
                let parcel = Parcel::new(Kind::Note, &id, Some(known), entry);
                self.send(Parcel { detail, ..parcel })?;
            }
        }
        for (id, (_, entry)) in unseen {
            if self.must_go(&entry, customs, &marks, &unread) {
                self.send(Parcel::new(Kind::Note, &id, None, removal(id.clone())))?;
            }
        }
        self.send_remembered_notes(layout, &marks)
    }

    fn note_at(&self, place: &Place, file: &Path) -> SyncedNote {
        let folder = place.path.ancestors().nth(usize::from(place.is_file));
        let folder = folder.unwrap_or(&place.path);
        let slashed = |path: &Path| {
            let text = path.to_string_lossy();
            text.replace(std::path::MAIN_SEPARATOR, "/")
        };
        SyncedNote {
            machine: self.machine.clone(),
            machine_name: self.remote.machine_name(),
            folder: match folder.strip_prefix(&self.engine.setup.home) {
                Ok(below) => format!("~/{}", slashed(below)),
                Err(_) => slashed(folder),
            },
            path: slashed(file.strip_prefix(folder).unwrap_or(file)),
            source: place.source_of(file),
            agent: place.agent.map(str::to_owned),
            modified: Default::default(),
            text: None,
        }
    }

    /// For a note that was sent, and is not to be now. Under a mark the server has dropped it
    /// already, and the other machines keep their copies.
    fn must_go(
        &self,
        entry: &Entry,
        customs: &Customs<'_>,
        marks: &[SyncedMark],
        unread: &[PathBuf],
    ) -> bool {
        let Content::Note(note) = &entry.content else {
            return true;
        };
        let file = expand_home(Path::new(&note.folder), &self.engine.setup.home).join(&note.path);
        match file.metadata() {
            Err(error) => is_absent(&error),
            Ok(_) => {
                !is_marked(&entry.projects, marks)
                    && !customs.holds_back(&file)
                    && !unread.iter().any(|it| file.starts_with(it))
                    && note.agent.as_ref().is_none_or(|it| customs.has_agent(it))
            }
        }
    }

    /// Only machines have them once the server has lost them, by a mark or a restore.
    fn send_remembered_notes(&mut self, layout: &Layout, marks: &[SyncedMark]) -> Result<()> {
        let mut lost = Vec::new();
        for (id, file, entry) in self.mirror.remembered() {
            let known = Some(digest(self.ledger.progress.generation(&entry.projects)));
            let is_open = |it: &Place| file.starts_with(&it.path) && !it.is_private();
            if self.ledger.digest(Kind::Arrived, id)? != known
                && self.ledger.digest(Kind::Erased, id)?.is_none()
                && !is_marked(&entry.projects, marks)
                && layout.places.iter().any(is_open)
                && let Some(entry) = self.mirror.entry(id)
            {
                lost.push(Parcel::new(Kind::Arrived, id, known, entry));
            }
        }
        lost.into_iter().try_for_each(|parcel| self.send(parcel))
    }
}
