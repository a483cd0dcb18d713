//! What can go wrong with the index, and what each kind of failure calls for.

use std::io::{self, ErrorKind};
use std::time::Duration;

use tantivy::TantivyError;
use tantivy::directory::error::OpenWriteError;

#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    /// Its files are missing or malformed.
    #[error("{0}")]
    Damaged(String),
    #[error("another whydex process holds its lock and is not making progress")]
    Locked,
    /// The disk is full, say, or the folder is not ours.
    #[error("{0}")]
    Unwritable(String),
    /// A fault of ours or of the process, which another index would meet too.
    #[error("indexing failed: {0}")]
    Internal(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Recovery {
    Rebuild,
    /// Answer from an index in memory, and try the cache again after so long.
    UseMemory(Duration),
    Fail,
}

impl IndexError {
    /// `has_rebuilt` is whether a rebuild has just been tried.
    pub(super) fn recovery(&self, has_rebuilt: bool) -> Recovery {
        match self {
            Self::Damaged(_) if !has_rebuilt => Recovery::Rebuild,
            Self::Damaged(_) | Self::Unwritable(_) => Recovery::UseMemory(Duration::from_secs(60)),
            Self::Locked => Recovery::UseMemory(Duration::from_secs(20)),
            Self::Internal(_) => Recovery::Fail,
        }
    }

    fn of_io(kind: ErrorKind, message: String) -> Self {
        match kind {
            ErrorKind::NotFound | ErrorKind::InvalidData | ErrorKind::UnexpectedEof => {
                Self::Damaged(message)
            }
            _ => Self::Unwritable(message),
        }
    }
}

impl From<io::Error> for IndexError {
    fn from(error: io::Error) -> Self {
        Self::of_io(error.kind(), error.to_string())
    }
}

impl From<TantivyError> for IndexError {
    fn from(error: TantivyError) -> Self {
        match &error {
            TantivyError::IoError(cause)
            | TantivyError::OpenWriteError(OpenWriteError::IoError {
                io_error: cause, ..
            }) => Self::of_io(cause.kind(), cause.to_string()),
            TantivyError::OpenWriteError(_) | TantivyError::OpenDirectoryError(_) => {
                Self::Unwritable(error.to_string())
            }
            // Where it writes a segment's columns, tantivy keeps only the text of an I/O error.
            TantivyError::InternalError(text) if text.contains("(os error ") => {
                Self::Unwritable(text.clone())
            }
            TantivyError::OpenReadError(_)
            | TantivyError::DataCorruption(_)
            | TantivyError::DeserializeError(_)
            | TantivyError::IncompatibleIndex(_)
            | TantivyError::SchemaError(_) => Self::Damaged(error.to_string()),
            _ => Self::Internal(error.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use tantivy::error::DataCorruption;

    use super::*;

    fn recovery(error: impl Into<TantivyError>, has_rebuilt: bool) -> Recovery {
        IndexError::from(error.into()).recovery(has_rebuilt)
    }

    #[test]
    fn damage_is_rebuilt_in_place_once() {
        let corruption = || DataCorruption::comment_only("torn");
        assert_eq!(recovery(corruption(), false), Recovery::Rebuild);
        let vanished = io::Error::from(ErrorKind::NotFound);
        assert_eq!(recovery(vanished, false), Recovery::Rebuild);
        assert!(matches!(
            recovery(corruption(), true),
            Recovery::UseMemory(_)
        ));
    }

    #[test]
    fn only_a_cache_that_cannot_be_written_is_done_without() {
        for kind in [ErrorKind::StorageFull, ErrorKind::PermissionDenied] {
            let chosen = recovery(io::Error::from(kind), false);
            assert!(matches!(chosen, Recovery::UseMemory(_)), "{kind}");
        }
        let full = TantivyError::InternalError("No space left on device (os error 28)".into());
        assert!(matches!(recovery(full, false), Recovery::UseMemory(_)));
        let no_thread = TantivyError::SystemError("cannot spawn".into());
        assert_eq!(recovery(no_thread, false), Recovery::Fail);
    }
}
