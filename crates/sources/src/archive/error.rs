//! What can go wrong with the archive, told so that the user knows whether anything is lost.

use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error(
        "the archive {} is damaged ({cause}) and is left as it is; restore it from a backup, or \
         run `whydex archive repair` to save all that can be read",
        path.display()
    )]
    Damaged { path: PathBuf, cause: String },
    #[error("the archive {} was written by a newer whydex and is left as it is", .0.display())]
    Newer(PathBuf),
    /// The disk is full, say, or another process holds it for too long.
    #[error("cannot use the archive {}: {cause}", path.display())]
    Unavailable { path: PathBuf, cause: String },
}

impl ArchiveError {
    pub(super) fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::Damaged {
            path: path.to_owned(),
            cause: cause.to_string(),
        }
    }

    pub(super) fn unavailable(path: &Path, cause: impl ToString) -> Self {
        Self::Unavailable {
            path: path.to_owned(),
            cause: cause.to_string(),
        }
    }

    pub(super) fn of_sqlite(path: &Path, error: &rusqlite::Error) -> Self {
        if let rusqlite::Error::FromSqlConversionFailure(_, _, cause) = error {
            return Self::damaged(path, cause);
        }
        match error.sqlite_error_code() {
            // With no code, a row or a value is not what we wrote. `Unknown` is a missing table.
            None
            | Some(
                ErrorCode::DatabaseCorrupt
                | ErrorCode::NotADatabase
                | ErrorCode::ConstraintViolation
                | ErrorCode::Unknown,
            ) => Self::damaged(path, error),
            Some(_) => Self::unavailable(path, error),
        }
    }
}
