//! Stores one page of the log. Doing so again changes nothing, so a kill needs no care.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::notes::without_text;
use super::{Syncer, digest, json};
use crate::engine::projects::Locator;
use whydex_sources::agents::Session;
use whydex_sources::archive::{Archive, Arrival, Batch, Record, is_tombstone};
use whydex_sources::remote::{
    CONFIRMED, Content, Entry, Kind, SyncedMark, SyncedNote, SyncedProject, UNCONFIRMED,
};
use whydex_sources::{Disk, change_privacy_records};
use whydex_text::MASKER_VERSION;

struct ArrivedTurn {
    record: Record,
    projects: Vec<SyncedProject>,
    masker: u32,
}

impl Syncer<'_> {
    pub(super) fn receive(&mut self, entries: Vec<Entry>) -> Result<()> {
        let (mut marks, mut tombstones, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        let (mut turns, mut sessions) = (Vec::new(), Vec::new());
        for entry in entries {
            match entry.content {
                Content::Mark(ref mark) => marks.push((entry.id(), mark.clone())),
                Content::Forgotten(tombstone) => tombstones.push(tombstone),
                Content::Note(_) | Content::Removed(_) => notes.push(entry),
                Content::Session(session) => sessions.push(session),
                Content::Turn(record) => turns.push(ArrivedTurn {
                    record: *record,
                    projects: entry.projects,
                    masker: entry.masker,
                }),
            }
        }
        self.receive_marks(marks)?;
        self.receive_tombstones(tombstones)?;
        self.receive_notes(notes)?;
        self.receive_turns(turns)?;
        self.receive_sessions(sessions)
    }

    fn archive(&mut self) -> Result<Arc<Archive>> {
        if let Some(archive) = &self.archive {
            return Ok(archive.clone());
        }
        let archive = Archive::open_or_create(&self.engine.setup)?;
        Ok(self.archive.insert(archive.into()).clone())
    }

    fn receive_marks(&mut self, mut marks: Vec<(String, SyncedMark)>) -> Result<()> {
        for (id, mark) in &marks {
            if mark.is_lifted {
                self.ledger.remove(Kind::Mark, id)?;
                self.ledger.progress.lifts.push(mark.clone());
            } else {
                (self.ledger).set(Kind::Mark, id, digest(mark), Some(&json(mark)))?;
            }
        }
        marks.retain(|(_, mark)| mark.machine != self.machine);
        if marks.is_empty() {
            return Ok(());
        }
        self.report.received.marks += marks.len();
        self.locator = Locator::new(&self.engine.setup, Disk::UNWATCHED, None);
        change_privacy_records(&self.engine.setup, |records| {
            for (id, mark) in marks {
                match mark.is_lifted {
                    true => records.synced.remove(&id),
                    false => records.synced.insert(id, mark),
                };
            }
        })
    }

    fn receive_tombstones(&mut self, tombstones: Vec<String>) -> Result<()> {
        let mut new = Vec::new();
        for tombstone in tombstones.into_iter().filter(|it| is_tombstone(it)) {
            (self.ledger).set(Kind::Tombstone, &tombstone, CONFIRMED, None)?;
            if !self.archive()?.has_tombstone(&tombstone)? {
                new.push(tombstone);
            }
        }
        if new.is_empty() {
            return Ok(());
        }
        self.ledger.progress.must_erase = true;
        self.ledger.commit()?;
        Ok(self.archive()?.forget(&[], &new)?)
    }

    /// Erasing rewrites the archive, so it is done once for all pages.
    pub(super) fn erase_forgotten(&mut self) -> Result<()> {
        if !self.ledger.progress.must_erase || self.connection.is_none() {
            return Ok(());
        }
        let archive = self.archive()?;
        let keys = archive.keys_to_forget(&archive.tombstones()?)?;
        self.engine.forget_turns(&archive, &keys, &[])?;
        self.report.received.removed += keys.len();
        self.ledger.progress.must_erase = false;
        self.ledger.commit()
    }

    fn receive_notes(&mut self, entries: Vec<Entry>) -> Result<()> {
        let (mut written, mut removed) = (BTreeMap::new(), BTreeMap::new());
        for entry in entries {
            let id = entry.id();
            let note = match &entry.content {
                Content::Note(note) if note.text.is_some() => note,
                _ => {
                    removed.insert(id, None);
                    continue;
                }
            };
            if note.machine == self.machine {
                // It is sent again or removed, according to what has become of its file.
                let known = self.ledger.digest(Kind::Note, &id)?.unwrap_or(UNCONFIRMED);
                (self.ledger).set(Kind::Note, &id, known, Some(&without_text(&entry)))?;
                continue;
            }
            if note.machine == SyncedNote::REMEMBERED {
                let generation = self.ledger.progress.generation(&entry.projects);
                (self.ledger).set(Kind::Arrived, &id, digest(generation), None)?;
                self.ledger.remove(Kind::Erased, &id)?;
            }
            written.insert(id, Some(entry));
        }
        if !written.is_empty() {
            self.locator = Locator::new(&self.engine.setup, Disk::UNWATCHED, None);
        }
        self.report.received.removed += self.mirror.apply(removed)?;
        self.report.received.notes += self.mirror.apply(written)?;
        Ok(())
    }

    fn receive_turns(&mut self, mut turns: Vec<ArrivedTurn>) -> Result<()> {
        turns.retain(|it| it.record.turn.is_whole());
        if turns.is_empty() {
            return Ok(());
        }
        let account = self.engine.setup.account();
        turns.par_iter_mut().for_each(|it| {
            it.record.workplace.import_for(&account);
            if it.masker < MASKER_VERSION || !it.record.turn.is_within_limits() {
                it.record.turn.enforce_limits();
            }
        });
        let named = turns.iter().map(|it| (&it.record.workplace, &it.projects));
        let named = BTreeMap::from_iter(named);
        for (workplace, projects) in &named {
            let (id, detail) = (workplace.id().to_string(), json(projects));
            (self.ledger).set(Kind::Workplace, &id, CONFIRMED, Some(&detail))?;
        }
        let workplaces = Vec::from_iter(named.into_keys().cloned());
        let excluded = self.locator.excluded_among(&workplaces)?;
        let mut batch = Batch::default();
        for ArrivedTurn {
            record, projects, ..
        } in turns
        {
            if excluded.is_empty() || !excluded.contains(&record.workplace.id()) {
                let generation = self.ledger.progress.generation(&projects);
                let known = digest((record.checksum(), generation));
                (self.ledger).set(Kind::Arrived, &record.turn.key, known, None)?;
                batch.records.push(record);
            }
        }
        let stored = self.archive()?.store(&batch, Arrival::Imported)?;
        self.report.received.turns += stored.added + stored.updated;
        if stored.unchanged > 0 {
            // The server may hold one that is private here, and that no change would bring to notice.
            self.ledger.progress.offered = None;
        }
        Ok(())
    }

    /// The archive takes a session only after a turn of it, which the log may give on a later page.
    fn receive_sessions(&mut self, arrived: Vec<Session>) -> Result<()> {
        let mut sessions = std::mem::take(&mut self.ledger.progress.early_sessions);
        sessions.extend(arrived);
        if sessions.is_empty() {
            return Ok(());
        }
        let (archive, mut batch) = (self.archive()?, Batch::default());
        for session in sessions {
            match archive.session(&session.id)? {
                None => self.ledger.progress.early_sessions.push(session),
                Some(_) => batch.sessions.push(session),
            }
        }
        // The log's latest title counts, as a transcript's does, unless the log is read over again.
        let arrival = match self.ledger.progress.has_read_all {
            true => Arrival::Captured,
            false => Arrival::Imported,
        };
        archive.store(&batch, arrival)?;
        Ok(())
    }
}
