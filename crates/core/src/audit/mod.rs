//! Checks on every memory folder. Nothing here writes, and a doubtful case is no finding.

mod check;
mod contents;
mod dead_entries;
mod dead_links;
mod finding;
mod folder;
mod index_size;
mod mentions;
mod missing_paths;
mod orphans;
mod projects;
mod repair;
mod unlisted;
mod wording;

use std::cmp::Reverse;

use foldhash::HashMap;
use jiff::Timestamp;
use rayon::prelude::*;

use crate::catalog::{Catalog, Selection, Suggestion};
use crate::index::Doc;
pub use check::{Check, Severity};
pub use finding::{Finding, summary};
use folder::Folder;
use missing_paths::Repositories;
pub use repair::{Entry, Repair, Version};
use whydex_sources::store::kept::{Kept, finding_key};
use whydex_sources::{Place, Role};

pub struct Options<'a> {
    /// With none, all are run.
    pub checks: &'a [Check],
    /// The least that is reported.
    pub severity: Severity,
    pub kept: &'a Kept,
    /// Whether kept findings are reported too.
    pub all: bool,
    /// What the asker's environment forces, if anything.
    pub memory_forced: Option<bool>,
    pub now: Timestamp,
}

impl Options<'_> {
    fn wants(&self, check: Check) -> bool {
        check.severity() >= self.severity
            && (self.checks.is_empty() || self.checks.contains(&check))
    }
}

/// Each place's files.
type Files = HashMap<u64, Vec<Doc>>;
type FolderCheck<'a> = &'a (dyn Fn(&Folder<'_>) -> Vec<Finding> + Sync);

/// By project, then gravest first.
pub fn audit(catalog: &Catalog, selection: &Selection, options: &Options<'_>) -> Vec<Finding> {
    let mut files = Files::default();
    for doc in catalog.files() {
        let place = catalog.snapshot.row(doc).place;
        files.entry(place).or_default().push(doc);
    }
    let mut findings = check_folders(catalog, selection, options, &files);
    if !selection.picks_notes() {
        findings.extend(check_projects(catalog, selection, options, &files));
    }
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
    number_repeated_keys(&mut findings);
    for finding in &mut findings {
        finding.kept = options.kept.has(&finding.key);
        let key = finding.key.clone();
        finding.suggestions.push(Suggestion::Keep { key });
    }
    findings.retain(|finding| options.all || !finding.kept);
    findings
}

/// The checks that read notes.
fn check_folders(
    catalog: &Catalog,
    selection: &Selection,
    options: &Options<'_>,
    files: &Files,
) -> Vec<Finding> {
    let repositories = Repositories::new(&catalog.layout);
    let all: [(Check, FolderCheck<'_>); 9] = [
        (Check::Secret, &contents::secrets),
        (Check::Frontmatter, &contents::frontmatter),
        (Check::Expired, &|folder| {
            contents::expired(folder, options.now)
        }),
        (Check::UnresolvedWikilink, &dead_links::wikilinks),
        (Check::DeadLink, &dead_links::entries),
        (Check::Unlisted, &unlisted::notes),
        (Check::IndexOverflow, &index_size::overflow),
        (Check::IndexNearLimit, &index_size::near_limit),
        (Check::MissingPath, &|folder| {
            missing_paths::check(folder, &repositories)
        }),
    ];
    let wanted: Vec<FolderCheck<'_>> = all
        .into_iter()
        .filter_map(|(check, run)| options.wants(check).then_some(run))
        .collect();
    if wanted.is_empty() {
        return Vec::new();
    }
    let check_place = |place: &Place| -> Vec<Finding> {
        let docs = files.get(&place.id).map_or(&[][..], Vec::as_slice);
        let folder = Folder::read(catalog, selection, place, docs);
        wanted.iter().flat_map(|run| run(&folder)).collect()
    };
    let places = catalog.layout.places.par_iter();
    places
        .filter(|place| selection.admits_place(place.id))
        .flat_map_iter(check_place)
        .collect()
}

/// The checks that ask whether Claude Code finds a folder at all.
fn check_projects(
    catalog: &Catalog,
    selection: &Selection,
    options: &Options<'_>,
    files: &Files,
) -> Vec<Finding> {
    let layout = &*catalog.layout;
    let has_notes = |place: &&Place| {
        let mut docs = files.get(&place.id).into_iter().flatten();
        place.role != Role::Instructions && docs.any(|&doc| catalog.snapshot.row(doc).is_note())
    };
    let memories: Vec<&Place> = layout.places.iter().filter(has_notes).collect();
    let admitted = || (memories.iter()).filter(|place| selection.admits_place(place.id));
    let mut findings = Vec::new();
    if options.wants(Check::Orphaned) {
        findings.extend(admitted().filter_map(|place| orphans::check(layout, place)));
    }
    if options.wants(Check::SlugCollision) {
        findings.extend(admitted().filter_map(|place| projects::slug_collision(layout, place)));
    }
    if options.wants(Check::NotLoaded) {
        let forced = options.memory_forced;
        findings.extend(admitted().filter_map(|place| projects::not_loaded(layout, place, forced)));
        findings.extend(projects::relative_settings(layout, selection));
    }
    if options.wants(Check::Split) {
        findings.extend(projects::splits(layout, selection, &memories));
    }
    findings
}

/// Two lines of a file can be the same, and each finding still needs a key of its own.
fn number_repeated_keys(findings: &mut [Finding]) {
    let mut times_seen = HashMap::<String, usize>::default();
    for finding in findings {
        let times = times_seen.entry(finding.key.clone()).or_default();
        *times += 1;
        if *times > 1 {
            finding.key = finding_key(&[&finding.key, &times.to_string()]);
        }
    }
}
