//! Gives the index of turns what the archive has and it lacks.

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::turn_note::{self, context_of, note_of};
use crate::index::{Missing, Progress, Standing, TurnDocument, TurnFeed};
use whydex_sources::archive::{Archive, Revision, StoredTurn};

/// A reader holds up writers, so no statement reads more turns than this.
const PAGE: u32 = 500;

pub struct ArchiveFeed<'a> {
    archive: &'a Archive,
    /// It is taken before any turn is read, so whatever is forgotten meanwhile invalidates it.
    target: Revision,
    progress: Progress<'a>,
}

#[derive(Serialize, Deserialize)]
struct Position {
    version: u32,
    revision: Revision,
    /// The index holds every turn up to this one.
    sequence: i64,
}

impl<'a> ArchiveFeed<'a> {
    pub fn new(archive: &'a Archive, progress: Progress<'a>) -> Result<Self> {
        Ok(Self {
            target: archive.revision()?,
            archive,
            progress,
        })
    }

    fn document(&self, stored: StoredTurn) -> Result<TurnDocument> {
        let context = context_of(self.archive, &stored.turn, stored.workplace)?;
        Ok(TurnDocument {
            note: note_of(&stored.turn, context, 1),
            prompt_bytes: stored.turn.prompt().len(),
            key: stored.turn.key,
            place: stored.workplace,
        })
    }
}

impl TurnFeed for ArchiveFeed<'_> {
    fn standing(&self, position: &str) -> Result<Standing> {
        let position = serde_json::from_str::<Position>(position).ok();
        Ok(
            match position.filter(|it| it.version == turn_note::VERSION) {
                Some(position) if !self.archive.descends_from(position.revision)? => {
                    Standing::Invalid
                }
                Some(position) if position.sequence >= self.target.sequence => Standing::Current,
                Some(_) => Standing::Behind,
                None => Standing::Invalid,
            },
        )
    }

    fn after(&self, position: Option<&str>, most_bytes: usize) -> Result<Missing> {
        let position = position.map(serde_json::from_str::<Position>).transpose()?;
        let mut sequence = position.map_or(0, |position| position.sequence);
        let (mut turns, mut bytes) = (Vec::new(), 0);
        // A turn that changes meanwhile moves past the target, so the last batch reads to the end.
        while bytes < most_bytes || sequence >= self.target.sequence {
            let page = self.archive.turns_after(sequence, PAGE)?;
            let Some(last) = page.last() else {
                sequence = self.target.sequence;
                break;
            };
            sequence = last.sequence;
            bytes += page.iter().map(|stored| stored.turn.bytes()).sum::<usize>();
            turns.extend(page);
        }
        let mut seen = HashSet::default();
        turns.reverse();
        turns.retain(|stored| seen.insert(stored.turn.key.clone()));
        turns.reverse();
        (self.progress)(
            sequence.cast_unsigned(),
            self.target.sequence.cast_unsigned(),
        );
        let documents = turns.into_par_iter().map(|stored| self.document(stored));
        Ok(Missing {
            documents: documents.collect::<Result<_>>()?,
            position: serde_json::to_string(&Position {
                version: turn_note::VERSION,
                revision: self.target,
                sequence,
            })?,
        })
    }
}
