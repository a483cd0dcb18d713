//! Brings the archive up to date with the transcripts. Several threads read, and this one stores.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Mutex, PoisonError, mpsc};

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::cursors::{Advance, Cursors};
use super::database::Archive;
use super::record::{Record, Sighting};
use super::tail::{Piece, read_tail};
use super::writing::Arrival;
use crate::fault;
use crate::transcript::Folders;
use crate::{TranscriptFile, Workplace, WorkplaceFinder};

const MAX_THREADS: usize = 8;
/// So much is stored in one transaction. Each costs a few syncs.
const BATCH_BYTES: usize = 8 << 20;
const BATCH_PIECES: usize = 500;

/// Gives the ids of those among the workplaces that are excluded.
pub type Judge<'a> = &'a mut dyn FnMut(&[Workplace]) -> Result<HashSet<u64>>;

pub struct Capture<'a> {
    pub archive: &'a Archive,
    pub cursors: &'a mut Cursors,
    pub arrival: Arrival,
    pub home: &'a Path,
    pub excluded_among: Judge<'a>,
    /// Is told the bytes that are done, and the bytes of all changed files.
    pub progress: &'a dyn Fn(u64, u64),
}

impl Capture<'_> {
    pub fn run(mut self, files: &[TranscriptFile]) -> Result<()> {
        self.release_what_is_no_longer_excluded()?;
        let mut changed = self.changed_among(files)?;
        if changed.is_empty() {
            return Ok(());
        }
        // The oldest will expire first, and the threads take from the end.
        changed.sort_by_key(|file| std::cmp::Reverse(file.modified));
        let total = changed.iter().map(|file| file.size).sum();
        let threads = rayon::current_num_threads()
            .min(MAX_THREADS)
            .min(changed.len());
        let with_cursor = |file: &'_ TranscriptFile| self.cursors.get(&file.path);
        let jobs: Vec<_> = changed
            .into_iter()
            .map(|it| (it, with_cursor(it)))
            .collect();
        let jobs = Mutex::new(jobs);
        let next_job = || jobs.lock().unwrap_or_else(PoisonError::into_inner).pop();

        let (pieces, arriving) = mpsc::sync_channel(BATCH_PIECES / 16);
        std::thread::scope(|scope| {
            for pieces in std::iter::repeat_n(pieces, threads) {
                scope.spawn(move || {
                    let mut is_wanted = true;
                    while is_wanted && let Some((file, cursor)) = next_job() {
                        read_tail(file, cursor, |piece| {
                            is_wanted = pieces.send(piece).is_ok();
                            if is_wanted {
                                ControlFlow::Continue(())
                            } else {
                                ControlFlow::Break(())
                            }
                        });
                    }
                });
            }
            self.store_all(arriving, total)
        })
    }

    fn release_what_is_no_longer_excluded(&mut self) -> Result<()> {
        let withheld = self.cursors.withheld()?;
        let excluded = (self.excluded_among)(&withheld)?;
        let released = withheld.iter().filter(|it| !excluded.contains(&it.id()));
        released
            .into_iter()
            .try_for_each(|it| self.cursors.release(it))
    }

    /// Also drops the cursors of the files that are gone.
    fn changed_among<'f>(
        &mut self,
        files: &'f [TranscriptFile],
    ) -> Result<Vec<&'f TranscriptFile>> {
        let mut stamps = self.cursors.stamps()?;
        let has_changed =
            |file: &&TranscriptFile| stamps.remove(&file.path) != Some(Some(file.stamp));
        let changed = files.iter().filter(has_changed).collect();
        let unlisted = stamps.into_keys();
        let gone: Vec<String> = unlisted.filter(|path| !Path::new(path).exists()).collect();
        self.cursors.remove(&gone)?;
        Ok(changed)
    }

    fn store_all(&mut self, pieces: mpsc::Receiver<Piece<'_>>, total: u64) -> Result<()> {
        let (mut batch, mut batch_bytes, mut done) = (Vec::new(), 0, 0);
        for piece in pieces {
            done += piece.bytes;
            (self.progress)(done, total);
            batch_bytes += piece
                .turns
                .iter()
                .map(|seen| seen.turn.bytes())
                .sum::<usize>();
            batch.push(piece);
            if batch_bytes >= BATCH_BYTES || batch.len() >= BATCH_PIECES {
                self.store(std::mem::take(&mut batch))?;
                batch_bytes = 0;
            }
        }
        self.store(batch)
    }

    fn store(&mut self, batch: Vec<Piece<'_>>) -> Result<()> {
        let mut workplaces = Workplaces {
            finder: WorkplaceFinder::new(self.home),
            known: HashMap::default(),
        };
        let read: Vec<Read> = batch.into_iter().map(|it| workplaces.place(it)).collect();
        let met: Vec<Workplace> = workplaces.known.into_values().collect();
        let excluded = (self.excluded_among)(&met)?;
        let is_excluded = |workplace: &Workplace| excluded.contains(&workplace.id());

        let (mut records, mut advances) = (Vec::new(), Vec::new());
        for Read {
            turns,
            session,
            mut advance,
        } in read
        {
            let reader = &mut advance.cursor.reader;
            let mut must_drop_texts = is_excluded(&session);
            let mut withheld = BTreeSet::from_iter(must_drop_texts.then_some(session));
            for record in turns {
                let is_open = reader.open_turn() == Some(&record.turn.key);
                if self.arrival == Arrival::WhileOff {
                    must_drop_texts |= is_open;
                    records.push(record);
                } else if is_excluded(&record.workplace) {
                    must_drop_texts |= is_open;
                    withheld.insert(record.workplace.clone());
                    // What was stored before the turn went into an excluded folder is hidden with it.
                    let known = self.archive.turn(&record.turn.key)?;
                    records.extend(known.map(|it| Record {
                        turn: it.turn,
                        ..record
                    }));
                } else {
                    must_drop_texts |= is_open && self.archive.refuses(&record.turn.key)?;
                    records.push(record);
                }
            }
            if must_drop_texts {
                reader.drop_texts();
            }
            advance.withheld.extend(withheld);
            advances.push(advance);
        }
        self.archive.store(&records, self.arrival)?;
        fault::archive_step()?;
        self.cursors.save(&advances, self.archive.revision()?)
    }
}

/// A piece whose turns know their workplaces.
struct Read {
    turns: Vec<Record>,
    /// Where the session began.
    session: Workplace,
    advance: Advance,
}

/// Finding a workplace looks into git, so each is found once for a batch.
struct Workplaces<'a> {
    finder: WorkplaceFinder<'a>,
    /// By the transcript's account, root and slug, and the turn's folders.
    known: HashMap<([Option<String>; 2], String, Folders), Workplace>,
}

impl Workplaces<'_> {
    fn place(&mut self, piece: Piece<'_>) -> Read {
        let file = piece.file;
        let session = self.of(file, piece.advance.cursor.reader.folders_of_session());
        let turns = piece.turns.into_iter().map(|seen| Record {
            workplace: self.of(file, seen.folders),
            sightings: BTreeSet::from([Sighting {
                session: seen.session,
                transcript: file.path.clone(),
                line: seen.line,
            }]),
            turn: seen.turn,
        });
        Read {
            turns: turns.collect(),
            session,
            advance: piece.advance,
        }
    }

    fn of(&mut self, file: &TranscriptFile, folders: Folders) -> Workplace {
        let key = (
            [file.account.clone(), file.root.clone()],
            file.slug.clone(),
            folders,
        );
        let find = |(.., folders): &(_, _, Folders)| self.finder.find(file, folders);
        self.known.entry(key).or_insert_with_key(find).clone()
    }
}
