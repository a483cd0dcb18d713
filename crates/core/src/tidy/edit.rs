//! One path's change from one state to another, made in one step.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::state::PathState;
use whydex_sources::fault;
use whydex_sources::platform::{self, Durability, StagedFile};

/// The name is fixed, so that undo can clear the file away after a kill.
const STAGING_NAME: &str = ".whydex-staged";

/// Where a file is written before it takes its place.
pub(super) fn staging_path(path: &Path) -> PathBuf {
    path.with_file_name(STAGING_NAME)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FileEdit {
    pub path: PathBuf,
    pub before: PathState,
    pub after: PathState,
    /// The removed files whose text this one takes over. It is undone only if they all return.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<PathBuf>,
    /// Whether the file is a copy in whydex's data folder, which no plan needs to show.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_our_copy: bool,
}

impl FileEdit {
    pub fn new(path: &Path, before: PathState, after: PathState) -> Self {
        Self {
            path: path.to_owned(),
            before,
            after,
            sources: Vec::new(),
            is_our_copy: false,
        }
    }

    pub fn check(&self) -> Result<()> {
        ensure!(
            PathState::at(&self.path)?.is_same(&self.before),
            "{} has changed since the plan was made; run the command again",
            self.path.display()
        );
        Ok(())
    }

    /// When this returns, the change survives a power cut. Claude Code takes no locks, so the last
    /// check comes as late as it can: after the slow writing and syncing.
    pub fn make(&self) -> Result<()> {
        let failed = || format!("cannot change {}", self.path.display());
        let mut staged = self.stage().with_context(failed)?;
        // Whoever has the file open may be writing it, so each attempt has a check of its own.
        let attempt = || match self.check() {
            Ok(()) => self.switch(staged.as_mut()).map(Ok),
            Err(changed) => Ok(Err(changed)),
        };
        platform::retry_while_in_use(attempt).with_context(failed)??;
        platform::sync_folder_of(&self.path).with_context(failed)?;
        fault::step().with_context(failed)
    }

    fn stage(&self) -> io::Result<Option<StagedFile>> {
        if let Some(folder) = self.path.parent()
            && self.after != PathState::Absent
        {
            fs::create_dir_all(folder)?;
        }
        let PathState::File { bytes, mode, mtime } = &self.after else {
            return Ok(None);
        };
        let mut staged = StagedFile::beside(&self.path, Some(STAGING_NAME))?;
        fault::step()?;
        let file = staged.file();
        file.write_all(bytes)?;
        platform::set_file_mode(file, *mode)?;
        if let Some(mtime) = mtime.and_then(|mtime| mtime.try_into().ok()) {
            file.set_modified(mtime)?;
        }
        staged.sync(Durability::Synced)?;
        Ok(Some(staged))
    }

    fn switch(&self, staged: Option<&mut StagedFile>) -> io::Result<()> {
        fault::step()?;
        match staged {
            Some(staged) if self.before == PathState::Absent => staged.create(),
            Some(staged) => staged.replace(),
            None => self.switch_without_bytes(),
        }
    }

    fn switch_without_bytes(&self) -> io::Result<()> {
        let path = &self.path;
        match (&self.before, &self.after) {
            (PathState::Absent, PathState::Symlink { target }) => platform::symlink(target, path),
            (_, PathState::Symlink { target }) => {
                let staged = staging_path(path);
                let _ = platform::remove_entry(&staged);
                platform::symlink(target, &staged)?;
                fs::rename(&staged, path)
            }
            (_, PathState::Folder { mode }) => {
                fs::create_dir(path)?;
                match mode {
                    Some(mode) => platform::set_folder_mode(path, *mode),
                    None => Ok(()),
                }
            }
            (PathState::Folder { .. }, _) => fs::remove_dir(path),
            _ => platform::remove_entry(path),
        }
    }
}
