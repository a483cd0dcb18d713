//! Windows refuses to replace or remove a file that another program has open. Virus scanners,
//! indexers and whydex's own readers hold one for moments, so it pays to try again.

use std::io;
use std::thread;
use std::time::{Duration, Instant};

use super::family::files::may_be_in_use;

const PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

pub fn retry_while_in_use<T>(attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    retry_for(PATIENCE, attempt)
}

pub(super) fn retry_for<T>(
    patience: Duration,
    mut attempt: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    let started = Instant::now();
    let mut pause = Duration::from_millis(1);
    loop {
        match attempt() {
            Err(error) if may_be_in_use(&error) && started.elapsed() < patience => {
                thread::sleep(pause);
                pause = LONGEST_PAUSE.min(pause * 2);
            }
            outcome => return outcome,
        }
    }
}

// No other system refuses.
#[cfg(windows)]
#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::os::windows::fs::OpenOptionsExt;

    use super::*;

    #[test]
    fn a_file_is_removed_once_its_reader_has_closed_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("note.md");
        fs::write(&path, "text").unwrap();
        let reader = File::options().read(true).share_mode(0).open(&path);
        let mut reader = Some(reader.unwrap());
        let remove = || fs::remove_file(&path).inspect_err(|_| reader = None);
        retry_while_in_use(remove).unwrap();
        assert!(reader.is_none() && !path.exists());
    }
}
