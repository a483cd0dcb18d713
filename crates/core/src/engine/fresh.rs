//! What a refresh gives.

use std::sync::Arc;

use super::team::Team;
use super::warning::Warning;
use crate::catalog::Catalog;
use crate::index::ScanReport;
use whydex_sources::Skipped;
use whydex_sources::archive::{Archive, Drift};

/// The corpora as they were at one moment. Later writes do not disturb it.
pub struct Fresh {
    pub catalog: Catalog,
    /// `None` unless there is an archive that can be read.
    pub turns: Option<Catalog>,
    /// `None` unless some repository has decision records.
    pub records: Option<Catalog>,
    /// What colleagues have that bears on the one request which it was made for.
    pub team: Option<Team>,
    pub is_capturing: bool,
    pub archive_problem: Option<String>,
    pub drifts: Vec<Drift>,
    pub report: ScanReport,
    pub skipped: Vec<Skipped>,
    pub warnings: Vec<Warning>,
}

impl Fresh {
    /// That of the notes, and that of the turns if there is one.
    pub fn catalogs(&self) -> impl Iterator<Item = &Catalog> {
        std::iter::once(&self.catalog).chain(&self.turns)
    }

    /// Those that a query is ranked in, but for that of the commits, which only the engine has.
    pub fn ranked_catalogs(&self) -> impl Iterator<Item = &Catalog> {
        let of_team = self.of_team().into_iter().flat_map(Fresh::catalogs);
        self.catalogs().chain(&self.records).chain(of_team)
    }

    pub(super) fn of_team(&self) -> Option<&Self> {
        Some(&self.team.as_ref()?.fresh)
    }

    pub fn archive(&self) -> Option<&Arc<Archive>> {
        self.turns.as_ref()?.archive()
    }

    /// Why an index could not be written, if one could not.
    pub fn cache_failure(&self) -> Option<&str> {
        self.warnings.iter().find_map(|warning| match warning {
            Warning::IndexInMemory(failure) => Some(&**failure),
            _ => None,
        })
    }
}
