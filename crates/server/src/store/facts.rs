//! The changes that a restore must not undo. Each is kept as a row, which the ledger copies.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::appending::{append, drop_outdated};
use super::log::{add_revision, last_revision, random_number};
use super::shares::end_share;
use crate::database::{Sql, Value, insert};
use whydex_sources::remote::Entry;

/// A fact holds no text, and no name of a project or a note.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fact {
    TokenAdded {
        hash: String,
        owner: String,
        device: Option<String>,
        created: i64,
    },
    TokenRevoked {
        hash: String,
    },
    SignedOut {
        hash: String,
    },
    ShareEnded {
        owner: String,
        key: String,
    },
    TakenBack {
        owner: String,
        machine: String,
        /// Tombstones, marks and removals.
        entries: Vec<Entry>,
    },
    Edited {
        owner: String,
        /// The id of each, and the SHA-256 of the text that it has no more.
        notes: Vec<(String, String)>,
    },
    /// A restore was noticed, and nothing could tell what it had undone.
    TrustLost,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Recorded {
    /// It is random, and so names one fact in every history of the database.
    pub id: i64,
    pub fact: Fact,
}

impl Fact {
    pub fn enact(self, sql: Sql<'_>) -> Result<()> {
        self.apply(sql)?;
        self.record(sql)
    }

    /// For one that has taken effect already.
    pub fn record(self, sql: Sql<'_>) -> Result<()> {
        let id = random_number()?;
        Recorded { id, fact: self }.insert(sql)
    }

    pub fn apply(&self, sql: Sql<'_>) -> Result<()> {
        match self {
            Self::TokenAdded {
                hash,
                owner,
                device,
                created,
            } => {
                let add =
                    "INSERT INTO tokens VALUES (?1, ?2, ?3, ?4, 0, 0, 0) ON CONFLICT DO NOTHING";
                let device = Value::Text(device.clone());
                sql.query(add, &[hash.into(), owner.into(), device, (*created).into()])?;
            }
            Self::TokenRevoked { hash } => {
                sql.query(
                    "UPDATE tokens SET is_revoked = 1 WHERE hash = ?1",
                    &[hash.into()],
                )?;
            }
            Self::SignedOut { hash } => {
                sql.query("DELETE FROM sign_ins WHERE hash = ?1", &[hash.into()])?;
            }
            Self::ShareEnded { owner, key } => end_share(sql, owner, key)?,
            Self::TakenBack {
                owner,
                machine,
                entries,
            } => drop(append(sql, owner, machine, entries.clone())?),
            Self::Edited { owner, notes } => drop_outdated(sql, owner, notes)?,
            Self::TrustLost => {
                sql.script("DELETE FROM shares; DELETE FROM sign_ins; UPDATE tokens SET is_held = 1, is_witness = 1")?;
            }
        }
        Ok(())
    }
}

impl Recorded {
    pub fn after(sql: Sql<'_>, sequence: i64) -> Result<Vec<Self>> {
        let select = "SELECT id, fact FROM facts WHERE sequence > ?1 ORDER BY sequence";
        let rows = sql.query(select, &[sequence.into()])?;
        let facts = rows.iter().map(|row| {
            Ok(Self {
                id: row.number(0),
                fact: row.json(1)?,
            })
        });
        facts.collect()
    }

    pub fn insert(&self, sql: Sql<'_>) -> Result<()> {
        let sequence = last_revision(sql)?.sequence + 1;
        add_revision(sql, sequence)?;
        insert(
            sql,
            "facts",
            vec![[sequence.into(), self.id.into(), Value::json(&self.fact)]],
        )
    }
}
