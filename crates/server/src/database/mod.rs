//! All that the store needs of SQLite or PostgreSQL. Its SQL is written once, with `?1` for a parameter.

mod postgresql;
mod sqlite;

use std::path::Path;

use anyhow::{Context, Result, ensure};

/// More than the calls that are worked on at once, so that none waits for a connection.
const MAX_CONNECTIONS: u32 = 20;

pub trait Database: Send + Sync {
    /// Commits if `work` succeeds. Readers see one moment, and writers of all servers take turns.
    fn transaction(&self, mode: Mode, work: &mut dyn FnMut(Sql<'_>) -> Result<()>) -> Result<()>;

    /// The name of a 64-bit key by which a table is ordered.
    fn key_type(&self) -> &'static str;

    /// Names the place where the data lies, and not the data, so a restored copy has another.
    fn whereabouts(&self, sql: Sql<'_>) -> Result<String>;

    /// Takes what was deleted out of its files, as far as that can be done from here.
    fn erase_leftovers(&self) -> Result<()>;
}

pub trait Transaction {
    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>>;

    /// For statements with no parameters and no result.
    fn script(&mut self, sql: &str) -> Result<()>;
}

pub type Sql<'a> = &'a mut dyn Transaction;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
}

/// Every column is a `BIGINT` or a `TEXT`.
pub enum Value {
    Number(Option<i64>),
    Text(Option<String>),
}

pub struct Row(Vec<Value>);

/// `address` is a `postgres://` URL, or the path of an SQLite file. Where such a file has the folder
/// `ledgers` beside it, that is a part of its whereabouts.
pub fn open(address: &str, ledgers: &str) -> Result<Box<dyn Database>> {
    if address.starts_with("postgres://") || address.starts_with("postgresql://") {
        return Ok(Box::new(postgresql::open(address)?));
    }
    let path = address.strip_prefix("sqlite://").unwrap_or(address);
    ensure!(
        !path.contains("://") && !path.contains("password="),
        "--database takes a postgres:// URL, or the path of an SQLite file"
    );
    Ok(Box::new(sqlite::open(Path::new(path), ledgers)?))
}

/// For `IN (…)`. It is never empty, which SQL forbids.
pub fn listed(numbers: impl IntoIterator<Item = i64>) -> String {
    let listed = Vec::from_iter(numbers.into_iter().map(|it| it.to_string()));
    if listed.is_empty() {
        "NULL".into()
    } else {
        listed.join(",")
    }
}

/// As `?2,?3,?4`.
pub fn placeholders(first: usize, count: usize) -> String {
    Vec::from_iter((first..first + count).map(|nth| format!("?{nth}"))).join(",")
}

/// With one statement for many rows, since each costs a round trip.
pub fn insert<const N: usize>(sql: Sql<'_>, table: &str, rows: Vec<[Value; N]>) -> Result<()> {
    const ROWS_AT_ONCE: usize = 50;
    for rows in rows.chunks(ROWS_AT_ONCE) {
        let tuples = (0..rows.len()).map(|nth| format!("({})", placeholders(nth * N + 1, N)));
        let tuples = Vec::from_iter(tuples).join(",");
        sql.query(
            &format!("INSERT INTO {table} VALUES {tuples}"),
            rows.as_flattened(),
        )?;
    }
    Ok(())
}

impl Row {
    pub fn maybe_number(&self, column: usize) -> Option<i64> {
        match self.0[column] {
            Value::Number(number) => number,
            Value::Text(_) => None,
        }
    }

    pub fn number(&self, column: usize) -> i64 {
        self.maybe_number(column).unwrap_or(0)
    }

    pub fn maybe_text(&self, column: usize) -> Option<&str> {
        match &self.0[column] {
            Value::Text(text) => text.as_deref(),
            Value::Number(_) => None,
        }
    }

    pub fn text(&self, column: usize) -> &str {
        self.maybe_text(column).unwrap_or_default()
    }

    /// The parser's own message could quote a record.
    pub fn json<T: serde::de::DeserializeOwned>(&self, column: usize) -> Result<T> {
        let parsed = serde_json::from_str(self.text(column)).ok();
        parsed.context("a row of the database is not the JSON that was stored")
    }
}

impl Value {
    pub fn json(value: &impl serde::Serialize) -> Self {
        Self::Text(serde_json::to_string(value).ok())
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(Some(number))
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        i64::from(flag).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(Some(text.to_owned()))
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}
