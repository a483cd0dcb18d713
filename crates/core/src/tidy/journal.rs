//! The originals: a JSON file for each change, in the data folder. See `docs/tidy.md`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use foldhash::HashSet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::edit::FileEdit;
use super::state::PathState;
use whydex_sources::fault;
use whydex_sources::platform::{self, Clock};
use whydex_sources::store::kept::KeptItem;
use whydex_sources::store::{Stored, read_data_file, set_aside, write_durably};

const VERSION: u32 = 1;

pub struct Journal {
    pub(super) data_dir: PathBuf,
    folder: PathBuf,
    clock: Clock,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedChange {
    version: u32,
    pub id: u64,
    pub time: Timestamp,
    pub summary: String,
    pub undone: bool,
    /// The id of the newest change at the time of the undo. The changes up to that one were made
    /// on top of this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) undone_after: Option<u64>,
    /// The files that the undo had to leave as they were. Another undo tries them again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<PathBuf>,
    /// Covers the edits' file names and bytes, so that damage is never restored as a note.
    checksum: String,
    /// In the order in which they were made. A run of `tidy` may have several for one file.
    pub(super) edits: Vec<FileEdit>,
    /// The groups that a run of `tidy` has kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) kept: Vec<KeptItem>,
}

impl SavedChange {
    pub fn paths(&self) -> Vec<&Path> {
        let edits = self.edits.iter().filter(|edit| !edit.is_our_copy);
        let files = edits.filter(|edit| !edit.before.is_folder() && !edit.after.is_folder());
        let kept = self.kept.iter().flat_map(|group| &group.paths);
        let mut seen = HashSet::default();
        let paths = files.map(|edit| &edit.path).chain(kept);
        paths
            .filter(|&it| seen.insert(it))
            .map(PathBuf::as_path)
            .collect()
    }
}

fn checksum(edits: &[FileEdit]) -> String {
    let mut sum = 0;
    for edit in edits {
        for part in [
            edit.path.file_name().unwrap_or_default().as_encoded_bytes(),
            edit.before.bytes().unwrap_or_default(),
            edit.after.bytes().unwrap_or_default(),
        ] {
            sum = xxhash_rust::xxh3::xxh3_64_with_seed(part, sum);
        }
    }
    format!("{sum:016x}")
}

impl Journal {
    pub fn new(data_dir: &Path, clock: Clock) -> Self {
        Self {
            data_dir: data_dir.to_owned(),
            folder: data_dir.join("journal"),
            clock,
        }
    }

    pub(super) fn lock(&self) -> Result<File> {
        let lock = || {
            platform::create_private_dir_and_parent(&self.folder)?;
            let file = platform::private_file().open(self.lock_file())?;
            platform::lock_readable(&file).map(|()| file)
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

    fn read(&self, id: u64) -> Stored<SavedChange> {
        match read_data_file::<SavedChange>(&self.file(id), VERSION) {
            Stored::Whole(change)
                if change.id != id || change.checksum != checksum(&change.edits) =>
            {
                set_aside(&self.file(id), "its checksum is wrong")
            }
            stored => stored,
        }
    }

    /// Newest first.
    pub(super) fn ids(&self) -> impl Iterator<Item = u64> {
        self.files()
            .into_iter()
            .filter_map(|(id, path)| id.filter(|&id| path == self.file(id)))
    }

    /// Newest first, with a warning for each that cannot be read.
    pub fn changes(&self) -> (Vec<SavedChange>, Vec<String>) {
        let (mut changes, mut warnings) = (Vec::new(), Vec::new());
        for id in self.ids() {
            match self.read(id) {
                Stored::Whole(change) => changes.push(change),
                Stored::Missing => {}
                Stored::Untouchable(warning) | Stored::SetAside(warning) => warnings.push(warning),
            }
        }
        (changes, warnings)
    }

    /// One that cannot be read is an error, so that `undo` never skips it in silence.
    pub(super) fn change(&self, id: u64) -> Result<SavedChange> {
        match self.read(id) {
            Stored::Whole(change) => Ok(change),
            Stored::Missing => bail!("there is no change {id}; `whydex undo --list` shows them"),
            Stored::Untouchable(reason) | Stored::SetAside(reason) => bail!(reason),
        }
    }

    /// The lock file holds the last id too, so that no id is used again after a purge.
    fn last_id(&self) -> u64 {
        let recorded = fs::read_to_string(self.lock_file()).unwrap_or_default();
        let newest = self.files().first().and_then(|(id, _)| *id);
        newest.max(recorded.parse().ok()).unwrap_or(0)
    }

    /// Adds to the `earlier` change, or makes a new one. Returns its id.
    pub(super) fn record(
        &self,
        earlier: Option<&SavedChange>,
        summary: &str,
        edits: &[FileEdit],
        kept: &[KeptItem],
    ) -> Result<u64> {
        let mut change = earlier.cloned().unwrap_or_else(|| {
            let id = self.last_id() + 1;
            let _ = fs::write(self.lock_file(), id.to_string());
            SavedChange {
                version: VERSION,
                id,
                time: self.clock.now(),
                summary: summary.to_owned(),
                undone: false,
                undone_after: None,
                left: Vec::new(),
                checksum: String::new(),
                edits: Vec::new(),
                kept: Vec::new(),
            }
        });
        change.edits.extend_from_slice(edits);
        change.kept.extend_from_slice(kept);
        change.checksum = checksum(&change.edits);
        self.write(&change)?;
        Ok(change.id)
    }

    fn write(&self, change: &SavedChange) -> Result<()> {
        let write = || -> Result<()> {
            fault::step()?;
            write_durably(&self.file(change.id), &serde_json::to_vec_pretty(change)?)?;
            // The folder itself may be new.
            Ok(platform::sync_folder_of(&self.folder)?)
        };
        write()
            .with_context(|| format!("cannot write the undo journal in {}", self.folder.display()))
    }

    pub(super) fn mark_undone(&self, change: SavedChange, left: &[PathBuf]) -> Result<()> {
        let is_own = |path: &&PathBuf| change.edits.iter().any(|edit| edit.path == **path);
        self.write(&SavedChange {
            undone: true,
            undone_after: change.undone_after.or(Some(self.last_id())),
            left: left.iter().filter(is_own).cloned().collect(),
            ..change
        })
    }

    /// Takes back what [`Self::record`] did.
    pub(super) fn discard(&self, id: u64, earlier: Option<&SavedChange>) -> Result<()> {
        match earlier {
            Some(earlier) => self.write(earlier),
            None => Ok(fs::remove_file(self.file(id))?),
        }
    }

    /// The files that hold the originals of one change or of all, damaged and half-written ones
    /// included.
    pub fn saved_files(&self, only: Option<u64>) -> Vec<PathBuf> {
        self.files()
            .into_iter()
            .filter(|(id, _)| only.is_none() || *id == only)
            .map(|(_, path)| path)
            .collect()
    }

    /// The other changes that hold the original of a note that change `id` removed.
    pub fn sharing_notes_with(&self, id: u64) -> Vec<u64> {
        let (changes, _) = self.changes();
        let own = changes.iter().filter(|change| change.id == id);
        let mut removed: Vec<&FileEdit> = own.flat_map(|change| &change.edits).collect();
        removed.retain(|edit| edit.after == PathState::Absent);
        let was_removed = |path: &Path| removed.iter().any(|edit| edit.path == path);
        let shares = |it: &&SavedChange| it.id != id && it.paths().into_iter().any(was_removed);
        changes.iter().filter(shares).map(|it| it.id).collect()
    }

    pub fn purge(&self, files: &[PathBuf]) -> Result<()> {
        let _lock = self.lock()?;
        for file in files {
            fs::remove_file(file).with_context(|| format!("cannot erase {}", file.display()))?;
            platform::sync_folder_of(file)?;
        }
        Ok(())
    }
}
