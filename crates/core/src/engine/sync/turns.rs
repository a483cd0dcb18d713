//! Sends the turns and titles that have changed, and takes back those that are closed.

use anyhow::Result;
use foldhash::HashMap;

use super::exchange::{Parcel, removal};
use super::notes::is_marked;
use super::{Survey, Syncer, digest};
use whydex_sources::Layout;
use whydex_sources::agents::Session;
use whydex_sources::archive::{Archive, TurnStamp, title_tombstone, tombstone};
use whydex_sources::remote::{
    Clearance, Content, Customs, Entry, Kind, Ledger, SyncedMark, SyncedProject, UNCONFIRMED,
};

const PAGE: u32 = 2000;

/// What holds for all the turns of one workplace.
pub(super) struct Lot {
    pub clearance: Clearance,
    is_imported: bool,
    generation: usize,
    /// It changes whenever their entries do, apart from what was said.
    digest: u64,
}

/// By workplace.
pub(super) type Lots = HashMap<u64, Lot>;

pub(super) fn lots(
    layout: &Layout,
    customs: &Customs<'_>,
    ledger: &Ledger,
    marks: &[SyncedMark],
) -> Result<Lots> {
    let arrived = ledger.all::<Vec<SyncedProject>>(Kind::Workplace)?;
    let lot = |id: u64, is_imported| {
        let (mut clearance, mut generation) = (customs.of_workplace(id), 0);
        if let Clearance::Open(projects) = &mut clearance {
            // The machine on which they took place knows best which projects they worked in.
            if let Some((_, named)) = arrived.get(&id.to_string()) {
                projects.clone_from(named);
            }
            generation = ledger.progress.generation(projects);
            if is_marked(projects, marks) {
                clearance = Clearance::Held;
            }
        }
        Lot {
            digest: digest((&clearance, generation, layout.exported.get(&id))),
            clearance,
            is_imported,
            generation,
        }
    };
    let workplaces = layout.workplaces.iter();
    Ok((workplaces.map(|(&id, it)| (id, lot(id, it.is_imported)))).collect())
}

pub(super) fn each_stamp(
    archive: &Archive,
    mut after: i64,
    mut visit: impl FnMut(&TurnStamp) -> Result<()>,
) -> Result<()> {
    loop {
        let page = archive.stamps_after(after, PAGE)?;
        page.iter().try_for_each(&mut visit)?;
        match page.last() {
            Some(last) if last.sequence > after => after = last.sequence,
            _ => return Ok(()),
        }
    }
}

/// The archive, as one survey has judged it.
struct Judged<'a> {
    archive: &'a Archive,
    layout: &'a Layout,
    lots: Lots,
}

impl Syncer<'_> {
    pub(super) fn send_conversations(
        &mut self,
        Survey { layout, revision }: &Survey,
        customs: &Customs<'_>,
    ) -> Result<()> {
        let Some(archive) = self.archive.clone() else {
            return Ok(());
        };
        let judged = Judged {
            lots: lots(layout, customs, &self.ledger, &self.standing_marks()?)?,
            archive: &archive,
            layout,
        };
        let progress = &mut self.ledger.progress;
        let is_unchanged = |(id, lot): (&u64, &Lot)| {
            (progress.clearances.get(id)).is_none_or(|it| *it == lot.digest)
        };
        let after = match progress.offered {
            Some(it) if judged.lots.iter().all(is_unchanged) && archive.descends_from(it)? => it,
            _ => Default::default(),
        };
        // A look that is cut short must go as far back the next time.
        progress.offered = Some(after);
        progress.clearances = (judged.lots.iter().map(|(id, it)| (*id, it.digest))).collect();
        each_stamp(&archive, after.sequence, |stamp| {
            let parcel = self.parcel_of(stamp, &judged)?;
            parcel.map_or(Ok(()), |it| self.send(it))
        })?;
        self.flush()?;
        if let Some(offered) = &mut self.ledger.progress.offered {
            *offered = *revision;
        }
        let known = self.ledger.all::<()>(Kind::Session)?;
        for (session, sightings) in archive.counted_sessions()? {
            let (now, before) = (digest((&session, sightings)), known.get(&session.id));
            if before.is_none_or(|it| it.0 != now) {
                let has_sent_turns = before.is_some_and(|it| it.0 == UNCONFIRMED);
                self.send_session(session, now, has_sent_turns, &judged)?;
            }
        }
        Ok(())
    }

    /// `None` if the server has the turn as it should, or lacks it as it should.
    fn parcel_of(&self, stamp: &TurnStamp, judged: &Judged<'_>) -> Result<Option<Parcel>> {
        let (ledger, key) = (&self.ledger, &stamp.key);
        // One that was archived after the survey is left to the next sync.
        let Some(lot) = judged.lots.get(&stamp.workplace) else {
            return Ok(None);
        };
        let (sent, arrived) = (
            ledger.digest(Kind::Turn, key)?,
            ledger.digest(Kind::Arrived, key)?,
        );
        let parcel = match &lot.clearance {
            Clearance::Open(projects) => {
                let known = Some(digest((stamp.checksum, stamp.sightings, lot.digest)));
                let as_arrived = Some(digest((stamp.checksum, lot.generation)));
                if sent == known || lot.is_imported && arrived == as_arrived {
                    return Ok(None);
                }
                let record = judged.archive.record(key)?;
                let Some(mut record) = record.filter(|it| it.workplace.id() == stamp.workplace)
                else {
                    return Ok(None);
                };
                record.workplace = judged.layout.exported[&stamp.workplace].clone();
                let entry = Entry::new(projects.clone(), Content::Turn(record.into()));
                Parcel::new(Kind::Turn, key, known, entry)
            }
            Clearance::Closed if sent.is_some() || arrived.is_some() && !lot.is_imported => {
                // The row of what was sent stands for both until the server has answered.
                ledger.set(Kind::Turn, key, UNCONFIRMED, None)?;
                ledger.remove(Kind::Arrived, key)?;
                Parcel::new(Kind::Turn, key, None, removal(tombstone(key)))
            }
            Clearance::Closed | Clearance::Held => return Ok(None),
        };
        let sessions = judged.archive.sessions_holding(key)?;
        Ok(Some(Parcel { sessions, ..parcel }))
    }

    fn send_session(
        &mut self,
        mut session: Session,
        known: u64,
        has_sent_turns: bool,
        judged: &Judged<'_>,
    ) -> Result<()> {
        let mut projects: Vec<SyncedProject> = Vec::new();
        let (mut is_own, mut has_closed, mut has_held) = (false, false, false);
        for stamp in judged.archive.stamps_in(&session.id)? {
            // A fork repeats turns without changing them.
            if stamp.sightings > 1
                && let Some(mut parcel) = self.parcel_of(&stamp, judged)?
            {
                parcel.sessions.clear();
                self.send(parcel)?;
            }
            let lot = judged.lots.get(&stamp.workplace);
            is_own |= lot.is_some_and(|it| !it.is_imported);
            match lot.map_or(&Clearance::Held, |it| &it.clearance) {
                Clearance::Open(named) => {
                    let new = Vec::from_iter(named.iter().filter(|it| !projects.contains(it)));
                    projects.extend(new.into_iter().cloned());
                }
                Clearance::Closed => has_closed = true,
                Clearance::Held => has_held = true,
            }
        }
        let id = session.id.clone();
        let has_facts = [&session.title, &session.branch, &session.parent] != [&None; 3];
        if has_closed {
            // These two may tell of the turns that stay here.
            (session.title, session.branch) = (None, None);
        }
        let entry = match projects.is_empty() {
            _ if !has_facts || has_held && !has_closed => None,
            true => has_sent_turns.then(|| removal(title_tombstone(&id))),
            false if is_own || has_sent_turns => {
                Some(Entry::new(projects, Content::Session(session)))
            }
            false => None,
        };
        match entry {
            Some(entry) => self.send(Parcel::new(Kind::Session, &id, Some(known), entry)),
            None => self.ledger.set(Kind::Session, &id, known, None),
        }
    }
}
