//! What a catalog of turns does where one of notes reads files.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Catalog, Loaded, Masked, Selection};
use crate::index::turn_document::document_of;
use crate::index::{Doc, document_id, turn_stamp};
use whydex_sources::agents::{resume_command, unscoped_key};
use whydex_sources::archive::{Archive, Record, TurnOutline};

/// The fields that a turn has and a note has not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TurnInfo {
    pub turn: String,
    pub agent: String,
    pub session: String,
    pub rewound: bool,
    /// Whether it came from another machine, by a sync or an import.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
}

pub struct LoadedTurn {
    pub record: Record,
    /// Of the sessions that hold it, one whose transcript is still there, if any is.
    pub session: String,
    has_transcript: bool,
}

impl LoadedTurn {
    pub(super) fn info(&self) -> TurnInfo {
        TurnInfo {
            turn: self.record.turn.key.clone(),
            agent: self.record.turn.agent.clone(),
            session: self.session.clone(),
            rewound: self.record.turn.is_rewound,
            imported: self.record.workplace.is_imported,
        }
    }

    pub(super) fn resume_command(&self) -> Option<String> {
        if !self.has_transcript {
            return None;
        }
        let folder = &self.record.workplace.launched_in;
        resume_command(&self.record.turn.agent, &self.session, folder)
    }
}

/// `None` if it has been forgotten since the snapshot was taken, or cannot be read. With a `session`,
/// it is given as a turn of that one, and of none of its forks.
pub(super) fn load_turn(
    catalog: &Catalog,
    key: &str,
    doc: Doc,
    session: Option<&str>,
) -> Option<Loaded> {
    let archive = catalog.archive()?;
    let record = archive.record(key).ok()??;
    let sightings =
        || (record.sightings.iter()).filter(|it| session.is_none_or(|id| id == it.session));
    let on_disk =
        sightings().find(|it| !catalog.layout.is_extract && Path::new(&it.transcript).is_file());
    let has_transcript = on_disk.is_some();
    let sighting = on_disk.or(sightings().next()).cloned().unwrap_or_default();
    let stored = |key: &str| Ok(archive.turn(key)?.map(Cow::Owned));
    let document = document_of(&record.turn, record.workplace.id(), sighting.line, stored).ok()?;
    Some(Loaded {
        doc,
        path: sighting.transcript.into(),
        document: Masked::of_turn(document),
        commit: None,
        turn: Some(Arc::new(LoadedTurn {
            record,
            session: sighting.session,
            has_transcript,
        })),
    })
}

impl Catalog {
    /// The turn that a key names, or a transcript's path with the line of a prompt.
    pub(super) fn find_turn(&self, archive: &Archive, name: &str) -> Result<Option<Doc>> {
        let location = name.rsplit_once(':');
        let key = match location.and_then(|(path, line)| Some((path, line.parse().ok()?))) {
            Some((transcript, line)) => archive.key_at(transcript, line)?,
            None => None,
        };
        if let Some(doc) = self.turn_with_key(key.as_deref().unwrap_or(name))? {
            return Ok(Some(doc));
        }
        // An agent's own id for a turn, and the id made of that, name it while no other has them.
        let is_named = |id: &str| id == name || format!("{:010x}", document_id(id)) == name;
        let mut keys = archive.scoped_keys()?;
        keys.retain(|key| unscoped_key(key).is_some_and(is_named));
        match &keys[..] {
            [key] => self.turn_with_key(key),
            _ => Ok(None),
        }
    }

    pub fn turns_in_session(&self, session: &str) -> Result<Vec<Doc>> {
        let mut docs = Vec::new();
        if let Some(archive) = self.archive() {
            for key in archive.keys_in_session(session)? {
                docs.extend(self.turn_with_key(&key)?);
            }
        }
        Ok(docs)
    }

    /// `None` if it is damaged or gone, or has moved to another workplace since the snapshot was taken.
    pub fn outline(&self, doc: Doc) -> Option<TurnOutline> {
        let turn = self
            .archive()?
            .outline(&self.snapshot.path(doc).ok()?)
            .ok()?;
        turn.filter(|it| it.workplace == self.snapshot.row(doc).place)
    }

    pub fn turn_before(&self, turn: &Loaded, selection: &Selection) -> Result<Option<Loaded>> {
        let key = turn
            .turn
            .as_ref()
            .and_then(|it| it.record.turn.previous.as_deref());
        self.admitted_turn(key, selection)
    }

    /// The next turn, if its prompt is short or `is_on_subject`. It may accept what `turn` proposed,
    /// or overrule it.
    pub fn reply_to(
        &self,
        turn: &Loaded,
        selection: &Selection,
        is_on_subject: impl Fn(&str) -> bool,
    ) -> Result<Option<Loaded>> {
        let next = self.turn_after(turn, selection)?;
        Ok(next.filter(|next| next.is_a_reply() || is_on_subject(next.document.prompt())))
    }

    pub fn turn_after(&self, turn: &Loaded, selection: &Selection) -> Result<Option<Loaded>> {
        let (Some(archive), Some(turn)) = (self.archive(), &turn.turn) else {
            return Ok(None);
        };
        self.admitted_turn(
            archive.key_after(&turn.record.turn.key)?.as_deref(),
            selection,
        )
    }

    fn admitted_turn(&self, key: Option<&str>, selection: &Selection) -> Result<Option<Loaded>> {
        let doc = key
            .map(|key| self.turn_with_key(key))
            .transpose()?
            .flatten();
        let admitted = doc.filter(|&doc| selection.admits(self.snapshot.row(doc)));
        Ok(admitted.and_then(|doc| self.load(doc)))
    }

    pub(crate) fn turn_with_key(&self, key: &str) -> Result<Option<Doc>> {
        Ok(self.snapshot.docs_stamped(turn_stamp(key))?.pop())
    }
}
