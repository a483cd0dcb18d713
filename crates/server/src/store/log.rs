//! Reads the log in order: an owner's part of it for a machine, and all of it for an index.

use std::fmt;

use anyhow::Result;
use rayon::prelude::*;

use super::Store;
use super::appending::{append, takes_back};
use super::checks::check_request;
use super::shares::account;
use super::tokens::{Caller, WHY_HELD, is_held, revoked_hashes};
use crate::database::{Row, Sql, Value, insert, listed};
use whydex_core::index::{Change, Changes, Log, Searchable};
use whydex_sources::archive::Revision;
use whydex_sources::remote::{Entry, SyncReply, SyncRequest, random_secret};

/// A page ends at whichever comes first.
const RECORDS_FOR_A_MACHINE: usize = SyncRequest::MAX_ENTRIES;
const BYTES_FOR_A_MACHINE: i64 = 4 << 20;
const RECORDS_FOR_AN_INDEX: usize = 8000;
const BYTES_FOR_AN_INDEX: i64 = 16 << 20;
/// It ends the cursor of a token that is held. What its machine takes back meanwhile is not stored, so
/// that machine must refill once the token is free.
const WHILE_HELD: &str = ".held";

/// How far the log has been read, and which log that was.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub sequence: i64,
    /// The latest when it was given out. It vouches for what the reader has written, too.
    revision: Revision,
}

impl Cursor {
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split('.').map(|it| it.parse().ok());
        Some(Self {
            sequence: numbers.next()??,
            revision: Revision {
                sequence: numbers.next()??,
                token: numbers.next()??,
            },
        })
    }

    /// `None` unless the log still holds all that it did when it gave this cursor.
    fn valid(sql: Sql<'_>, text: &str) -> Result<Option<Self>> {
        let Some(cursor) = Self::parse(text) else {
            return Ok(None);
        };
        Ok(has_revision(sql, cursor.revision)?.then_some(cursor))
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Revision { sequence, token } = self.revision;
        write!(out, "{}.{sequence}.{token}", self.sequence)
    }
}

pub(super) fn last_revision(sql: Sql<'_>) -> Result<Revision> {
    let select = "SELECT sequence, token FROM revisions ORDER BY sequence DESC LIMIT 1";
    let revision = |row: Row| Revision {
        sequence: row.number(0),
        token: row.number(1),
    };
    Ok(sql
        .query(select, &[])?
        .pop()
        .map(revision)
        .unwrap_or_default())
}

pub(super) fn has_revision(sql: Sql<'_>, Revision { sequence, token }: Revision) -> Result<bool> {
    let select = "SELECT token FROM revisions WHERE sequence = ?1 AND token = ?2";
    Ok(sequence == 0 || !(sql.query(select, &[sequence.into(), token.into()])?).is_empty())
}

pub(super) fn add_revision(sql: Sql<'_>, sequence: i64) -> Result<()> {
    insert(
        sql,
        "revisions",
        vec![[sequence.into(), random_number()?.into()]],
    )
}

pub(super) fn random_number() -> Result<i64> {
    Ok(i64::from_str_radix(&random_secret()?[..15], 16)?)
}

/// From now on, a query of the owner's text waits for the index to hold all of the log.
pub(super) fn settle(sql: Sql<'_>, owner: &str) -> Result<()> {
    let settle = "INSERT INTO owners VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET settled = ?2";
    let end = last_revision(sql)?.sequence;
    sql.query(settle, &[owner.into(), end.into()]).map(drop)
}

/// The `columns` of the next records that meet the `condition`, and the cursor after them.
fn page(
    sql: Sql<'_>,
    columns: &str,
    (condition, parameters): (&str, &[Value]),
    after: i64,
    (most, mut room): (usize, i64),
) -> Result<(Vec<Row>, Cursor)> {
    let revision = last_revision(sql)?;
    let select = format!(
        "SELECT number, sequence, bytes FROM records WHERE sequence > {after} AND {condition}
         ORDER BY sequence LIMIT {}",
        most + 1
    );
    let mut sizes = sql.query(&select, parameters)?;
    let fits = |row: &&Row| {
        let has_room = room > 0;
        room -= row.number(2);
        has_room
    };
    let left_out = sizes.split_off(sizes.iter().take(most).take_while(fits).count());
    let sequence = left_out
        .first()
        .map_or(revision.sequence, |next| next.number(1) - 1);
    let numbers = listed(sizes.iter().map(|row| row.number(0)));
    let select =
        format!("SELECT {columns} FROM records WHERE number IN ({numbers}) ORDER BY sequence");
    Ok((sql.query(&select, &[])?, Cursor { sequence, revision }))
}

/// The next page of those that the machine lacks.
fn entries_for(
    sql: Sql<'_>,
    owner: &str,
    request: &SyncRequest,
    after: i64,
) -> Result<(Vec<Entry>, Cursor)> {
    let condition = "owner = ?1 AND (machine != ?2 OR ?3 = 1) AND entry IS NOT NULL";
    let parameters = [
        owner.into(),
        (&request.machine).into(),
        request.wants_own.into(),
    ];
    let limits = (RECORDS_FOR_A_MACHINE, BYTES_FOR_A_MACHINE);
    let (rows, next) = page(sql, "entry", (condition, &parameters), after, limits)?;
    // One damaged row costs only itself.
    Ok((
        rows.iter().filter_map(|row| row.json(0).ok()).collect(),
        next,
    ))
}

impl Store {
    pub fn sync(&self, caller: &Caller, mut request: SyncRequest) -> Result<SyncReply> {
        check_request(&request)?;
        self.hear_revocations(caller, &request.revoked)?;
        let (cursor, was_held) = self.read(|sql| {
            let is_held = is_held(sql, caller)?;
            let cursor = match &request.cursor {
                None => Some(Cursor::default()),
                Some(text) if text.ends_with(WHILE_HELD) && !is_held => None,
                Some(text) => Cursor::valid(sql, text)?,
            };
            Ok((cursor, is_held))
        })?;
        let mut entries = std::mem::take(&mut request.entries);
        entries.retain(|it| !was_held || !takes_back(it));
        if cursor.is_some() && !entries.is_empty() {
            self.append(&caller.user, &request.machine, entries, !request.has_more)?;
        }
        self.read(|sql| {
            let is_held = is_held(sql, caller)? || was_held;
            let mut reply = SyncReply {
                must_refill: cursor.is_none(),
                account: account(sql, caller)?,
                revoked: revoked_hashes(sql)?,
                ..SyncReply::default()
            };
            let mut next = cursor.unwrap_or_default();
            if is_held {
                reply.withheld_because = Some(WHY_HELD.into());
                reply.account.shares.clear();
            } else if cursor.is_some() {
                (reply.entries, next) = entries_for(sql, &caller.user, &request, next.sequence)?;
                reply.has_more = next.sequence < next.revision.sequence;
            }
            reply.cursor = next.to_string() + if is_held { WHILE_HELD } else { "" };
            Ok(reply)
        })
    }

    /// `machine` has the entries already, and is not sent them. Once a write `is_last`, queries wait
    /// for the index to hold it.
    pub fn append(
        &self,
        owner: &str,
        machine: &str,
        entries: Vec<Entry>,
        is_last: bool,
    ) -> Result<()> {
        self.write(|sql| {
            for fact in append(sql, owner, machine, entries)? {
                fact.record(sql)?;
            }
            if is_last {
                settle(sql, owner)?;
            }
            Ok(())
        })
    }
}

impl Log for Store {
    fn has_been_at(&self, position: &str) -> Result<bool> {
        Ok(self.read(|sql| Cursor::valid(sql, position))?.is_some())
    }

    fn changes_after(&self, position: Option<&str>) -> Result<Option<Changes>> {
        let after = position
            .and_then(Cursor::parse)
            .unwrap_or_default()
            .sequence;
        let limits = (RECORDS_FOR_AN_INDEX, BYTES_FOR_AN_INDEX);
        let (rows, next) = self.read(|sql| {
            page(
                sql,
                "number, place, entry, sequence",
                ("TRUE", &[]),
                after,
                limits,
            )
        })?;
        let change = |row: Row| {
            // One damaged row costs only itself.
            let document = row.json(2).ok().as_ref().and_then(Searchable::of);
            Change {
                number: row.number(0).cast_unsigned(),
                sequence: row.number(3).cast_unsigned(),
                document: row.maybe_number(1).map(i64::cast_unsigned).zip(document),
            }
        };
        Ok((next.sequence > after).then(|| Changes {
            changes: rows.into_par_iter().map(change).collect(),
            position: next.to_string(),
            has_more: next.sequence < next.revision.sequence,
        }))
    }
}
