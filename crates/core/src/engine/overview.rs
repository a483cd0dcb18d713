//! What `whydex status` reports.

use std::collections::BTreeMap;
use std::path::PathBuf;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::archiving::ArchiveStatus;
use super::fresh::Fresh;
use super::refresh::Engine;
use super::semantic::SemanticStatus;
use super::warning::Warning;
use crate::catalog::Access;
use crate::index::Usage;
use whydex_sources::Skipped;
use whydex_text::note::Source;

#[derive(Debug, Serialize, Deserialize)]
pub struct Overview {
    pub roots: Vec<RootInfo>,
    pub config: PathBuf,
    pub projects: usize,
    pub excluded_projects: usize,
    /// Topic files.
    pub notes: usize,
    pub files_by_source: BTreeMap<String, usize>,
    pub index: IndexInfo,
    pub skipped: Vec<Skipped>,
    pub semantic: SemanticStatus,
    pub archive: ArchiveStatus,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RootInfo {
    pub path: PathBuf,
    pub label: Option<String>,
    pub exists: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct IndexInfo {
    #[serde(flatten)]
    pub usage: Usage,
    pub segments: usize,
}

impl Engine {
    pub(super) fn overview(
        &self,
        fresh: &Fresh,
        access: &Access,
        warnings: &mut Vec<Warning>,
    ) -> Overview {
        let (catalog, layout) = (&fresh.catalog, &fresh.catalog.layout);
        let of_files = Source::ALL.into_iter().filter(|it| it.has_files());
        let mut files = BTreeMap::from_iter(of_files.map(|it| (it.name().to_owned(), 0)));
        let mut notes = 0;
        for doc in catalog
            .files()
            .filter(|&doc| access.admits(catalog.place(doc)))
        {
            let source = catalog.snapshot.row(doc).source;
            *files.entry(source.name().to_owned()).or_default() += 1;
            notes += usize::from(source.is_memory_note());
        }
        let root = |(path, label): &(PathBuf, Option<String>)| RootInfo {
            path: path.clone(),
            label: label.clone(),
            exists: path.is_dir(),
        };
        let places = layout.places.iter().filter(|place| access.admits(place));
        Overview {
            roots: layout.roots.iter().map(root).collect(),
            config: self.setup.config_in_use(),
            projects: HashSet::from_iter(places.map(|place| place.project)).len(),
            excluded_projects: layout.excluded_projects,
            notes,
            files_by_source: files,
            index: IndexInfo {
                usage: self.index_usage(),
                segments: catalog.snapshot.segment_count(),
            },
            skipped: fresh.skipped_for(access).cloned().collect(),
            semantic: self.semantic.status(fresh, warnings),
            archive: self.archive_status(fresh, access),
        }
    }
}
