//! Keeps this machine in step with its user's log on a server.
//!
//! A sync first sends what takes text away, then reads what the other machines have sent, and only
//! then sends text. So text is always judged by the latest marks and tombstones.

mod exchange;
mod notes;
mod receiving;
mod rules;
mod sharing;
mod turns;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::projects::Locator;
use super::refresh::Engine;
use exchange::{MustRefill, Parcel};
pub use sharing::Offer;
use whydex_sources::archive::{Archive, Revision};
use whydex_sources::remote::{
    Connection, Customs, Kind, LastSync, Ledger, Mirror, Remote, UNCONFIRMED,
};
use whydex_sources::{Disk, Layout};

/// A server that is found restored more often than this in one sync keeps nothing.
const MAX_REFILLS: usize = 2;
const MARKS_IN_DOUBT: &str =
    "no text was sent, since the marks of private projects cannot be read or saved";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub turns: usize,
    pub notes: usize,
    pub marks: usize,
    /// The turns and notes that were forgotten, removed or taken back.
    pub removed: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct SyncReport {
    pub sent: Counts,
    pub received: Counts,
    pub requests: usize,
    /// Whether the server had lost entries, as after a restore, and was sent everything.
    pub refilled: bool,
    #[serde(skip)]
    pub warnings: BTreeSet<String>,
}

struct Syncer<'a> {
    engine: &'a Engine,
    remote: Remote,
    machine: String,
    /// `None` in a dry run, which only counts.
    connection: Option<Connection>,
    ledger: Ledger,
    mirror: Mirror,
    archive: Option<Arc<Archive>>,
    locator: Locator<'a>,
    queue: Vec<Parcel>,
    queued_bytes: usize,
    /// Whether the log goes on after the cursor.
    has_more: bool,
    report: SyncReport,
    progress: &'a dyn Fn(&SyncReport),
}

/// A layout that has judged every turn up to a revision.
struct Survey {
    layout: Arc<Layout>,
    revision: Revision,
}

impl Engine {
    /// The archive should have caught up before, and the indexes need to afterwards.
    pub fn sync(&self, is_dry: bool, progress: &dyn Fn(&SyncReport)) -> Result<SyncReport> {
        let setup = &self.setup;
        Remote::required(setup)?;
        let _lock = Remote::lock(setup)?;
        // It may have been removed while this one waited.
        let remote = Remote::required(setup)?;
        let outcome = Syncer::new(self, remote, is_dry, progress).and_then(Syncer::run);
        if let Err(error) = &outcome {
            Ledger::discard_if_damaged(setup, error);
        }
        if !is_dry {
            LastSync::update(setup, |last| match &outcome {
                Ok(_) => (last.synced, last.failure) = (Some(setup.clock.now()), None),
                Err(error) => last.failure = Some(format!("{error:#}")),
            });
        }
        outcome
    }

    /// Those of the `paths` that are copies of notes which were written on the server.
    pub fn remembered_among(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let _lock = Remote::lock(&self.setup)?;
        let mirror = Mirror::open(&self.setup)?;
        let remembered = mirror.remembered().map(|(_, path, _)| path);
        Ok(remembered.filter(|it| paths.contains(it)).collect())
    }

    /// Removes such notes here. The next sync removes them everywhere else.
    pub fn forget_remembered(&self, paths: &[PathBuf]) -> Result<()> {
        let _lock = Remote::lock(&self.setup)?;
        let (ledger, mut mirror) = (Ledger::open(&self.setup)?, Mirror::open(&self.setup)?);
        let named = mirror.remembered().filter(|it| paths.contains(&it.1));
        let ids = Vec::from_iter(named.map(|(id, ..)| id.clone()));
        for id in &ids {
            ledger.set(Kind::Erased, id, UNCONFIRMED, None)?;
        }
        ledger.commit()?;
        (mirror.apply(ids.into_iter().map(|id| (id, None)).collect())).map(drop)
    }
}

impl<'a> Syncer<'a> {
    fn new(
        engine: &'a Engine,
        remote: Remote,
        is_dry: bool,
        progress: &'a dyn Fn(&SyncReport),
    ) -> Result<Self> {
        let setup = &engine.setup;
        let connection = Connection::new(&remote.url, &remote.token)?;
        Ok(Self {
            connection: (!is_dry).then_some(connection),
            machine: Remote::machine_id(setup)?,
            ledger: Ledger::open(setup)?,
            mirror: Mirror::open(setup)?,
            archive: Archive::open(setup)?.map(Arc::new),
            locator: Locator::new(setup, Disk::UNWATCHED, None),
            queue: Vec::new(),
            queued_bytes: 0,
            has_more: false,
            report: SyncReport::default(),
            engine,
            remote,
            progress,
        })
    }

    fn run(mut self) -> Result<SyncReport> {
        let offered = self.ledger.progress.offered.unwrap_or_default();
        if self.mirror.was_damaged || self.survey()?.revision.sequence < offered.sequence {
            self.ledger.start_over(None)?;
        }
        let mut outcome = self.pass();
        for _ in 0..MAX_REFILLS {
            if outcome.as_ref().is_err_and(|it| it.is::<MustRefill>()) {
                outcome = self.pass();
            }
        }
        // What has been forgotten elsewhere goes even if the connection has dropped since.
        let erased = self.erase_forgotten();
        outcome.and(erased).map(|()| self.report)
    }

    fn pass(&mut self) -> Result<()> {
        self.send_rules()?;
        self.exchange(false)?;
        self.read_to_the_end()?;
        self.erase_forgotten()?;
        // What has arrived may be private here, and an erased turn takes its session's title along.
        self.send_rules()?;
        let survey = self.survey()?;
        if survey.layout.are_marks_in_doubt {
            self.report.warnings.insert(MARKS_IN_DOUBT.into());
        } else {
            let customs = self.customs(&survey.layout);
            self.send_notes(&survey.layout, &customs)?;
            self.send_conversations(&survey, &customs)?;
        }
        self.flush()?;
        self.read_to_the_end()?;
        self.commit()
    }

    fn survey(&mut self) -> Result<Survey> {
        let (mut revision, mut workplaces) = Default::default();
        if let Some(archive) = &self.archive {
            // In this order, since turns may be archived meanwhile.
            (revision, workplaces) = (archive.revision()?, archive.workplaces()?);
            if let Some(damage) = archive.damage() {
                bail!("nothing is synced, since {damage}");
            }
        }
        let layout = self.locator.layout_with(&workplaces)?;
        Ok(Survey { layout, revision })
    }

    fn customs<'l>(&self, layout: &'l Layout) -> Customs<'l>
    where
        'a: 'l,
    {
        Customs::new(layout, &self.engine.setup, &self.remote.agent_accounts)
    }

    fn commit(&self) -> Result<()> {
        match self.connection {
            Some(_) => self.ledger.commit(),
            None => Ok(()),
        }
    }
}

/// It is never [`UNCONFIRMED`].
fn digest(facts: impl Serialize) -> u64 {
    xxh3_64(json(facts).as_bytes()) | 1
}

fn json(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("nothing here has a path, or a key that is no string")
}
