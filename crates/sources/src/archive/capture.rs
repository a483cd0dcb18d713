//! Brings the archive up to date with the transcripts. Several threads read, and this one stores.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError, mpsc};

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::cursors::{CursorUpdate, Cursors, Drift};
use super::database::Archive;
use super::record::{Record, Sighting};
use super::workplace::{Workplace, WorkplaceFinder};
use super::writing::{Arrival, Batch};
use crate::agents::{Session, TranscriptFile, TranscriptFolder, TranscriptNews};
use crate::fault;

const MAX_THREADS: usize = 8;
/// So much is stored in one transaction. Each costs a few syncs.
const BATCH_BYTES: usize = 8 << 20;
const BATCH_TRANSCRIPTS: usize = 500;

/// Gives the ids of those among the workplaces that are excluded.
pub type ExclusionTest<'a> = &'a mut dyn FnMut(&[Workplace]) -> Result<HashSet<u64>>;

type NewsOf<'a> = (&'a TranscriptFile, TranscriptNews);

/// What a transcript that is being read has told so far. A session's facts may come before the turn
/// without which they are not stored, so they are offered again with each of its turns.
#[derive(Default)]
struct Told {
    /// By their ids.
    sessions: BTreeMap<String, Session>,
    has_turns: bool,
}

#[derive(Default)]
struct Reading {
    by_transcript: HashMap<String, Told>,
    /// The sessions with an excluded turn, of which their titles and branches may tell.
    partly_excluded: HashSet<String>,
}

impl Told {
    fn learn(&mut self, new: Session) {
        let known = self.sessions.entry(new.id.clone()).or_default();
        known.id = new.id;
        known.title = new.title.or(known.title.take());
        known.branch = new.branch.or(known.branch.take());
        known.parent = new.parent.or(known.parent.take());
    }
}

pub struct Capture<'a> {
    pub archive: &'a Archive,
    pub cursors: &'a mut Cursors,
    pub arrival: Arrival,
    pub excluded_among: ExclusionTest<'a>,
    /// Is told the bytes that are done, and the bytes of all changed files.
    pub progress: &'a dyn Fn(u64, u64),
}

impl Capture<'_> {
    /// `files` are those of the folders that are `listed`, or else of all. Returns the ids of the
    /// folders with a file that could not be read to its end yet.
    pub fn run(
        mut self,
        files: &[TranscriptFile],
        listed: Option<&[TranscriptFolder]>,
    ) -> Result<HashSet<u64>> {
        let mut changed = self.cursors.changed_among(files, listed)?;
        if changed.is_empty() {
            return Ok(HashSet::default());
        }
        let unfinished = changed
            .iter()
            .map(|(file, _)| (&*file.path, file.folder.id()))
            .collect();
        // The oldest will expire first.
        changed.sort_by_key(|(file, _)| file.modified);
        let total = changed.iter().map(|(file, _)| file.size).sum();
        let threads = rayon::current_num_threads()
            .min(MAX_THREADS)
            .min(changed.len());
        let jobs = Mutex::new(changed.into_iter());
        let next_job = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();

        let (sender, arriving) = mpsc::sync_channel(BATCH_TRANSCRIPTS / 16);
        std::thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, threads) {
                scope.spawn(move || {
                    let mut flow = ControlFlow::Continue(());
                    while flow.is_continue()
                        && let Some((file, cursor)) = next_job()
                    {
                        file.folder
                            .agent
                            .read(file, cursor.as_deref(), &mut |news| {
                                if sender.send((file, news)).is_err() {
                                    flow = ControlFlow::Break(());
                                }
                                flow
                            });
                    }
                });
            }
            self.store_all(arriving, total, unfinished)
        })
    }

    /// Call it before [`Self::run`].
    pub fn release_what_is_no_longer_excluded(&mut self) -> Result<()> {
        let withheld = self.cursors.withheld()?;
        let excluded = (self.excluded_among)(&withheld)?;
        let mut released = withheld.iter().filter(|it| !excluded.contains(&it.id()));
        released.try_for_each(|it| self.cursors.release(it))
    }

    fn store_all(
        &mut self,
        arriving: mpsc::Receiver<NewsOf<'_>>,
        total: u64,
        mut unfinished: HashMap<&str, u64>,
    ) -> Result<HashSet<u64>> {
        let (mut batch, mut batch_bytes, mut done) = (Vec::new(), 0, 0);
        let reading = &mut Reading::default();
        for (file, news) in arriving {
            if news.is_complete {
                unfinished.remove(&*file.path);
            }
            done += news.bytes;
            (self.progress)(done, total);
            batch_bytes += news.turns.iter().map(|it| it.turn.bytes()).sum::<usize>();
            batch.push((file, news));
            if batch_bytes >= BATCH_BYTES || batch.len() >= BATCH_TRANSCRIPTS {
                self.store(std::mem::take(&mut batch), reading)?;
                batch_bytes = 0;
            }
        }
        self.store(batch, reading)?;
        Ok(unfinished.into_values().collect())
    }

    fn store(&mut self, batch: Vec<NewsOf<'_>>, reading: &mut Reading) -> Result<()> {
        let finder = WorkplaceFinder::new(&self.archive.setup);
        let (mut records, mut updates) = (Vec::new(), Vec::new());
        let mut admitted = Batch::default();
        for (file, news) in batch {
            let told = reading.by_transcript.entry(file.path.clone()).or_default();
            let mut ids = BTreeSet::from_iter(news.sessions.iter().map(|it| it.id.clone()));
            ids.extend(news.turns.iter().map(|it| it.session.clone()));
            news.sessions.into_iter().for_each(|it| told.learn(it));
            told.has_turns |= !news.turns.is_empty();
            // Facts that no turn has followed yet are read again when one does.
            let is_waiting = !told.has_turns && !told.sessions.is_empty();
            if self.arrival != Arrival::WhileOff {
                let recent = ids.iter().filter_map(|id| told.sessions.get(id));
                admitted.sessions.extend(recent.cloned());
            }
            if news.is_complete {
                reading.by_transcript.remove(&file.path);
            }
            admitted.rewound.extend(news.rewound);
            // A later turn may be one that another process has just stored.
            if let Some((after, last)) = news.lists_all_after.zip(news.turns.last()) {
                let stored = (self.archive).turns_only_of(&last.session, after, last.turn.time)?;
                let is_gone = |key: &String| news.turns.iter().all(|it| it.turn.key != *key);
                admitted.rewound.extend(stored.into_iter().filter(is_gone));
            }
            let mut workplaces = BTreeSet::new();
            if file.folder.is_claudes() || !news.session_folders.launched_in.is_empty() {
                workplaces.insert(finder.find(file, &news.session_folders));
            }
            let mut is_forgotten = !news.turns.is_empty();
            for seen in news.turns {
                is_forgotten = is_forgotten && self.archive.is_forgotten(&seen.turn.key)?;
                let workplace = finder.find(file, &seen.folders);
                workplaces.insert(workplace.clone());
                let sighting = Sighting {
                    session: seen.session,
                    transcript: file.path.clone(),
                    line: seen.line,
                };
                records.push(Record {
                    turn: seen.turn,
                    workplace,
                    sightings: BTreeSet::from([sighting]),
                });
            }
            updates.push(CursorUpdate {
                path: &file.path,
                stamp: news.is_complete.then_some(file.stamp),
                cursor: news.cursor.filter(|_| !is_waiting),
                problem: news.problem,
                drift: news
                    .drift
                    .map(|version| Drift::of(file.folder.agent, &version))
                    .or_else(|| {
                        news.is_unreadable
                            .then(|| Drift::of_unreadable(file.folder.agent))
                    }),
                withheld: workplaces,
                is_forgotten,
            });
        }
        let met = BTreeSet::from_iter(updates.iter().flat_map(|it| it.withheld.clone()));
        let excluded = (self.excluded_among)(&Vec::from_iter(met))?;
        for update in &mut updates {
            update.withheld.retain(|it| excluded.contains(&it.id()));
        }
        for record in records {
            if self.arrival == Arrival::WhileOff || !excluded.contains(&record.workplace.id()) {
                admitted.records.push(record);
                continue;
            }
            let sessions = record.sightings.iter().map(|it| it.session.clone());
            reading.partly_excluded.extend(sessions);
            // What was stored before the turn went into an excluded folder is hidden with it.
            if let Some(known) = self.archive.turn(&record.turn.key)? {
                let turn = known.turn;
                admitted.records.push(Record { turn, ..record });
            }
        }
        (admitted.sessions).retain(|it| !reading.partly_excluded.contains(&it.id));
        self.archive.store(&admitted, self.arrival)?;
        fault::archive_step()?;
        self.cursors.save(&updates, self.archive.revision()?)
    }
}
