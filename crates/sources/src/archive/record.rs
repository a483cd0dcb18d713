//! A turn as the archive holds it. Its serialised form is a line of an export.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::writing::joined_turn;
use crate::Workplace;
use crate::agents::{Turn, unscoped_key};
use whydex_text::sha256;

pub(super) const TITLE_PREFIX: &str = "title:";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub turn: Turn,
    pub workplace: Workplace,
    /// A fork repeats its parent's turns, so there may be several.
    pub sightings: BTreeSet<Sighting>,
}

impl Record {
    /// All that two readings of one turn say, as the archive would store it.
    pub fn joined(&self, other: &Self) -> Self {
        Self {
            turn: joined_turn(&self.turn, &other.turn),
            workplace: self.workplace.joined(&other.workplace),
            sightings: &self.sightings | &other.sightings,
        }
    }
}

/// A transcript in which a turn was found.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sighting {
    pub session: String,
    pub transcript: String,
    pub line: u32,
}

/// All that is kept of a forgotten turn, so that it is known when it comes again.
pub fn tombstone(key: &str) -> String {
    sha256(key)
}

/// Keeps a session from having a title again, which might repeat a turn of it that was forgotten.
pub fn title_tombstone(session: &str) -> String {
    format!("{TITLE_PREFIX}{}", sha256(session))
}

pub fn is_tombstone(text: &str) -> bool {
    let hash = text.strip_prefix(TITLE_PREFIX).unwrap_or(text);
    hash.len() == 64 && hash.bytes().all(|it| it.is_ascii_hexdigit())
}

/// Any of these says that the turn was forgotten, under its key or under the one that it once had.
pub(super) fn tombstones_of(key: &str) -> impl Iterator<Item = String> {
    std::iter::once(key).chain(unscoped_key(key)).map(tombstone)
}
