//! Who may see a record. This is the one place where that is decided.

use anyhow::Result;
use foldhash::HashMap;

use super::shares::all_shares;
use crate::database::{Row, Sql, Value, insert};
use whydex_sources::remote::SyncedProject;

/// One owner's notes, or turns, that tell of the same projects.
#[derive(Clone)]
pub struct Place {
    pub id: i64,
    pub owner: String,
    pub holds_turns: bool,
    /// There is at least one, and the first names it.
    pub projects: Vec<SyncedProject>,
}

const COLUMNS: &str = "places.id, places.owner, holds_turns, projects";

impl Place {
    fn of(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.number(0),
            owner: row.text(1).into(),
            holds_turns: row.number(2) != 0,
            projects: row.json(3)?,
        })
    }

    pub(crate) fn owned_by(sql: Sql<'_>, owner: &str) -> Result<Vec<Self>> {
        let select = format!("SELECT {COLUMNS} FROM places WHERE owner = ?1 ORDER BY id");
        (sql.query(&select, &[owner.into()])?.iter())
            .map(Self::of)
            .collect()
    }

    /// Those of other users, who share all of their projects.
    pub(crate) fn shared_with(sql: Sql<'_>, user: &str) -> Result<Vec<Self>> {
        let shares = all_shares(sql)?;
        let shares = HashMap::from_iter(shares.iter().map(|it| ((&it.owner, &it.project.key), it)));
        let is_shared = |place: &Self| {
            place.projects.iter().all(|project| {
                let share = shares.get(&(&place.owner, &project.key));
                share.is_some_and(|it| it.has_conversations || !place.holds_turns)
            })
        };
        let select = format!(
            "SELECT {COLUMNS} FROM shares JOIN places USING (owner, project)
             WHERE places.owner != ?1 ORDER BY places.id"
        );
        let rows = sql.query(&select, &[user.into()])?;
        let places: Vec<Self> = rows.iter().map(Self::of).collect::<Result<_>>()?;
        Ok(places.into_iter().filter(is_shared).collect())
    }

    /// No other place has had the `id`, or an index that lags could take one for the other.
    pub(super) fn add(
        sql: Sql<'_>,
        id: i64,
        owner: &str,
        holds_turns: bool,
        projects: &[SyncedProject],
    ) -> Result<Self> {
        let (key, json) = ((&projects[0].key).into(), Value::json(&projects));
        insert(
            sql,
            "places",
            vec![[id.into(), owner.into(), key, holds_turns.into(), json]],
        )?;
        Ok(Self {
            id,
            owner: owner.into(),
            holds_turns,
            projects: projects.to_vec(),
        })
    }
}
