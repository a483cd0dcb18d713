//! The folders of transcripts that are archived to their end and have had no event since. The daemon
//! does not list those again, so its cost does not grow with the number of agents.

use anyhow::Result;
use foldhash::HashSet;

use super::refresh::Changes;
use whydex_sources::Workplace;
use whydex_sources::archive::{Archive, Cursors, Revision};

#[derive(Default)]
pub(super) struct Settled {
    /// By their ids.
    pub folders: HashSet<u64>,
    revision: Revision,
    /// The excluded workplaces whose turns were passed over.
    withheld: Vec<Workplace>,
}

impl Settled {
    pub fn without(mut self, changes: &Changes) -> Self {
        (self.folders).retain(|id| !changes.everything && !changes.transcripts.contains(id));
        self
    }

    /// A file is read again though it has not changed once its project is no longer excluded, or
    /// the archive has lost or admitted turns.
    pub fn check(&mut self, archive: &Archive, cursors: &Cursors) -> Result<()> {
        if !self.folders.is_empty()
            && (!archive.descends_from(self.revision)? || cursors.withheld()? != self.withheld)
        {
            self.folders.clear();
        }
        Ok(())
    }

    pub fn add(
        &mut self,
        folders: impl Iterator<Item = u64>,
        archive: &Archive,
        cursors: &Cursors,
    ) -> Result<()> {
        self.folders.extend(folders);
        (self.revision, self.withheld) = (archive.revision()?, cursors.withheld()?);
        Ok(())
    }
}
