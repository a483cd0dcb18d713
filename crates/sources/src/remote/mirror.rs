//! The notes of the user's other machines, as files in the data folder.
//!
//! Whatever comes from the server is hostile. A folder here is named by a hash, and a file keeps its
//! name only if that is one plain name on every platform.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use foldhash::HashSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::entry::{Content, Entry, SyncedNote, SyncedProject};
use super::settings::remote_folder;
use crate::platform::{self, Durability, StagedFile};
use crate::store::{Stored, read_data_file, write_durably};
use crate::{Disk, MAX_NOTE_BYTES, Setup, read_note};
use whydex_text::note::Source;
use whydex_text::{MASKER_VERSION, fold, mask_secrets, one_line, sha256, shorten};

const VERSION: u32 = 1;
/// Every query reads this one, so it holds nothing of single notes.
const PLACES_FILE: &str = "places.json";
const NOTES_FILE: &str = "notes.json";
const MAX_NAME_CHARS: usize = 80;
const MAX_FILE_NAME_BYTES: usize = 200;

/// One machine's notes of one project and one source.
#[derive(Serialize, Deserialize)]
pub(crate) struct MirroredPlace {
    pub machine_name: String,
    pub source: Source,
    pub agent: Option<String>,
    pub project: SyncedProject,
}

#[derive(Serialize, Deserialize)]
struct MirroredNote {
    folder: String,
    file: String,
    /// Without its text.
    entry: Entry,
}

#[derive(Serialize, Deserialize)]
struct Listing<T> {
    version: u32,
    all: T,
}

pub struct Mirror {
    top: PathBuf,
    /// By the ids of their entries.
    notes: BTreeMap<String, MirroredNote>,
    /// Whether notes may be missing, since their list was damaged.
    pub was_damaged: bool,
}

fn top(setup: &Setup) -> PathBuf {
    remote_folder(setup).join("notes")
}

impl MirroredPlace {
    /// Each with its folder.
    pub fn all(setup: &Setup, disk: Disk<'_>) -> Vec<(PathBuf, Self)> {
        let top = top(setup);
        let json = disk.read(&top.join(PLACES_FILE)).unwrap_or_default();
        let listing = serde_json::from_str::<Listing<BTreeMap<String, Self>>>(&json);
        let places = listing.into_iter().flat_map(|it| it.all);
        places.map(|(name, it)| (top.join(name), it)).collect()
    }

    fn of(entry: &Entry) -> Option<Self> {
        let (Content::Note(note), Some(project)) = (&entry.content, entry.projects.first()) else {
            return None;
        };
        let plain = |name: &str| shorten(&one_line(name), MAX_NAME_CHARS).into_owned();
        Some(Self {
            machine_name: plain(&note.machine_name),
            source: note.kept_source(),
            agent: note.agent.clone(),
            project: SyncedProject {
                name: plain(&project.name),
                ..project.clone()
            },
        })
    }
}

impl Mirror {
    /// Whoever changes it holds [`Remote::lock`](super::Remote::lock).
    pub fn open(setup: &Setup) -> Result<Self> {
        let top = top(setup);
        let (notes, was_damaged) = match read_data_file(&top.join(NOTES_FILE), VERSION) {
            Stored::Whole(Listing { all, .. }) => (all, false),
            Stored::Untouchable(why) => anyhow::bail!(why),
            Stored::Missing | Stored::SetAside(_) => (BTreeMap::new(), top.exists()),
        };
        if was_damaged {
            fs::remove_dir_all(&top).with_context(|| format!("cannot remove {}", top.display()))?;
        }
        Ok(Self {
            top,
            notes,
            was_damaged,
        })
    }

    /// The notes that were written on the server, each with its id and its file.
    pub fn remembered(&self) -> impl Iterator<Item = (&String, PathBuf, &Entry)> {
        let is_remembered = |it: &MirroredNote| matches!(&it.entry.content, Content::Note(note) if note.machine == SyncedNote::REMEMBERED);
        let notes = self.notes.iter().filter(move |(_, it)| is_remembered(it));
        notes.map(|(id, it)| (id, self.path_of(it), &it.entry))
    }

    /// As it arrived, or `None` if its file cannot be read.
    pub fn entry(&self, id: &str) -> Option<Entry> {
        let held = self.notes.get(id)?;
        let mut entry = held.entry.clone();
        if let Content::Note(note) = &mut entry.content {
            note.text = Some(read_note(&self.path_of(held)).ok()?.text);
        }
        Some(entry)
    }

    fn path_of(&self, note: &MirroredNote) -> PathBuf {
        self.top.join(&note.folder).join(&note.file)
    }

    /// Each of the `changes` is the id of an entry, and the entry unless it was removed. Returns how
    /// many notes that has changed. No file is ever missing from the list, so none outlives its note.
    pub fn apply(&mut self, changes: BTreeMap<String, Option<Entry>>) -> Result<usize> {
        let top = self.top.clone();
        let applied = self.try_to_apply(changes);
        applied.with_context(|| format!("cannot change the notes in {}", top.display()))
    }

    fn try_to_apply(&mut self, mut changes: BTreeMap<String, Option<Entry>>) -> io::Result<usize> {
        changes.retain(|id, entry| entry.is_some() || self.notes.contains_key(id));
        let count = changes.len();
        if count == 0 {
            return Ok(0);
        }
        let names = |it: &MirroredNote| fold(&format!("{}/{}", it.folder, it.file));
        let mut taken = HashSet::from_iter(self.notes.values().map(names));
        let (mut texts, mut folders) = (Vec::new(), BTreeSet::new());
        for (id, entry) in changes {
            let old = self.notes.remove(&id);
            let new = entry.and_then(|it| MirroredNote::of(&id, it));
            let is_in_place = |old: &MirroredNote| {
                (new.as_ref()).is_some_and(|(new, _)| new.folder == old.folder)
            };
            if let Some(old) = old.as_ref().filter(|it| !is_in_place(it)) {
                remove_file(&self.path_of(old))?;
                taken.remove(&names(old));
                folders.insert(self.top.join(&old.folder));
            }
            let old = old.filter(is_in_place);
            let Some((mut new, note)) = new else { continue };
            match old {
                Some(old) => new.file = old.file,
                None if !taken.insert(names(&new)) => new.file = hashed_name(&id),
                None => {}
            }
            texts.push((self.path_of(&new), note));
            self.notes.insert(id, new);
        }
        self.save(NOTES_FILE, &self.notes)?;
        texts
            .par_iter()
            .try_for_each(|(path, it)| write(path, it))?;
        let place = |it: &MirroredNote| Some((it.folder.clone(), MirroredPlace::of(&it.entry)?));
        let places = BTreeMap::from_iter(self.notes.values().filter_map(place));
        self.save(PLACES_FILE, &places)?;
        folders.extend(
            texts
                .iter()
                .filter_map(|it| Some(it.0.parent()?.to_owned())),
        );
        for folder in folders.iter().filter(|it| it.exists()) {
            platform::sync_folder_of(&folder.join(NOTES_FILE))?;
            // Only one that is empty goes.
            let _ = fs::remove_dir(folder);
        }
        Ok(count)
    }

    fn save(&self, name: &str, all: &impl Serialize) -> io::Result<()> {
        let version = VERSION;
        let bytes = serde_json::to_vec(&Listing { version, all })?;
        write_durably(&self.top.join(name), &bytes)
    }
}

impl MirroredNote {
    /// Also gives the note with its text, masked as this release would have. `None` if it has none.
    fn of(id: &str, mut entry: Entry) -> Option<(Self, SyncedNote)> {
        let place = MirroredPlace::of(&entry)?;
        let Content::Note(note) = &mut entry.content else {
            return None;
        };
        let mut text = (note.text.take()).filter(|it| it.len() as u64 <= MAX_NOTE_BYTES)?;
        if entry.masker < MASKER_VERSION {
            (text, entry.masker) = (mask_secrets(&text).into_owned(), MASKER_VERSION);
        }
        let whole = SyncedNote {
            text: Some(text),
            ..note.clone()
        };
        let facts = (&note.machine, &note.agent, &place.project.key, place.source);
        let name = note.path.rsplit('/').next().filter(|it| is_plain_name(it));
        let held = Self {
            folder: sha256(&serde_json::to_string(&facts).ok()?)[..16].to_owned(),
            file: name.map_or_else(|| hashed_name(id), str::to_owned),
            entry,
        };
        Some((held, whole))
    }
}

/// No plain name has an `=`.
fn hashed_name(id: &str) -> String {
    format!("note={:.16}.md", sha256(id))
}

fn is_plain_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end();
    let stem = stem.trim_end_matches(char::is_numeric).to_ascii_uppercase();
    let is_device = ["CON", "PRN", "AUX", "NUL", "COM", "LPT"].contains(&&*stem);
    name.len() <= MAX_FILE_NAME_BYTES
        && name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name.to_ascii_lowercase().ends_with(".md")
        && (name.chars()).all(|c| c.is_alphanumeric() || " ._-+,()".contains(c))
        && !is_device
}

/// A note that gives no date is dated by its file.
fn write(path: &Path, note: &SyncedNote) -> io::Result<()> {
    platform::create_private_dir(path.parent().unwrap_or(path))?;
    let mut staged = StagedFile::beside(path, None)?;
    (staged.file()).write_all(note.text.as_deref().unwrap_or_default().as_bytes())?;
    let age = Duration::from_secs(note.modified.as_second().try_into().unwrap_or(0));
    let _ = staged.file().set_modified(UNIX_EPOCH + age);
    staged.sync(Durability::Synced)?;
    platform::retry_while_in_use(|| staged.replace())
}

fn remove_file(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if platform::is_absent(&error) => Ok(()),
        removed => removed,
    }
}

#[cfg(test)]
mod tests {
    use super::is_plain_name;

    #[test]
    fn a_name_is_kept_only_if_it_is_one_file_on_every_platform() {
        for name in ["MEMORY.md", "queue-choice.md", "очередь 2.MD", "console.md"] {
            assert!(is_plain_name(name), "{name}");
        }
        let long = format!("{}.md", "a".repeat(300));
        for name in [
            "",
            "..",
            ".md",
            r"..\a.md",
            "C:a.md",
            "a.md:b",
            "NUL.md",
            "com1 .x.md",
            "a.md ",
            "a\0.md",
            "a.txt",
            "A~1.md",
            &long,
        ] {
            assert!(!is_plain_name(name), "{name}");
        }
    }
}
