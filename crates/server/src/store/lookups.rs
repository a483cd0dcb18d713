//! Finds and loads records by what the log's columns say of them. Each statement is held to the
//! places that the caller may see, whatever an index has said.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::Store;
use super::places::Place;
use super::shares::all_shares;
use crate::database::{Sql, Value, listed, placeholders};
use whydex_core::search::Admitted;
use whydex_sources::remote::{Authored, DailyTurns, ProjectTotals, Share};

/// An extract ends at whichever comes first.
pub const MAX_RECORDS: usize = 20_000;
const MAX_BYTES: i64 = 24 << 20;
/// So many of the latest turns are looked through for the name of a file.
const MAX_READ_FOR_A_FILE: usize = 20_000;
const TURNS_PER_PAGE: usize = 2000;

pub struct Lookups<'a, 's> {
    sql: Sql<'s>,
    places: &'a [Place],
    /// A condition on `records`.
    is_visible: String,
}

impl Store {
    pub(crate) fn shares_of(&self, owner: &str) -> Result<Vec<Share>> {
        let all = self.read(all_shares)?.into_iter();
        Ok(all.filter(|it| it.owner == owner).collect())
    }
}

impl<'a, 's> Lookups<'a, 's> {
    pub fn among(places: &'a [Place], sql: Sql<'s>) -> Self {
        // The sum keeps a planner from reading whole places in search of a few numbers.
        let is_visible = format!("place + 0 IN ({})", listed(places.iter().map(|it| it.id)));
        Self {
            sql,
            places,
            is_visible,
        }
    }

    /// How far an index must have come to hold each whole sync of the places' owners.
    pub fn settled(&mut self) -> Result<i64> {
        let owners = HashSet::from_iter(self.places.iter().map(|it| &*it.owner));
        let rows = self.sql.query("SELECT name, settled FROM owners", &[])?;
        let own = rows.iter().filter(|row| owners.contains(row.text(0)));
        Ok(own.map(|row| row.number(1)).max().unwrap_or(0))
    }

    /// In the order given, and as many as an extract has room for. Also says whether those are all.
    pub fn load(&mut self, numbers: &[i64]) -> Result<(Vec<Authored>, bool)> {
        let those = |numbers: &[i64]| {
            format!(
                "number IN ({}) AND {}",
                listed(numbers.iter().copied()),
                self.is_visible
            )
        };
        let select = format!("SELECT number, bytes FROM records WHERE {}", those(numbers));
        let sizes = self.sql.query(&select, &[])?;
        let mut sizes = HashMap::from_iter(sizes.iter().map(|row| (row.number(0), row.number(1))));
        let (mut room, mut fitting) = (MAX_BYTES, Vec::new());
        for number in numbers {
            if room > 0
                && fitting.len() < MAX_RECORDS
                && let Some(bytes) = sizes.remove(number)
            {
                room -= bytes;
                fitting.push(*number);
            }
        }
        let select = format!(
            "SELECT owner, entry FROM records WHERE {} ORDER BY number",
            those(&fitting)
        );
        let rows = self.sql.query(&select, &[])?;
        let entries = rows.iter().filter_map(|row| {
            Some(Authored {
                author: row.text(0).into(),
                entry: row.json(1).ok()?,
            })
        });
        Ok((entries.collect(), sizes.is_empty()))
    }

    /// The turns before and after these.
    pub fn around(&mut self, turns: &[i64]) -> Result<Vec<i64>> {
        let turns = listed(turns.iter().copied());
        let select = format!("SELECT previous, document FROM records WHERE number IN ({turns})");
        let rows = self.sql.query(&select, &[])?;
        let [before, own] =
            [0, 1].map(|at| listed(rows.iter().filter_map(|it| it.maybe_number(at))));
        self.numbers(&format!(
            "SELECT number FROM records WHERE document IN ({before})
             UNION SELECT number FROM records WHERE previous IN ({own})"
        ))
    }

    /// The notes and turns whose ids are in the range.
    pub fn documents_between(&mut self, first: i64, last: i64) -> Result<Vec<i64>> {
        let is_visible = &self.is_visible;
        self.numbers(&format!(
            "SELECT number FROM records WHERE document BETWEEN {first} AND {last} AND {is_visible} LIMIT 10"
        ))
    }

    pub fn sessions_between(&mut self, first: i64, last: i64) -> Result<Vec<i64>> {
        let is_visible = &self.is_visible;
        self.numbers(&format!(
            "SELECT DISTINCT session FROM sightings JOIN records USING (number)
             WHERE session BETWEEN {first} AND {last} AND {is_visible} LIMIT 2"
        ))
    }

    pub fn sessions_holding(&mut self, turns: &[i64]) -> Result<Vec<i64>> {
        let turns = listed(turns.iter().copied());
        self.numbers(&format!(
            "SELECT DISTINCT session FROM sightings WHERE number IN ({turns})"
        ))
    }

    /// Session by session, the entry with its title and its turns.
    pub fn in_sessions(&mut self, sessions: &[i64]) -> Result<Vec<i64>> {
        let listed = listed(sessions.iter().copied());
        let select = format!(
            "SELECT number, session FROM sightings WHERE session IN ({listed}) ORDER BY number"
        );
        let mut rows = self.sql.query(&select, &[])?;
        rows.sort_by_cached_key(|row| sessions.iter().position(|&it| it == row.number(1)));
        Ok(rows.iter().map(|row| row.number(0)).collect())
    }

    /// Those with a turn that is admitted and may have edited the `file`, the latest first.
    pub fn latest_sessions(
        &mut self,
        admitted: &Admitted,
        file: Option<&str>,
        count: usize,
    ) -> Result<Vec<i64>> {
        let (passes, mut parameters) = condition(admitted);
        let mut names_file = "TRUE".to_owned();
        if let Some(file) = file {
            // Each sign may be escaped in JSON, or be the other system's separator.
            let words = Vec::from_iter(file.split(|c: char| !c.is_alphanumeric()));
            parameters.push((&format!("%\"files\":%{}%", words.join("%"))).into());
            names_file = format!("entry LIKE ?{}", parameters.len());
        }
        let (mut sessions, mut offset) = (Vec::new(), 0);
        while sessions.len() < count && (file.is_none() || offset < MAX_READ_FOR_A_FILE) {
            let select = format!(
                "SELECT session, CAST(CASE WHEN {names_file} THEN 1 ELSE 0 END AS BIGINT)
                 FROM (SELECT number FROM records WHERE {passes} ORDER BY time DESC LIMIT {TURNS_PER_PAGE} OFFSET {offset}) AS page
                 JOIN records USING (number) LEFT JOIN sightings USING (number) ORDER BY time DESC"
            );
            let rows = self.sql.query(&select, &parameters)?;
            for row in rows.iter().filter(|row| row.number(1) != 0) {
                sessions.extend(row.maybe_number(0).filter(|it| !sessions.contains(it)));
            }
            if rows.len() < TURNS_PER_PAGE {
                break;
            }
            offset += TURNS_PER_PAGE;
        }
        sessions.truncate(count);
        Ok(sessions)
    }

    /// The admitted notes, and the admitted turns that mark a decision. The newest are first.
    pub fn deciding(&mut self, admitted: &Admitted) -> Result<Vec<i64>> {
        let ((passes, parameters), limit) = (condition(admitted), MAX_RECORDS + 1);
        let select = format!(
            "SELECT number FROM records WHERE {passes} AND marks_a_decision = 1 ORDER BY time DESC LIMIT {limit}"
        );
        let rows = self.sql.query(&select, &parameters)?;
        Ok(rows.iter().map(|row| row.number(0)).collect())
    }

    /// As on a machine, MEMORY.md and instructions are not counted as notes.
    pub fn totals(&mut self) -> Result<Vec<ProjectTotals>> {
        let [of_notes, of_turns] = [false, true].map(|holds_turns| {
            let places = self
                .places
                .iter()
                .filter(|it| it.holds_turns == holds_turns);
            listed(places.map(|it| it.id))
        });
        let is_a_note = r#"entry LIKE '%"source":"memory"%' OR entry LIKE '%"source":"agent"%'"#;
        let select = format!(
            "SELECT place, count(time), max(time) FROM records WHERE place IN ({of_turns}) GROUP BY place
             UNION ALL SELECT place, count(CASE WHEN {is_a_note} THEN time END), max(time)
             FROM records WHERE place IN ({of_notes}) GROUP BY place"
        );
        let rows = self.sql.query(&select, &[])?;
        let rows = HashMap::from_iter(rows.iter().map(|row| (row.number(0), row)));
        let mut totals = HashMap::<_, ProjectTotals>::default();
        for place in self.places {
            let (Some(row), project) = (
                rows.get(&place.id)
                    .filter(|it| it.maybe_number(2).is_some()),
                &place.projects[0],
            ) else {
                continue;
            };
            let total = totals
                .entry(project.id(&place.owner))
                .or_insert_with(|| ProjectTotals {
                    author: place.owner.clone(),
                    project: project.clone(),
                    notes: 0,
                    turns: 0,
                    modified: None,
                });
            let count = if place.holds_turns {
                &mut total.turns
            } else {
                &mut total.notes
            };
            *count += row.number(1) as usize;
            total.modified = total
                .modified
                .max(Timestamp::from_second(row.number(2)).ok());
        }
        Ok(totals.into_values().collect())
    }

    /// Projects are told apart by their ids.
    pub fn activity(&mut self, admitted: &Admitted) -> Result<DailyTurns> {
        let ((passes, parameters), day) = (condition(admitted), DailyTurns::DAY_IN_SECONDS);
        let select = format!(
            "SELECT place, (time - ?1) / {day}, count(*) FROM records WHERE {passes} GROUP BY 1, 2"
        );
        let places = HashMap::from_iter(self.places.iter().map(|it| (it.id, it)));
        let mut all = DailyTurns::default();
        for row in self.sql.query(&select, &parameters)? {
            let place = places[&row.number(0)];
            let id = place.projects[0].id(&place.owner);
            all.add(&id, row.number(1), row.number(2) as usize);
        }
        Ok(all)
    }

    fn numbers(&mut self, select: &str) -> Result<Vec<i64>> {
        Ok(self
            .sql
            .query(select, &[])?
            .iter()
            .map(|row| row.number(0))
            .collect())
    }
}

/// It leaves sources and types to the engine, since no column has them.
fn condition(admitted: &Admitted) -> (String, Vec<Value>) {
    let places = listed(admitted.places.iter().map(|it| it.cast_signed()));
    let mut parameters = vec![
        Value::from(*admitted.times.start()),
        Value::from(*admitted.times.end()),
    ];
    let mut condition = format!("place IN ({places}) AND time BETWEEN ?1 AND ?2");
    if !admitted.agents.is_empty() {
        condition += &format!(" AND agent IN ({})", placeholders(3, admitted.agents.len()));
        parameters.extend(admitted.agents.iter().map(Value::from));
    }
    (condition, parameters)
}
