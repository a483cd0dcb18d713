//! The originals: a JSON file for each change, in the data folder. `docs/tidy.md` gives the format.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Edit;
use super::state::State;
use crate::store::{Stored, read_data_file, set_aside, write_durably};
use crate::{fault, platform};

const VERSION: u32 = 1;

pub struct Journal {
    folder: PathBuf,
    warnings: Mutex<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    version: u32,
    pub id: u64,
    pub time: Timestamp,
    pub summary: String,
    pub undone: bool,
    /// Of the edits' file names and bytes. Damage that leaves valid JSON must not be restored as a note.
    checksum: String,
    pub(super) edits: Vec<Edit>,
}

impl Change {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.edits
            .iter()
            .filter(|edit| edit.after != State::Folder)
            .map(|edit| &*edit.path)
    }
}

fn checksum(edits: &[Edit]) -> String {
    let parts = edits.iter().flat_map(|edit| {
        [
            edit.path.file_name().unwrap_or_default().as_encoded_bytes(),
            edit.before.bytes().unwrap_or_default(),
            edit.after.bytes().unwrap_or_default(),
        ]
    });
    format!(
        "{:016x}",
        parts.fold(0, |seed, part| xxhash_rust::xxh3::xxh3_64_with_seed(
            part, seed
        ))
    )
}

impl Journal {
    pub fn new(data_dir: &Path) -> Self {
        Self {
            folder: data_dir.join("journal"),
            warnings: Mutex::default(),
        }
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn lock(&self) -> Result<File> {
        let lock = || {
            platform::create_private_dir_and_parent(&self.folder)?;
            let file = platform::private_file().open(self.lock_file())?;
            file.lock().map(|()| file)
        };
        lock().with_context(|| {
            format!(
                "cannot write the undo journal in {}, so nothing was changed",
                self.folder.display()
            )
        })
    }

    fn lock_file(&self) -> PathBuf {
        self.folder.with_extension("lock")
    }

    fn file(&self, id: u64) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    /// Every file in the folder, with the id that its name starts with. The newest comes first.
    fn files(&self) -> Vec<(Option<u64>, PathBuf)> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let id_of =
            |entry: &fs::DirEntry| entry.file_name().to_str()?.split('.').next()?.parse().ok();
        let mut files: Vec<_> = entries.map(|entry| (id_of(&entry), entry.path())).collect();
        files.sort_by(|a, b| b.cmp(a));
        files
    }

    fn read(&self, id: u64) -> Stored<Change> {
        match read_data_file::<Change>(&self.file(id), VERSION) {
            Stored::Whole(change)
                if change.id != id || change.checksum != checksum(&change.edits) =>
            {
                set_aside(&self.file(id), "its checksum is wrong")
            }
            stored => stored,
        }
    }

    fn ids(&self) -> impl Iterator<Item = u64> {
        self.files()
            .into_iter()
            .filter_map(|(id, path)| id.filter(|&id| path == self.file(id)))
    }

    /// Newest first.
    pub fn changes(&self) -> Vec<Change> {
        let readable = |id| match self.read(id) {
            Stored::Whole(change) => Some(change),
            Stored::Missing => None,
            Stored::Untouchable(warning) | Stored::SetAside(warning) => {
                self.warnings
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(warning);
                None
            }
        };
        self.ids().filter_map(readable).collect()
    }

    /// The change `wanted`, or else the last that is not undone. One that cannot be read is never skipped in silence.
    pub(super) fn change(&self, wanted: Option<u64>) -> Result<Option<Change>> {
        for id in self
            .ids()
            .filter(|&id| wanted.is_none_or(|wanted| wanted == id))
        {
            match self.read(id) {
                Stored::Whole(change) if !change.undone => return Ok(Some(change)),
                Stored::Whole(_) if wanted.is_some() => bail!("change {id} is already undone"),
                Stored::Whole(_) | Stored::Missing => {}
                Stored::Untouchable(reason) | Stored::SetAside(reason) => bail!(reason),
            }
        }
        wanted.map_or(Ok(None), |id| {
            bail!("there is no change {id}; `whydex undo --list` shows them")
        })
    }

    pub(super) fn record(&self, summary: &str, edits: &[Edit]) -> Result<Change> {
        // The lock file keeps the last id through a purge, so that an id never comes to mean another change.
        let purged = fs::read_to_string(self.lock_file())
            .ok()
            .and_then(|id| id.parse().ok());
        let id = self
            .files()
            .first()
            .and_then(|(id, _)| *id)
            .max(purged)
            .unwrap_or(0)
            + 1;
        let _ = fs::write(self.lock_file(), id.to_string());
        let (time, summary, edits) = (Timestamp::now(), summary.to_owned(), edits.to_vec());
        let change = Change {
            version: VERSION,
            id,
            time,
            summary,
            undone: false,
            checksum: checksum(&edits),
            edits,
        };
        self.write(&change).map(|()| change)
    }

    fn write(&self, change: &Change) -> Result<()> {
        let write = || -> Result<()> {
            fault::step()?;
            write_durably(&self.file(change.id), &serde_json::to_vec_pretty(change)?)?;
            // The folder itself may be new.
            Ok(self
                .folder
                .parent()
                .map_or(Ok(()), |data_dir| File::open(data_dir)?.sync_all())?)
        };
        write()
            .with_context(|| format!("cannot write the undo journal in {}", self.folder.display()))
    }

    pub(super) fn mark_undone(&self, id: u64) -> Result<()> {
        self.change(Some(id))?.map_or(Ok(()), |change| {
            self.write(&Change {
                undone: true,
                ..change
            })
        })
    }

    pub(super) fn discard(&self, id: u64) -> Result<()> {
        Ok(fs::remove_file(self.file(id))?)
    }

    /// The files that hold the originals of one change or of all, damaged and half-written ones included.
    pub fn saved_files(&self, only: Option<u64>) -> Vec<PathBuf> {
        self.files()
            .into_iter()
            .filter(|(id, _)| only.is_none() || *id == only)
            .map(|(_, path)| path)
            .collect()
    }

    /// The other changes that hold the original of a note that change `id` removed.
    pub fn sharing_notes_with(&self, id: u64) -> Vec<u64> {
        let (own, others): (Vec<_>, Vec<_>) = self
            .changes()
            .into_iter()
            .partition(|change| change.id == id);
        let removed: Vec<_> = own
            .iter()
            .flat_map(|change| &change.edits)
            .filter(|edit| edit.after == State::Absent)
            .collect();
        let holds_one = |change: &&Change| {
            change
                .paths()
                .any(|path| removed.iter().any(|edit| edit.path == path))
        };
        others
            .iter()
            .filter(holds_one)
            .map(|change| change.id)
            .collect()
    }

    pub fn purge(&self, files: &[PathBuf]) -> Result<()> {
        let _lock = self.lock()?;
        files.iter().try_for_each(|file| {
            fs::remove_file(file).with_context(|| format!("cannot erase {}", file.display()))
        })?;
        Ok(File::open(&self.folder)?.sync_all()?)
    }
}
