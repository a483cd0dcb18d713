//! Imports the data exports of claude.ai and ChatGPT. An export may be larger than memory, so it is
//! read one conversation at a time.

mod export;
mod formats;
mod tree;

use std::collections::BTreeSet;
use std::fs::File;

use anyhow::{Result, ensure};
use foldhash::HashMap;

use crate::Workplace;
use crate::archive::workplace::unfiled_slug;
use crate::archive::{Archive, Arrival, Batch, Record, Sighting, StoreCounts};
use formats::parse;
pub(crate) use formats::{CHATGPT, CLAUDE_AI};
use tree::Chat;

const BATCH_BYTES: usize = 8 << 20;

/// An export that has been read through once, and found to be whole.
pub struct ChatExport {
    file: File,
    /// The agents that its conversations are of. Each has a workplace of its own.
    agents: BTreeSet<&'static str>,
    /// How many conversations are too large or are not understood, and so are passed over.
    pub unreadable: usize,
    pub turns: usize,
}

/// What storing an export does to those of its turns that are here already.
#[derive(Default)]
pub struct Refiling {
    /// How many belong to no repository, and are given to a project.
    pub moved: usize,
    /// How many are in a project, and stay there.
    pub staying: usize,
}

impl ChatExport {
    /// Whether the file is a zip or a JSON array, which no export of whydex is.
    pub fn is_one(file: &File) -> Result<bool> {
        Ok(export::is_zip(file)? || export::is_array(file)?)
    }

    pub fn check(file: File) -> Result<Self> {
        let (mut agents, mut unreadable, mut turns) = (BTreeSet::new(), 0, 0);
        export::for_each_conversation(&file, &mut |json| {
            match json.and_then(parse) {
                Some(chat) => {
                    agents.insert(chat.agent);
                    turns += chat.count_turns();
                }
                None => unreadable += 1,
            }
            Ok(())
        })?;
        ensure!(
            unreadable == 0 || !agents.is_empty(),
            "it holds no conversation of claude.ai or ChatGPT"
        );
        Ok(Self {
            file,
            agents,
            unreadable,
            turns,
        })
    }

    /// Where its turns go, by agent. Without a `project` they belong to no repository.
    pub fn workplaces(
        &self,
        project: Option<&Workplace>,
        account: &str,
    ) -> Vec<(&'static str, Workplace)> {
        let of = |agent: &str| Workplace {
            accounts: Some(BTreeSet::from([account.to_owned()])),
            is_imported: true,
            ..project.cloned().unwrap_or_else(|| Workplace {
                slug: unfiled_slug(agent),
                ..Workplace::default()
            })
        };
        self.agents
            .iter()
            .map(|&agent| (agent, of(agent)))
            .collect()
    }

    /// Foresees [`Self::store_in`].
    pub fn refiling(
        &self,
        archive: &Archive,
        workplaces: &[(&str, Workplace)],
    ) -> Result<Refiling> {
        let (mut refiling, mut known) = (Refiling::default(), archive.workplaces()?);
        known.retain(|it| it.is_imported);
        let is_of_another_kind = |old: &Workplace| {
            (workplaces.iter()).any(|(_, new)| new.is_unfiled() != old.is_unfiled())
        };
        if !known.iter().any(is_of_another_kind) {
            return Ok(refiling);
        }
        let known = HashMap::from_iter(known.iter().map(|it| (it.id(), it)));
        self.for_each_chat(workplaces, |chat, new| {
            for turn in chat.turns().0 {
                let stored = archive.turn(&turn.key)?;
                let old = stored.and_then(|it| known.get(&it.workplace));
                match old.filter(|old| !old.joined(new).is_unfiled()) {
                    Some(old) if old.is_unfiled() => refiling.moved += 1,
                    Some(_) => refiling.staying += 1,
                    None => {}
                }
            }
            Ok(())
        })?;
        Ok(refiling)
    }

    /// Stores the turns of the agents that have a workplace.
    pub fn store_in(
        &self,
        archive: &Archive,
        workplaces: &[(&str, Workplace)],
    ) -> Result<StoreCounts> {
        let (mut stored, mut batch, mut bytes) = (StoreCounts::default(), Batch::default(), 0);
        self.for_each_chat(workplaces, |chat, workplace| {
            let (turns, sessions) = chat.turns();
            batch.sessions.extend(sessions);
            for (line, turn) in (1..).zip(turns) {
                let sighting = Sighting {
                    session: chat.id.clone(),
                    transcript: chat.address(),
                    line,
                };
                // A short turn takes more room than its text does.
                bytes += turn.bytes() + 1000;
                batch.records.push(Record {
                    turn,
                    workplace: workplace.clone(),
                    sightings: BTreeSet::from([sighting]),
                });
            }
            if bytes >= BATCH_BYTES {
                stored += archive.store(&std::mem::take(&mut batch), Arrival::Imported)?;
                bytes = 0;
            }
            Ok(())
        })?;
        stored += archive.store(&batch, Arrival::Imported)?;
        Ok(stored)
    }

    /// Those of the agents that have a workplace, each with that.
    fn for_each_chat(
        &self,
        workplaces: &[(&str, Workplace)],
        mut each: impl FnMut(Chat, &Workplace) -> Result<()>,
    ) -> Result<()> {
        export::for_each_conversation(&self.file, &mut |json| {
            let Some(chat) = json.and_then(parse) else {
                return Ok(());
            };
            match workplaces.iter().find(|(agent, _)| *agent == chat.agent) {
                Some((_, workplace)) => each(chat, workplace),
                None => Ok(()),
            }
        })
    }
}
