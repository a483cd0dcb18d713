//! A copy of the database's facts in this server's data folder, where a restore does not reach.
//!
//! The facts are lines of one file. A second file, the head, says how much of that counts.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::facts::Recorded;
use whydex_sources::archive::Revision;
use whydex_sources::platform::{self, Durability, FolderId, StagedFile, is_absent};

const VERSION: u32 = 1;

pub(super) struct Ledger {
    folder: PathBuf,
    facts: PathBuf,
    head: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Head {
    version: u32,
    /// The latest of the database that was seen.
    revision: Revision,
    bytes: u64,
    /// That of the head's own file. Each head is a new file, so even a backup that is copied over
    /// it names another.
    file: Option<FolderId>,
}

/// No other thread or process changes the ledger meanwhile.
pub(super) struct Locked<'a> {
    ledger: &'a Ledger,
    file: File,
    head: Head,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Missing,
    Whole,
    /// It is a copy, or is damaged, and so may lack what it once held.
    Doubtful,
}

impl Ledger {
    pub fn of(database_id: &str, folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            facts: folder.join(format!("{database_id}.jsonl")),
            head: folder.join(format!("{database_id}.head")),
        }
    }

    pub fn revision(&self) -> Result<Revision> {
        Ok(self.read_head()?.unwrap_or_default().revision)
    }

    pub fn lock(&self) -> Result<Locked<'_>> {
        let open = || {
            if !self.folder.exists() {
                platform::create_private_dir_and_parent(&self.folder)?;
            }
            let file = platform::private_file().open(&self.facts)?;
            file.lock().map(|()| file)
        };
        let file = open().with_context(|| format!("cannot open {}", self.facts.display()))?;
        let (head, length) = (self.read_head()?, file.metadata()?.len());
        let state = match &head {
            None => State::Missing,
            Some(head)
                if head.bytes <= length && head.file == Some(FolderId::of_file(&self.head)?) =>
            {
                State::Whole
            }
            Some(_) => State::Doubtful,
        };
        Ok(Locked {
            ledger: self,
            head: head.unwrap_or_default(),
            file,
            state,
        })
    }

    /// A damaged one reads as one that names no file.
    fn read_head(&self) -> Result<Option<Head>> {
        let path = self.head.display();
        let bytes = match platform::retry_while_in_use(|| fs::read(&self.head)) {
            Err(error) if is_absent(&error) => return Ok(None),
            bytes => bytes.with_context(|| format!("cannot read {path}"))?,
        };
        let head: Head = serde_json::from_slice(&bytes).unwrap_or_default();
        ensure!(
            head.version <= VERSION,
            "{path} was written by a newer whydex, and is left as it is"
        );
        Ok(Some(head))
    }
}

impl Locked<'_> {
    pub fn revision(&self) -> Revision {
        self.head.revision
    }

    /// In their order. A line that cannot be read makes the ledger doubtful.
    pub fn facts(&mut self) -> io::Result<Vec<Recorded>> {
        self.file.rewind()?;
        let mut facts = Vec::new();
        for line in BufReader::new((&self.file).take(self.head.bytes)).split(b'\n') {
            match serde_json::from_slice(&line?) {
                Ok(fact) => facts.push(fact),
                Err(_) => self.state = State::Doubtful,
            }
        }
        Ok(facts)
    }

    /// Unless the ledger is whole, these take the place of all that it holds.
    pub fn add(mut self, facts: &[Recorded], revision: Revision) -> Result<()> {
        if self.state != State::Whole {
            self.head.bytes = 0;
        } else if revision == self.head.revision {
            return Ok(());
        }
        let written = self.write(facts, revision);
        written.with_context(|| format!("cannot write {}", self.ledger.facts.display()))
    }

    fn write(&mut self, facts: &[Recorded], revision: Revision) -> io::Result<()> {
        let mut lines = Vec::new();
        for fact in facts {
            serde_json::to_writer(&mut lines, fact)?;
            lines.push(b'\n');
        }
        let bytes = self.head.bytes + lines.len() as u64;
        if !lines.is_empty() {
            self.file.seek(SeekFrom::Start(self.head.bytes))?;
            self.file.write_all(&lines)?;
            self.file.set_len(bytes)?;
            self.file.sync_all()?;
        }
        let mut staged = StagedFile::beside(&self.ledger.head, None)?;
        let head = Head {
            version: VERSION,
            file: Some(staged.id()?),
            revision,
            bytes,
        };
        staged.file().write_all(&serde_json::to_vec(&head)?)?;
        staged.sync(Durability::Synced)?;
        staged.finish(Durability::Synced)
    }
}
