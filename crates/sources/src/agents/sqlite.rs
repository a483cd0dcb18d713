//! Reads another program's SQLite file, also while that writes it. It changes nothing, never makes
//! the program wait, and sees only the tables that it was opened for, since others hold logins.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, Error, ErrorCode, OpenFlags, Row};
use serde_json::Value;

use super::json::RawRecord;
use crate::platform::{self, FileState};

const PATIENCE: Duration = Duration::from_millis(200);

pub(super) struct ForeignDatabase {
    connection: Connection,
    path: PathBuf,
    /// How the file was when it was opened, if it is read without SQLite's locks.
    unlocked_at: Option<u64>,
}

impl ForeignDatabase {
    /// Where there is a write-ahead log, a reader is in no writer's way. Elsewhere SQLite would make a
    /// log and leave it behind, or take a lock that stops writers. There we take no lock, and trust
    /// what we have read only if the file has stayed as it was.
    pub fn open(path: &Path, tables: &'static [&'static str]) -> io::Result<Self> {
        let path = platform::real_path(path)?;
        let has_log = beside(&path, "-wal").is_file() && beside(&path, "-shm").is_file();
        let (mode, unlocked_at) = if has_log {
            ("readonly_shm", None)
        } else {
            ("immutable", Some(stamp_at_rest(&path)?))
        };
        let name = path.to_string_lossy().replace('%', "%25");
        let name = name.replace('?', "%3f").replace('#', "%23");
        let open = || {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            let mut connection =
                Connection::open_with_flags(format!("file:{name}?{mode}=1"), flags)?;
            connection.busy_timeout(PATIENCE)?;
            connection.authorizer(Some(|asked: AuthContext<'_>| permit(&asked, tables)))?;
            Ok(connection)
        };
        Ok(Self {
            connection: open().map_err(as_io_error)?,
            path,
            unlocked_at,
        })
    }

    /// Runs `read` on one state of the database. The error is `WouldBlock` if opening it again may help,
    /// and `Unsupported` if its tables are not as `read` expects.
    pub fn snapshot<T>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> io::Result<T> {
        let transaction = self.connection.unchecked_transaction();
        let outcome = transaction.and_then(|it| read(&it)).map_err(as_io_error);
        let has_changed = match self.unlocked_at {
            Some(stamp) => stamp_at_rest(&self.path)? != stamp,
            // The program may have ended, and taken its log along.
            None => outcome.is_err() && !beside(&self.path, "-shm").exists(),
        };
        if has_changed { Err(busy()) } else { outcome }
    }
}

/// Null for a column that holds no JSON.
pub(super) fn json_in(row: &Row<'_>, column: usize) -> rusqlite::Result<Value> {
    let bytes = row.get_ref(column)?.as_bytes().unwrap_or_default();
    Ok(RawRecord(bytes).whole())
}

fn permit(asked: &AuthContext<'_>, tables: &[&str]) -> Authorization {
    match asked.action {
        AuthAction::Read { table_name, .. } if tables.contains(&table_name) => Authorization::Allow,
        AuthAction::Select | AuthAction::Function { .. } | AuthAction::Transaction { .. } => {
            Authorization::Allow
        }
        _ => Authorization::Deny,
    }
}

/// While a journal has anything in it, the file may be half written.
fn stamp_at_rest(path: &Path) -> io::Result<u64> {
    if (beside(path, "-journal").metadata()).is_ok_and(|journal| journal.len() > 0) {
        return Err(busy());
    }
    Ok(FileState::of(&walkdir::metadata(path)?).digest(0))
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn busy() -> io::Error {
    io::Error::new(ErrorKind::WouldBlock, "it is being written")
}

fn as_io_error(error: Error) -> io::Error {
    match error.sqlite_error_code() {
        Some(
            ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed | ErrorCode::ReadOnly,
        ) => busy(),
        None | Some(ErrorCode::Unknown | ErrorCode::AuthorizationForStatementDenied) => {
            io::Error::new(ErrorKind::Unsupported, "its tables are not as expected")
        }
        Some(_) => io::Error::other(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCHEMA: &str = "
        CREATE TABLE message (data); INSERT INTO message VALUES ('hello');
        CREATE TABLE credential (token); INSERT INTO credential VALUES ('made up');
        CREATE VIEW part AS SELECT token FROM credential";

    fn written(journal_mode: &str) -> (tempfile::TempDir, PathBuf, Connection) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("100% #1.db");
        let writer = Connection::open(&path).unwrap();
        writer.busy_timeout(Duration::ZERO).unwrap();
        let sql = format!("PRAGMA journal_mode = {journal_mode}; {SCHEMA}");
        writer.execute_batch(&sql).unwrap();
        (folder, path, writer)
    }

    fn count(database: &Connection) -> rusqlite::Result<u32> {
        database.query_row("SELECT count(data) FROM message", [], |row| row.get(0))
    }

    #[test]
    fn only_the_named_tables_are_read() {
        let (_folder, path, _writer) = written("wal");
        let database = ForeignDatabase::open(&path, &["message", "part"]).unwrap();
        assert_eq!(database.snapshot(count).unwrap(), 1);
        for sql in [
            "SELECT token FROM credential",
            "SELECT * FROM part",
            "DELETE FROM message",
            "PRAGMA wal_checkpoint",
        ] {
            let refused = database.snapshot(|it| it.prepare(sql).map(drop));
            assert_eq!(refused.unwrap_err().kind(), ErrorKind::Unsupported, "{sql}");
        }
    }

    #[test]
    fn a_closed_database_gets_no_file_beside_it() {
        let (folder, path, _) = written("wal");
        let before = std::fs::read(&path).unwrap();
        let database = ForeignDatabase::open(&path, &["message"]).unwrap();
        assert_eq!(database.snapshot(count).unwrap(), 1);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }

    #[test]
    fn a_writer_never_waits_and_a_reading_is_of_one_state() {
        let busy = Err(ErrorKind::WouldBlock);
        for (journal_mode, expected) in [("wal", Ok(1)), ("delete", busy)] {
            let (_folder, path, writer) = written(journal_mode);
            let open = || ForeignDatabase::open(&path, &["message"]).unwrap();
            let read = open().snapshot(|database| {
                count(database)?;
                let sql = "INSERT INTO message VALUES (zeroblob(9000))";
                writer.execute(sql, []).unwrap();
                count(database)
            });
            assert_eq!(read.map_err(|it| it.kind()), expected);
            assert_eq!(open().snapshot(count).unwrap(), 2);
        }
    }
}
