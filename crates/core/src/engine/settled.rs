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

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::sync::Mutex;

    use super::*;
    use crate::engine::{Engine, Refresh, Watch};
    use whydex_sources::agents::AgentFolders;
    use whydex_sources::{Aspect, DiskObserver, Scope, Setup};

    #[derive(Default)]
    struct Listings {
        listed: Mutex<HashSet<u64>>,
        changes: Mutex<Changes>,
    }

    impl DiskObserver for Listings {
        fn rely(&self, scope: Scope, _: Aspect, _: &Path) {
            if let Scope::Transcripts(id) = scope {
                self.listed.lock().unwrap().insert(id);
            }
        }
    }

    impl Watch for Listings {
        fn take_changes(&self) -> Changes {
            std::mem::take(&mut self.changes.lock().unwrap())
        }
    }

    #[test]
    fn a_folder_is_listed_again_only_after_an_event_or_a_scan_that_set_no_watch() {
        let folder = tempfile::tempdir().unwrap();
        let (home, codex) = (folder.path(), folder.path().join(".codex"));
        let folders = AgentFolders {
            transcripts: vec![codex.join("one"), codex.join("other")],
            home: codex,
        };
        let setup = Setup {
            home: home.into(),
            claude_dir: home.join(".claude"),
            agent_folders: [("codex", folders)].into(),
            managed_settings: home.join("managed-settings.json"),
            config_file: home.join("config.toml"),
            ..Setup::from_environment(&[]).unwrap()
        };
        let (engine, watch) = (
            Engine::new(setup.with_own_files_in(home)),
            Listings::default(),
        );
        let archive = Archive::open_or_create(&engine.setup).unwrap();
        archive.set_capturing(true).unwrap();
        let listed = || {
            engine
                .refresh(Refresh::Watched(&watch), &|_, _| {})
                .unwrap();
            std::mem::take(&mut *watch.listed.lock().unwrap())
        };

        let both = listed();
        assert_eq!((both.len(), listed().len()), (2, 0));
        let one = HashSet::from_iter(both.iter().copied().take(1));
        watch.changes.lock().unwrap().transcripts.clone_from(&one);
        assert_eq!(listed(), one);
        engine.refresh(Refresh::Scan, &|_, _| {}).unwrap();
        assert_eq!(listed(), both);
    }
}
