//! One file, for one server.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use r2d2::{ManageConnection, Pool};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ToSql, TransactionBehavior, params_from_iter};

use super::{Database, MAX_CONNECTIONS, Mode, Row, Sql, Transaction, Value};
use whydex_sources::platform::{self, FolderId};

const PATIENCE: Duration = Duration::from_secs(60);
/// Writers wait while a checkpoint waits for readers, of which a backup is a slow one.
const PATIENCE_WITH_READERS: Duration = Duration::from_millis(50);

pub(super) struct Sqlite {
    pool: Pool<File>,
    path: PathBuf,
    ledgers: PathBuf,
}

struct File(PathBuf);

pub(super) fn open(path: &Path, ledgers: &str) -> Result<Sqlite> {
    let path = std::path::absolute(path)?;
    let create = || -> Result<()> {
        if let Some(folder) = path.parent().filter(|it| !it.exists()) {
            platform::create_private_dir_and_parent(folder)?;
        }
        // SQLite gives its journal the permissions of the file.
        if !path.exists() {
            platform::private_file().open(&path)?;
        }
        Ok(File(path.clone()).connect().map(drop)?)
    };
    create().with_context(|| format!("cannot open {}", path.display()))?;
    let pool = Pool::builder().max_size(MAX_CONNECTIONS).min_idle(Some(1));
    Ok(Sqlite {
        pool: pool.build(File(path.clone()))?,
        ledgers: path.with_file_name(ledgers),
        path,
    })
}

impl ManageConnection for File {
    type Connection = Connection;
    type Error = rusqlite::Error;

    fn connect(&self) -> rusqlite::Result<Connection> {
        let connection = Connection::open(&self.0)?;
        connection.busy_timeout(PATIENCE)?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 0",
        )?;
        Ok(connection)
    }

    fn is_valid(&self, _: &mut Connection) -> rusqlite::Result<()> {
        Ok(())
    }

    fn has_broken(&self, connection: &mut Connection) -> bool {
        !connection.is_autocommit()
    }
}

impl Database for Sqlite {
    fn transaction(&self, mode: Mode, work: &mut dyn FnMut(Sql<'_>) -> Result<()>) -> Result<()> {
        let mut connection = self.pool.get()?;
        let mut transaction = connection.transaction_with_behavior(match mode {
            Mode::Read => TransactionBehavior::Deferred,
            Mode::Write => TransactionBehavior::Immediate,
        })?;
        work(&mut transaction)?;
        Ok(transaction.commit()?)
    }

    fn key_type(&self) -> &'static str {
        "INTEGER"
    }

    /// A backup that is copied over the file leaves it the same file, so the loss of the ledgers counts too.
    fn whereabouts(&self, _: Sql<'_>) -> Result<String> {
        let ids = [&self.path, &self.ledgers].map(|it| FolderId::of_file(it).ok());
        Ok(serde_json::to_string(&ids)?)
    }

    /// Deleted rows are zeroed at once, but the journal has their pages as they were.
    fn erase_leftovers(&self) -> Result<()> {
        let connection = self.pool.get()?;
        connection.busy_timeout(PATIENCE_WITH_READERS)?;
        let outcome = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
        connection.busy_timeout(PATIENCE)?;
        Ok(outcome?)
    }
}

impl Transaction for rusqlite::Transaction<'_> {
    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>> {
        let mut statement = self.prepare_cached(sql)?;
        let columns = statement.column_count();
        let parameters = parameters.iter().map(|value| match value {
            Value::Number(number) => number as &dyn ToSql,
            Value::Text(text) => text,
        });
        let rows = statement.query_map(params_from_iter(parameters), |row| {
            let value = |column| match row.get_ref(column)? {
                ValueRef::Integer(number) => Ok(Value::from(number)),
                _ => row.get(column).map(Value::Text),
            };
            (0..columns).map(value).collect::<Result<_, _>>().map(Row)
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        Ok(self.execute_batch(sql)?)
    }
}
