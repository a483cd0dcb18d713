//! Sends what takes text away: marks, tombstones, and the removal of remembered notes.

use anyhow::Result;
use foldhash::HashSet;

use super::exchange::{Parcel, removal};
use super::{Syncer, digest, json};
use whydex_sources::remote::{CONFIRMED, Content, Entry, Kind, SyncedMark, UNCONFIRMED};

impl Syncer<'_> {
    pub(super) fn send_rules(&mut self) -> Result<()> {
        self.send_marks()?;
        let known = self.ledger.all::<()>(Kind::Tombstone)?;
        let tombstones = self.archive.as_ref().map(|it| it.tombstones());
        for tombstone in tombstones.transpose()?.unwrap_or_default() {
            if known.get(&tombstone).is_none_or(|it| it.0 == UNCONFIRMED) {
                let entry = Entry::new(Vec::new(), Content::Forgotten(tombstone.clone()));
                self.send(Parcel::new(
                    Kind::Tombstone,
                    &tombstone,
                    Some(CONFIRMED),
                    entry,
                ))?;
            }
        }
        for (id, (known, ())) in self.ledger.all(Kind::Erased)? {
            if known == UNCONFIRMED {
                let entry = removal(id.clone());
                self.send(Parcel::new(Kind::Erased, &id, Some(CONFIRMED), entry))?;
            }
        }
        Ok(())
    }

    /// Another machine's mark is only sent to lift it, or back to a server that has lost it.
    fn send_marks(&mut self) -> Result<()> {
        let layout = self.survey()?.layout;
        let (customs, known) = (self.customs(&layout), self.ledger.all(Kind::Mark)?);
        let mut standing = HashSet::default();
        for mark in customs.marks(&self.machine) {
            let parcel = parcel_of(mark);
            let is_known = known.get(&parcel.name).map(|it| it.0) == parcel.digest;
            if standing.insert(parcel.name.clone()) && !is_known {
                self.send(parcel)?;
            }
        }
        for (id, (known, mark)) in known {
            let mark: SyncedMark = mark;
            let is_lifted = match mark.machine == self.machine {
                true => !layout.are_marks_in_doubt && customs.has_ended(&mark),
                false => layout.synced_marks.get(&id).is_some_and(|it| it.is_lifted),
            };
            if !standing.contains(&id) && (is_lifted || known == UNCONFIRMED) {
                self.send(parcel_of(SyncedMark { is_lifted, ..mark }))?;
            }
        }
        Ok(())
    }

    /// Of every machine. The server takes no text of their projects.
    pub(super) fn standing_marks(&self) -> Result<Vec<SyncedMark>> {
        let rows = self.ledger.all(Kind::Mark)?.into_values();
        Ok(rows.map(|(_, mark)| mark).collect())
    }
}

fn parcel_of(mark: SyncedMark) -> Parcel {
    let detail = (!mark.is_lifted).then(|| json(&mark));
    let known = (!mark.is_lifted).then(|| digest(&mark));
    let entry = Entry::new(Vec::new(), Content::Mark(mark));
    Parcel {
        detail,
        ..Parcel::new(Kind::Mark, &entry.id(), known, entry)
    }
}
