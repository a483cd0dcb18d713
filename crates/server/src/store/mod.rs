//! The truth of a server: each user's log of records, who may come in, and what is shared.

mod appending;
mod checks;
mod feeding;
mod log;
mod lookups;
mod places;
mod shares;
mod tokens;

use anyhow::{Context, Result, ensure};

use crate::database::{self, Database, Mode, Sql, Value};
pub use feeding::Lease;
pub use log::Cursor;
pub use lookups::Lookups;
pub use places::Place;
pub use tokens::{Caller, Token};
use whydex_sources::Setup;

/// The one at position N brings a database of version N to the next.
const MIGRATIONS: [&str; 1] = [include_str!("1.sql")];

pub struct Store {
    database: Box<dyn Database>,
    /// Tells this database from every other, and is no secret.
    pub(crate) id: String,
}

impl Store {
    /// With no `address`, it is an SQLite file in the data folder.
    pub fn open(address: Option<&str>, setup: &Setup) -> Result<Self> {
        let usual = setup.data_dir.join("server").join("server.db");
        let address = address.or(usual.to_str());
        let address = address.context("the data folder's name is no Unicode; give --database")?;
        let mut store = Self {
            database: database::open(address)?,
            id: String::new(),
        };
        let is_postgres = address.starts_with("postgres");
        store.id = store.write(|sql| migrate(sql, is_postgres))?;
        Ok(store)
    }

    pub(crate) fn read<T>(&self, work: impl FnOnce(Sql<'_>) -> Result<T>) -> Result<T> {
        self.transaction(Mode::Read, work)
    }

    pub(crate) fn write<T>(&self, work: impl FnOnce(Sql<'_>) -> Result<T>) -> Result<T> {
        self.transaction(Mode::Write, work)
    }

    fn transaction<T>(&self, mode: Mode, work: impl FnOnce(Sql<'_>) -> Result<T>) -> Result<T> {
        let (mut work, mut outcome) = (Some(work), None);
        self.database.transaction(mode, &mut |sql| {
            outcome = work.take().map(|work| work(sql)).transpose()?;
            Ok(())
        })?;
        outcome.context("the transaction did not run")
    }
}

/// Returns the database's id.
fn migrate(sql: Sql<'_>, is_postgres: bool) -> Result<String> {
    sql.script("CREATE TABLE IF NOT EXISTS whydex (version BIGINT NOT NULL, id TEXT NOT NULL)")?;
    let (version, id) = match sql.query("SELECT version, id FROM whydex", &[])?.pop() {
        Some(row) => (row.number(0) as usize, row.text(1).to_owned()),
        None => (0, whydex_sources::remote::random_secret()?[..12].to_owned()),
    };
    ensure!(
        version <= MIGRATIONS.len(),
        "the database was written by a newer whydex, and is left as it is"
    );
    for (migration, next) in MIGRATIONS.iter().zip(1_i64..).skip(version) {
        // Only under this name does SQLite order a table by its key, and there it has 64 bits.
        let integer = if is_postgres { "BIGINT" } else { "INTEGER" };
        sql.script(&migration.replace("INTEGER", integer))?;
        sql.script("DELETE FROM whydex")?;
        database::insert(sql, "whydex", vec![[Value::from(next), (&id).into()]])?;
    }
    Ok(id)
}
