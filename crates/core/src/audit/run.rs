//! Runs the checks that are asked for, and puts their findings in order.

use std::cmp::Reverse;

use clap::ValueEnum;
use foldhash::HashMap;
use jiff::Timestamp;
use rayon::prelude::*;

use super::finding::{Fault, Finding};
use super::folder::AuditedFolder;
use super::missing_paths::Repositories;
use super::{Check, CheckScope, Severity};
use crate::catalog::{Catalog, Selection, Suggestion};
use crate::index::Doc;
use whydex_sources::store::kept::{Kept, finding_key};
use whydex_sources::{INDEX_FILE, Place, PlaceRole, Project};

pub struct Options<'a> {
    /// With none, all are run.
    pub checks: &'a [Check],
    /// The least that is reported.
    pub severity: Severity,
    pub kept: &'a Kept,
    /// Whether kept findings are reported too.
    pub all: bool,
    /// Whether `CLAUDE_CODE_DISABLE_AUTO_MEMORY` forces memory on or off for the one who asks.
    pub memory_forced: Option<bool>,
    pub now: Timestamp,
}

/// What all the checks of one audit share.
pub(super) struct AuditRun<'a> {
    pub catalog: &'a Catalog,
    pub selection: &'a Selection,
    pub options: &'a Options<'a>,
    pub repositories: Repositories,
    /// By the id of their place.
    files: HashMap<u64, Vec<Doc>>,
}

/// By project, then gravest first.
pub fn audit(catalog: &Catalog, selection: &Selection, options: &Options<'_>) -> Vec<Finding> {
    let mut run = AuditRun {
        catalog,
        selection,
        options,
        repositories: Repositories::new(&catalog.layout),
        files: HashMap::default(),
    };
    for doc in catalog.files() {
        let place = catalog.snapshot.row(doc).place;
        run.files.entry(place).or_default().push(doc);
    }
    let mut findings = run.findings();
    findings.sort_by_cached_key(|finding| {
        (
            finding.project.to_lowercase(),
            finding.project_id.clone(),
            Reverse(finding.severity),
            finding.check,
            finding.path.clone(),
            finding.line,
        )
    });
    let mut times_seen = HashMap::<String, usize>::default();
    for finding in &mut findings {
        // Two lines of a file can be the same, and each finding still needs a key of its own.
        let times = times_seen.entry(finding.key.clone()).or_default();
        *times += 1;
        if *times > 1 {
            finding.key = finding_key(&[&finding.key, &times.to_string()]);
        }
        finding.kept = options.kept.has(&finding.key);
        let key = finding.key.clone();
        finding.suggestions.push(Suggestion::Keep { key });
    }
    findings.retain(|finding| options.all || !finding.kept);
    findings
}

impl AuditRun<'_> {
    fn findings(&self) -> Vec<Finding> {
        let named = self.options.checks;
        let is_wanted = |check: &&Check| {
            check.severity() >= self.options.severity && (named.is_empty() || named.contains(check))
        };
        let (mut findings, mut on_files) = (Vec::new(), Vec::new());
        for &check in Check::value_variants().iter().filter(is_wanted) {
            match check.scope() {
                CheckScope::EachFile(find) => on_files.push((check, find)),
                // A filter such as `--type feedback` asks about notes, and not about projects.
                CheckScope::Projects(_) if self.selection.picks_notes() => {}
                CheckScope::Projects(find) => findings.extend(find(self)),
            }
        }
        if on_files.is_empty() {
            return findings;
        }
        let check_place = |place: &Place| {
            let folder = AuditedFolder::read(self, place);
            let mut findings = Vec::new();
            for file in folder.files.iter().filter(|file| file.is_checked) {
                for &(check, find) in &on_files {
                    findings.extend(folder.findings(check, file, find(&folder, file)));
                }
            }
            findings
        };
        let places = self.catalog.layout.places.par_iter();
        let places = places.filter(|place| {
            !matches!(
                place.role,
                PlaceRole::Records
                    | PlaceRole::Promoted
                    | PlaceRole::OtherMemory
                    | PlaceRole::Mirrored
            )
        });
        let admitted = places.filter(|place| self.selection.admits_place(place.id));
        findings.par_extend(admitted.flat_map_iter(check_place));
        findings
    }

    pub fn files_in(&self, place: &Place) -> &[Doc] {
        self.files.get(&place.id).map_or(&[], Vec::as_slice)
    }

    /// The memory folders that hold a note, whether or not the filter asks about them.
    pub fn memories(&self) -> impl Iterator<Item = &Place> {
        let is_searchable = |&doc: &Doc| self.catalog.snapshot.row(doc).is_searchable();
        self.catalog.layout.places.iter().filter(move |place| {
            place.is_memory() && self.files_in(place).iter().any(is_searchable)
        })
    }

    /// Asks `find` about each memory folder that the filter admits. A finding is shown at the
    /// folder's MEMORY.md, if it has one.
    pub fn each_memory(
        &self,
        check: Check,
        find: impl Fn(&Place, &Project) -> Option<Fault>,
    ) -> Vec<Finding> {
        let report = |place: &Place| {
            let project = self.catalog.layout.project_of(place);
            // The key is the folder's, and stays when Claude Code writes an index there.
            let mut finding = Finding::new(check, find(place, project)?, project, &place.path);
            finding.line = 1;
            let index = place.path.join(INDEX_FILE);
            if index.exists() {
                finding.path = index;
            }
            Some(finding)
        };
        let is_admitted = |place: &&Place| self.selection.admits_place(place.id);
        let admitted = self.memories().filter(is_admitted);
        admitted.filter_map(report).collect()
    }
}
