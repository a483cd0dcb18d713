//! A session, as far as one viewer may see it.

use anyhow::{Result, bail};
use foldhash::HashSet;

use super::turns::load_turn;
use super::{Catalog, Loaded, Selection};
use crate::index::document_id;
use whydex_sources::archive::{Archive, TurnOutline};

/// A shorter start of an id is more likely a word.
const MIN_START_OF_AN_ID: usize = 4;

pub struct SeenSession {
    pub id: String,
    /// A title may sum up any turn, so there is none unless all of them may be seen.
    pub title: Option<String>,
    /// In order. There is at least one.
    pub turns: Vec<TurnOutline>,
}

/// The start of an id would not do, since Codex's ids begin with the time.
pub fn short_session_id(session: &str) -> String {
    format!("{:010x}", session_number(session))
}

/// Whether `start` is that of the session's id, or of its short id.
pub fn starts_session_id(start: &str, session: &str) -> bool {
    start.len() >= MIN_START_OF_AN_ID
        && (session.starts_with(start) || short_session_id(session).starts_with(start))
}

pub fn session_number(session: &str) -> u64 {
    // An agent may give a session and its first turn one id.
    document_id(session) ^ 0x5e_5510_0000
}

/// The turns that may be seen, and whether those are all.
fn visible_turns(
    archive: &Archive,
    session: &str,
    visible: &Selection,
) -> Result<(Vec<TurnOutline>, bool)> {
    let all = archive.outline_of(session)?;
    let count = all.len();
    let mut turns = Vec::from_iter(all.into_iter().flatten());
    turns.retain(|turn| visible.admits_turns_of(turn.workplace));
    turns.sort_by_key(|turn| turn.time);
    // A turn that was never archived, or was forgotten, is known only by the one after it.
    let keys = HashSet::from_iter(turns.iter().map(|turn| &turn.key));
    let has_gap = (turns.iter().flat_map(|turn| &turn.previous)).any(|key| !keys.contains(key));
    let is_whole = turns.len() == count && (visible.access.is_owners() || !has_gap);
    Ok((turns, is_whole))
}

impl Catalog {
    /// `None` if no turn of it is `visible`.
    pub fn session(&self, id: &str, visible: &Selection) -> Result<Option<SeenSession>> {
        let Some(archive) = self.archive() else {
            return Ok(None);
        };
        let (turns, is_whole) = visible_turns(archive, id, visible)?;
        if turns.is_empty() {
            return Ok(None);
        }
        // Damage to the table of sessions costs only titles.
        let facts = archive.session(id).unwrap_or_default().unwrap_or_default();
        let mut title = facts.title.filter(|_| is_whole);
        // A fork may bear its parent's title.
        if let (Some(_), Some(parent)) = (&title, &facts.parent)
            && !visible_turns(archive, parent, visible)?.1
        {
            title = None;
        }
        let id = id.to_owned();
        Ok(Some(SeenSession { id, title, turns }))
    }

    /// The session that has this id, or this short id.
    pub fn session_called(&self, name: &str, visible: &Selection) -> Result<Option<SeenSession>> {
        match (self.session(name, visible)?, u64::from_str_radix(name, 16)) {
            (None, Ok(number)) if name.len() == 10 => {
                self.only_session(name, visible, |id| session_number(id) == number)
            }
            (session, _) => Ok(session),
        }
    }

    pub fn session_starting(
        &self,
        start: &str,
        visible: &Selection,
    ) -> Result<Option<SeenSession>> {
        self.only_session(start, visible, |id| starts_session_id(start, id))
    }

    fn only_session(
        &self,
        name: &str,
        visible: &Selection,
        is_named: impl Fn(&str) -> bool,
    ) -> Result<Option<SeenSession>> {
        let Some(archive) = self.archive() else {
            return Ok(None);
        };
        let mut found = None;
        for id in archive.session_ids()?.iter().filter(|id| is_named(id)) {
            if let Some(session) = self.session(id, visible)?
                && found.replace(session).is_some()
            {
                bail!("more than one session's id starts with {name}; give more of it");
            }
        }
        Ok(found)
    }

    pub fn load_in(&self, session: &SeenSession, turn: &TurnOutline) -> Option<Loaded> {
        let doc = self.turn_with_key(&turn.key).ok()??;
        // The turn may have moved to another workplace since the snapshot was taken, or back.
        let loaded = load_turn(self, &turn.key, doc, Some(&session.id));
        loaded.filter(|_| self.snapshot.row(doc).place == turn.workplace)
    }
}
