//! Puts what was salvaged in the place of a damaged file, which is kept beside it.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::database::Archive;
use super::writing::invalidate_caches;
use crate::fault;
use crate::platform::{self, Durability, StagedFile};

impl Archive {
    /// For an archive in which [`Self::verify`] has found damage. Returns where the old file is now.
    /// A kill leaves the old file or the new one in place.
    pub fn repair(self) -> Result<PathBuf> {
        let path = self.setup.archive_file();
        // What a kill leaves under this name counts as a copy, so that `forget` erases it.
        let draft = path.with_added_extension("damaged-draft");
        let name = draft.file_name().and_then(|name| name.to_str());
        let mut staged = StagedFile::beside(&path, name)?;
        let (connection, draft) = (self.connection(), draft.to_str());
        invalidate_caches(&connection)?;
        connection.execute("VACUUM INTO ?", [draft.context("its path is not UTF-8")?])?;
        staged.sync(Durability::Synced)?;

        let mut names = (1..).map(|nth: u32| path.with_added_extension(format!("damaged-{nth}")));
        let kept = names.find(|it| !it.exists()).context("no name is free")?;
        let mut copy = platform::private_file().create_new(true).open(&kept)?;
        io::copy(&mut File::open(&path)?, &mut copy)?;
        copy.sync_all()?;
        fault::archive_step()?;
        platform::retry_while_in_use(|| staged.replace())?;
        platform::sync_folder_of(&path)?;
        Ok(kept)
    }

    /// The files that repairs have kept.
    pub fn damaged_copies(&self) -> Vec<PathBuf> {
        let path = self.setup.archive_file();
        let start = path.with_added_extension("damaged-");
        let entries = path.parent().and_then(|folder| folder.read_dir().ok());
        let files = entries.into_iter().flatten().flatten().map(|it| it.path());
        let is_copy = |it: &PathBuf| it.to_string_lossy().starts_with(&*start.to_string_lossy());
        files.filter(is_copy).collect()
    }
}
