//! The files as they are planned so far. Any number of changes to one file become one edit.

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::edit::FileEdit;
use super::exact_text::{ExactText, Splice};
use super::plan::Plan;
use super::state::PathState;
use whydex_sources::platform::real_path;

/// Each file is read once. If someone else writes it after that, the plan is refused.
#[derive(Default)]
pub(super) struct Draft {
    /// By real path, so that a file that is reached in two ways is still one file.
    files: BTreeMap<PathBuf, FileEdit>,
    remarks: Vec<String>,
    subjects: Vec<(String, PathBuf)>,
    pub omits: bool,
}

impl Draft {
    /// What is planned to be at `path`. A symlink is not followed.
    pub fn state(&mut self, path: &Path) -> Result<&PathState> {
        Ok(&self.file(path)?.after)
    }

    /// The file at `path`, or the one that a symlink there leads to.
    pub fn followed(&mut self, path: &Path) -> Result<&PathState> {
        let path = self.follow(path)?;
        self.state(&path)
    }

    /// With `\n` line ends. `None` if there is no such file.
    pub fn text(&mut self, path: &Path) -> Result<Option<String>> {
        let bytes = self.followed(path)?.bytes();
        Ok(bytes.map(|bytes| ExactText::new(bytes).text))
    }

    /// Changes parts of a file's text, and no other byte. A symlink stays one.
    pub fn edit(&mut self, path: &Path, change: impl FnOnce(&str) -> Vec<Splice>) -> Result<()> {
        let path = self.follow(path)?;
        let file = self.file(&path)?;
        let bytes = file.after.bytes();
        let exact = ExactText::new(bytes.with_context(|| format!("{} is gone", path.display()))?);
        let splices = change(&exact.text);
        if !splices.is_empty() {
            file.after = file.after.with_bytes(exact.spliced(splices));
        }
        Ok(())
    }

    pub fn remove(&mut self, path: &Path) -> Result<()> {
        self.put(path, PathState::Absent, &[])
    }

    /// Moves a file, or a folder with all that is in it. A folder may be moved into one that
    /// exists, as long as no file is in the way.
    pub fn rename(&mut self, from: &Path, to: &Path) -> Result<()> {
        let state = self.state(from)?.clone();
        ensure!(state != PathState::Absent, "{} is gone", from.display());
        if !state.is_folder() {
            self.ensure_free(to)?;
            self.put(to, state, &[from.to_owned()])?;
            return self.remove(from);
        }
        if !to.is_dir() && !self.state(to)?.is_folder() {
            self.ensure_free(to)?;
            self.put(to, state, &[])?;
        }
        for name in self.names_in(from)? {
            self.rename(&from.join(&name), &to.join(&name))?;
        }
        self.remove(from)
    }

    /// Replaces whatever is at `path`, and makes the folders above it. `sources` are the removed
    /// files whose text it takes over.
    pub fn put(&mut self, path: &Path, state: PathState, sources: &[PathBuf]) -> Result<()> {
        if let Some(folder) = path.parent()
            && state != PathState::Absent
            && *self.state(folder)? == PathState::Absent
        {
            self.put(folder, PathState::Folder { mode: None }, &[])?;
        }
        let file = self.file(path)?;
        file.after = state;
        file.sources.extend_from_slice(sources);
        Ok(())
    }

    /// Puts a copy of the note `source` in the data folder. The folders above it are no part of the
    /// plan, since the journal makes some of them first.
    pub fn put_copy(&mut self, path: &Path, state: PathState, source: &Path) -> Result<()> {
        let file = self.file(path)?;
        (file.after, file.sources, file.is_our_copy) = (state, vec![source.to_owned()], true);
        Ok(())
    }

    /// A remark that tells of a file which may be another project's.
    pub fn remark_on(&mut self, file: &Path, remark: String) {
        self.subjects.push((remark.clone(), file.to_owned()));
        self.remark(remark);
    }

    /// Something that the user should know before agreeing.
    pub fn remark(&mut self, remark: impl Into<String>) {
        let remark = remark.into();
        if !self.remarks.contains(&remark) {
            self.remarks.push(remark);
        }
    }

    pub fn into_plan(self, summary: String) -> Plan {
        let mut edits: Vec<FileEdit> = self
            .files
            .into_values()
            .filter(|edit| !edit.before.is_same(&edit.after))
            .collect();
        edits.sort_by_key(Stage::of);
        let first_removed_folder = edits.partition_point(|edit| Stage::of(edit) < Stage::OldFolder);
        edits[first_removed_folder..].reverse();
        Plan {
            summary,
            edits,
            remarks: self.remarks,
            subjects: self.subjects,
            omits: self.omits,
            ..Plan::default()
        }
    }

    fn file(&mut self, path: &Path) -> Result<&mut FileEdit> {
        Ok(match self.files.entry(real_location(path)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let state = PathState::at(path)?;
                unknown.insert(FileEdit::new(path, state.clone(), state))
            }
        })
    }

    fn follow(&mut self, path: &Path) -> Result<PathBuf> {
        let is_symlink = matches!(self.state(path)?, PathState::Symlink { .. });
        Ok(match real_path(path) {
            Ok(target) if is_symlink => target,
            _ => path.to_owned(),
        })
    }

    fn ensure_free(&mut self, path: &Path) -> Result<()> {
        let is_free = *self.state(path)? == PathState::Absent;
        ensure!(is_free, "{} already exists", path.display());
        Ok(())
    }

    /// What a folder will hold, with the files that are only planned.
    fn names_in(&mut self, folder: &Path) -> Result<Vec<PathBuf>> {
        for entry in folder.read_dir().into_iter().flatten() {
            let entry = entry.with_context(|| format!("cannot read {}", folder.display()))?;
            self.file(&entry.path())?;
        }
        let folder = real_location(folder);
        let inside = self.files.iter().filter(|(path, file)| {
            path.parent() == Some(&folder) && file.after != PathState::Absent
        });
        Ok(inside
            .filter_map(|(path, _)| path.file_name().map(PathBuf::from))
            .collect())
    }
}

/// The order of edits. Text is written to its new place before it leaves the old one, and an
/// entry goes before its note, since a note with no entry does less harm than the reverse.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    NewFolder,
    NewText,
    EditedFile,
    OldFile,
    OldFolder,
}

impl Stage {
    fn of(edit: &FileEdit) -> Self {
        match (&edit.before, &edit.after) {
            (_, PathState::Folder { .. }) => Self::NewFolder,
            (PathState::Folder { .. }, _) => Self::OldFolder,
            (PathState::Absent, _) => Self::NewText,
            (_, PathState::Absent | PathState::Symlink { .. }) => Self::OldFile,
            _ if !edit.sources.is_empty() => Self::NewText,
            _ => Self::EditedFile,
        }
    }
}

/// `path` with the symlinks above it resolved, as far as those folders exist.
fn real_location(path: &Path) -> PathBuf {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return path.to_owned();
    };
    let folder = real_path(folder).unwrap_or_else(|_| real_location(folder));
    folder.join(name)
}
