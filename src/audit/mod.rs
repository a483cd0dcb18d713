//! Checks on every memory folder. Nothing here writes, and a doubtful case is no finding.

mod contents;
mod finding;
mod folder;
mod index_file;
mod mentioned_paths;
mod projects;

use jiff::Timestamp;
use rayon::prelude::*;

use crate::catalog::{Catalog, Selection};
use crate::index::Doc;
use crate::sources::Place;
use crate::text::counted;
pub use finding::{Check, Finding, Severity};
use folder::Folder;

/// By project, then gravest first. `memory_forced` is what the asker's environment forces, if anything.
pub fn audit(
    catalog: &Catalog,
    selection: &Selection,
    memory_forced: Option<bool>,
    now: Timestamp,
) -> Vec<Finding> {
    let mut files = foldhash::HashMap::<u64, Vec<Doc>>::default();
    catalog.files().for_each(|doc| {
        files
            .entry(catalog.snapshot.row(doc).place)
            .or_default()
            .push(doc)
    });
    let has_notes = |place: &Place| {
        files
            .get(&place.id)
            .is_some_and(|docs| docs.iter().any(|&doc| catalog.snapshot.row(doc).is_note()))
    };
    let check_place = |place: &Place| {
        let folder = Folder::read(
            catalog,
            selection,
            place,
            files.get(&place.id).map_or(&[], Vec::as_slice),
        );
        let mut findings = index_file::check(&folder);
        findings.extend(contents::check(&folder, now));
        findings.extend(mentioned_paths::check(&folder));
        findings
    };
    let places = catalog
        .layout
        .places
        .par_iter()
        .filter(|place| selection.admits_place(place.id));
    let mut findings: Vec<Finding> = places.flat_map_iter(check_place).collect();
    if !selection.picks_notes() {
        findings.extend(projects::check(
            &catalog.layout,
            selection,
            memory_forced,
            has_notes,
        ));
    }
    let order = |finding: &Finding| {
        let Finding {
            project,
            project_id,
            severity,
            check,
            path,
            line,
            ..
        } = finding;
        (
            project.to_lowercase(),
            project_id.clone(),
            std::cmp::Reverse(*severity),
            *check,
            path.clone(),
            *line,
        )
    };
    findings.sort_by_cached_key(order);
    findings
}

/// Such as "1 error, 3 warnings in 2 projects."
pub fn summary(findings: &[Finding]) -> String {
    let levels = [
        (Severity::Error, "error"),
        (Severity::Warning, "warning"),
        (Severity::Info, "remark"),
    ];
    let counts = levels.map(|(severity, noun)| {
        (
            findings
                .iter()
                .filter(|finding| finding.severity == severity)
                .count(),
            noun,
        )
    });
    let counts: Vec<String> = counts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| counted(count, noun))
        .collect();
    let projects = findings
        .chunk_by(|a, b| a.project_id == b.project_id)
        .count();
    if counts.is_empty() {
        "Nothing to report.".into()
    } else {
        format!("{} in {}.", counts.join(", "), counted(projects, "project"))
    }
}
