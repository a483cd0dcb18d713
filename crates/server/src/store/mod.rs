//! The truth of a server: each user's log of records, who may come in, and what is shared.

mod appending;
mod checks;
mod facts;
mod feeding;
mod forgetting;
mod ledger;
mod log;
mod lookups;
mod places;
mod remembered;
mod restore;
mod shares;
mod sign_ins;
mod subjects;
mod tokens;

use anyhow::{Context, Result, ensure};

use crate::database::{self, Database, Mode, Sql, Value};
pub use feeding::Lease;
use ledger::Ledger;
pub use log::Cursor;
pub use lookups::Lookups;
pub use places::Place;
pub use remembered::Remembered;
pub use tokens::{Caller, Token};
use whydex_sources::Setup;

/// The one at position N brings a database of version N to the next.
const MIGRATIONS: [&str; 1] = [include_str!("1.sql")];
/// In the server's part of the data folder.
const LEDGERS: &str = "ledger";

pub struct Store {
    database: Box<dyn Database>,
    ledger: Ledger,
    /// Tells this database from every other, and is no secret.
    pub(crate) id: String,
}

impl Store {
    /// With no `address`, it is an SQLite file in the data folder.
    pub fn open(address: Option<&str>, setup: &Setup) -> Result<Self> {
        let folder = setup.data_dir.join("server");
        let usual = folder.join("server.db");
        let address = address.or(usual.to_str());
        let address = address.context("the data folder's name is no Unicode; give --database")?;
        let database = database::open(address, LEDGERS)?;
        let id = transaction(&*database, Mode::Write, |sql| {
            migrate(sql, database.key_type())
        })?;
        let store = Self {
            ledger: Ledger::of(&id, &folder.join(LEDGERS)),
            database,
            id,
        };
        store.keep_ledger()?;
        Ok(store)
    }

    /// A running server does this every so often, since others write to the database too.
    pub(crate) fn tend(&self) -> Result<()> {
        self.keep_ledger()?;
        self.database.erase_leftovers()
    }

    pub(crate) fn read<T>(&self, work: impl FnOnce(Sql<'_>) -> Result<T>) -> Result<T> {
        self.once_recovered(Mode::Read, work)
    }

    /// What it wrote is in the ledger too when it returns.
    pub(crate) fn write<T>(&self, work: impl FnOnce(Sql<'_>) -> Result<T>) -> Result<T> {
        // Its own facts, in a database that has just moved, would make the ledger seem stale.
        self.keep_ledger()?;
        let outcome = self.once_recovered(Mode::Write, work)?;
        self.keep_ledger().map(|()| outcome)
    }

    /// No `work` sees a database that was restored, until the ledger has been replayed into it.
    fn once_recovered<T>(&self, mode: Mode, work: impl FnOnce(Sql<'_>) -> Result<T>) -> Result<T> {
        let mut work = Some(work);
        loop {
            let known = self.ledger.revision()?;
            let outcome = self.transaction(mode, |sql| {
                let is_current = log::has_revision(sql, known)?;
                work.take_if(|_| is_current).map(|it| it(sql)).transpose()
            })?;
            match outcome {
                Some(outcome) => return Ok(outcome),
                None => self.keep_ledger()?,
            }
        }
    }

    fn transaction<T>(&self, mode: Mode, work: impl FnOnce(Sql<'_>) -> Result<T>) -> Result<T> {
        transaction(&*self.database, mode, work)
    }
}

fn transaction<T>(
    database: &dyn Database,
    mode: Mode,
    work: impl FnOnce(Sql<'_>) -> Result<T>,
) -> Result<T> {
    let (mut work, mut outcome) = (Some(work), None);
    database.transaction(mode, &mut |sql| {
        outcome = work.take().map(|work| work(sql)).transpose()?;
        Ok(())
    })?;
    outcome.context("the transaction did not run")
}

/// Returns the database's id.
fn migrate(sql: Sql<'_>, key_type: &str) -> Result<String> {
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
        sql.script(&migration.replace("INTEGER", key_type))?;
        sql.script("DELETE FROM whydex")?;
        database::insert(sql, "whydex", vec![[Value::from(next), (&id).into()]])?;
    }
    Ok(id)
}
