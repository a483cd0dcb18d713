//! Runs discovery with what earlier runs have learned, and stores what this one adds.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::HashSet;
use serde::Serialize;
use serde::de::DeserializeOwned;

use whydex_sources::store::{ProjectFile, Stored};
use whydex_sources::{
    self, Aspect, Discovery, Disk, KnownPaths, Layout, PrivacyRecords, Remembered, Scope, Setup,
    Workplace,
};

/// The layout of one refresh. It is discovered anew whenever a workplace comes up that it lacks.
pub(super) struct Locator<'a> {
    setup: &'a Setup,
    disk: Disk<'a>,
    layout: Option<Arc<Layout>>,
    pub warnings: Vec<String>,
}

impl<'a> Locator<'a> {
    /// `known` is an earlier layout that still holds.
    pub fn new(setup: &'a Setup, disk: Disk<'a>, known: Option<Arc<Layout>>) -> Self {
        Self {
            setup,
            disk,
            layout: known,
            warnings: Vec::new(),
        }
    }

    pub fn layout_with(&mut self, workplaces: &[Workplace]) -> Result<Arc<Layout>> {
        let mut all = BTreeSet::new();
        if let Some(layout) = &self.layout {
            if workplaces
                .iter()
                .all(|it| layout.workplaces.contains_key(&it.id()))
            {
                return Ok(layout.clone());
            }
            all.extend(layout.workplaces.values().cloned());
        }
        all.extend(workplaces.iter().cloned());
        let mut warnings = Vec::new();
        let layout = discover(self.setup, &all, self.disk, &mut warnings)?;
        warnings.retain(|warning| !self.warnings.contains(warning));
        self.warnings.extend(warnings);
        Ok(self.layout.insert(layout.into()).clone())
    }

    /// By their ids.
    pub fn excluded_among(&mut self, workplaces: &[Workplace]) -> Result<HashSet<u64>> {
        let layout = self.layout_with(workplaces)?;
        let ids = workplaces.iter().map(Workplace::id);
        Ok(ids.filter(|&id| layout.turn_place(id).is_none()).collect())
    }
}

fn discover(
    setup: &Setup,
    workplaces: &BTreeSet<Workplace>,
    disk: Disk<'_>,
    warnings: &mut Vec<String>,
) -> Result<Layout> {
    let clues = disk.within(Scope::Clues);
    clues.rely(Aspect::Names, &setup.data_dir);
    let mut paths = Records::new(ProjectFile::repositories(&setup.data_dir));
    let mut privacy = Records::new(ProjectFile::privacy(&setup.data_dir));
    let mut remembered = Remembered {
        paths: paths.load(clues, warnings),
        privacy: privacy.load(clues, warnings),
    };
    for folder in remembered.privacy.elsewhere.clone() {
        let mut other = Records::new(ProjectFile::privacy(&folder));
        remembered.privacy.merge(other.load(clues, warnings));
        privacy.is_usable &= other.is_usable;
    }
    let Discovery {
        mut layout,
        learned,
    } = whydex_sources::discover(setup, &remembered, workplaces, disk)?;

    if remembered.privacy.has_rules() || learned.privacy.has_rules() {
        leave_address(setup, warnings);
    }
    let are_paths_unread = !paths.is_usable;
    let are_marks_unread = !privacy.is_usable;
    if !learned.privacy.is_empty() {
        privacy.save(warnings, |all: &mut PrivacyRecords| {
            all.merge(learned.privacy)
        });
    }
    if !learned.paths.is_empty() {
        paths.save(warnings, |all: &mut KnownPaths| all.merge(learned.paths));
    }
    // If the data folder cannot be written, an earlier run may have failed to save a mark too.
    let is_unwritable = !privacy.is_usable || (!paths.is_usable && !are_paths_unread);
    let damaged = privacy.file.damaged_copy();
    if damaged.is_some() || are_marks_unread {
        let are_paths_lost = are_paths_unread || paths.file.damaged_copy().is_some();
        layout.withhold_lost_projects(&damaged.unwrap_or(privacy.file.path), are_paths_lost);
    } else if is_unwritable {
        layout.withhold_lost_projects(&privacy.file.path, false);
    }
    Ok(layout)
}

/// Codex starts a server without `XDG_DATA_HOME`. That process looks in the usual folder, and must
/// find the way to the marks there.
fn leave_address(setup: &Setup, warnings: &mut Vec<String>) {
    if setup.data_dir == setup.usual_data_dir {
        return;
    }
    let mut usual = Records::new(ProjectFile::privacy(&setup.usual_data_dir));
    let known: PrivacyRecords = usual.load(Disk::UNWATCHED, warnings);
    if !known.elsewhere.contains(&setup.data_dir) {
        usual.save(warnings, |all: &mut PrivacyRecords| {
            all.elsewhere.insert(setup.data_dir.clone());
        });
    }
}

/// For lifting a mark, and for keeping those of an import.
pub fn change_privacy_records(
    setup: &Setup,
    change: impl FnOnce(&mut PrivacyRecords),
) -> Result<()> {
    let file = ProjectFile::privacy(&setup.data_dir);
    file.update(change)
        .with_context(|| format!("cannot change {}", file.path.display()))
}

/// One file, and whether this run has been able to use it. A failure costs one warning.
struct Records {
    file: ProjectFile,
    is_usable: bool,
}

impl Records {
    fn new(file: ProjectFile) -> Self {
        Self {
            file,
            is_usable: true,
        }
    }

    fn load<T: Default + DeserializeOwned>(
        &mut self,
        disk: Disk<'_>,
        warnings: &mut Vec<String>,
    ) -> T {
        disk.rely(Aspect::Bytes, &self.file.path);
        match self.file.read() {
            Stored::Whole(contents) => return contents,
            Stored::Missing => {}
            Stored::SetAside(warning) => warnings.push(warning),
            Stored::Untouchable(warning) => {
                warnings.push(warning);
                self.is_usable = false;
            }
        }
        T::default()
    }

    fn save<T>(&mut self, warnings: &mut Vec<String>, change: impl FnOnce(&mut T))
    where
        T: Default + Serialize + DeserializeOwned,
    {
        if !self.is_usable {
            return;
        }
        if let Err(error) = self.file.update(change) {
            let path = self.file.path.display();
            warnings.push(format!("cannot remember projects in {path}: {error}"));
            self.is_usable = false;
        }
    }
}
