//! Which warnings go with an answer. One about a single file goes only where that file matters.

use std::path::Path;

use super::fresh::Fresh;
use super::request::{Reply, Request};
use super::warning::Warning;
use crate::catalog::{Access, DocumentInfo, Filter};
use crate::index::Undated;
use whydex_sources::Skipped;

const SKIPPED_NAMED: usize = 10;
const UNDATED_NAMED: usize = 3;

impl Fresh {
    /// Those that bear on every command.
    pub fn general_warnings(&self) -> Vec<Warning> {
        let mut warnings = self.warnings.clone();
        warnings.extend(self.archive_problem.clone().map(Warning::Archive));
        let has_no_turn = self
            .turns
            .iter()
            .all(|it| it.snapshot.document_count() == 0);
        let has_server = self.catalog.layout.is_extract || self.team.is_some();
        if self.catalog.files().next().is_none() && has_no_turn && !has_server {
            let layout = &self.catalog.layout;
            if layout.excluded_projects > 0 {
                warnings.push(Warning::AllExcluded(layout.excluded_projects));
            }
            warnings.push(Warning::NoMemory(
                layout.roots.iter().map(|it| it.0.clone()).collect(),
            ));
        }
        warnings
    }

    pub(super) fn skipped_for(&self, access: &Access) -> impl Iterator<Item = &Skipped> {
        let layout = &self.catalog.layout;
        (self.skipped.iter()).filter(move |it| access.shows(Path::new(&it.path), layout))
    }

    fn undated_for(&self, access: &Access) -> Vec<Undated> {
        let is_shown = |it: &&Undated| access.shows(Path::new(&*it.path), &self.catalog.layout);
        self.report
            .undated
            .iter()
            .filter(is_shown)
            .cloned()
            .collect()
    }

    /// About every file that was skipped, or was just indexed without its date.
    pub fn warnings_about_files(&self, access: &Access) -> Vec<Warning> {
        let skipped = about_skipped(self.skipped_for(access));
        [skipped, about_undated(&self.undated_for(access))].concat()
    }

    /// About the files that the request would have read, and the notes that are in its reply.
    pub(super) fn warnings_for(
        &self,
        request: &Request,
        reply: &Reply,
        access: &Access,
    ) -> Vec<Warning> {
        let filter = request.filter();
        let is_wanted = |skipped: &&Skipped| match request {
            Request::Show(asked) => asked.note == skipped.path,
            Request::Read(asked) => asked.names.contains(&skipped.path),
            _ => filter.is_some_and(|filter| self.may_pass(skipped, filter, access)),
        };
        let skipped = about_skipped(self.skipped_for(access).filter(is_wanted));
        let undated = |note: &DocumentInfo| {
            Some(Undated {
                // Only the machine that has the file can mend it.
                value: (note.unreadable_date.clone()).filter(|_| note.machine.is_none())?,
                path: note.path.display().to_string().into(),
            })
        };
        let mut undated: Vec<Undated> = notes_in(reply).into_iter().filter_map(undated).collect();
        if filter.is_some_and(|filter| filter.since.or(filter.until).is_some()) {
            undated.extend(self.undated_for(access));
            undated.sort();
            undated.dedup();
        }
        let is_missed = |agent: &str| {
            access.is_owners()
                && filter.is_some_and(|it| it.admits_turns() && it.admits_agent(agent))
        };
        let drifts = self.drifts.iter().filter(|it| is_missed(&it.agent));
        let drifts = drifts.cloned().map(Warning::Drift).collect();
        [skipped, about_undated(&undated), drifts].concat()
    }

    /// Nothing is known of a skipped file but where it is.
    fn may_pass(&self, skipped: &Skipped, filter: &Filter, access: &Access) -> bool {
        let (layout, path) = (&self.catalog.layout, Path::new(&skipped.path));
        let Some(place) = layout
            .places
            .iter()
            .find(|place| path.starts_with(&place.path))
        else {
            return true;
        };
        (filter.sources.is_empty() || filter.sources.contains(&place.source_of(path)))
            && (filter.projects.is_empty() || filter.select(layout, access).admits_place(place.id))
    }
}

fn notes_in(reply: &Reply) -> Vec<&DocumentInfo> {
    match reply {
        Reply::Search(results) => results.hits.iter().map(|hit| &hit.note).collect(),
        Reply::Why(reply) => reply.results.hits.iter().map(|it| &it.hit.note).collect(),
        Reply::Evidence(pages) => pages
            .results
            .hits
            .iter()
            .flatten()
            .map(|it| &it.note)
            .collect(),
        Reply::List(rows) => rows.iter().map(|row| &row.note).collect(),
        Reply::Decisions(all) => all.iter().map(|it| &it.note).collect(),
        Reply::Show(shown) => shown.iter().map(|shown| &shown.note).collect(),
        Reply::Read(all) => {
            let documents = all.iter().flat_map(|reading| &reading.documents);
            documents.map(|shown| &shown.note).collect()
        }
        _ => Vec::new(),
    }
}

fn about_skipped<'a>(mut skipped: impl Iterator<Item = &'a Skipped>) -> Vec<Warning> {
    let named = skipped.by_ref().take(SKIPPED_NAMED).cloned();
    let mut warnings =
        Vec::from_iter(named.map(|Skipped { path, reason, .. }| Warning::Skipped { path, reason }));
    if let more @ 1.. = skipped.count() {
        warnings.push(Warning::MoreSkipped(more));
    }
    warnings
}

fn about_undated(undated: &[Undated]) -> Vec<Warning> {
    let mut warnings = Vec::from_iter(
        undated
            .iter()
            .take(UNDATED_NAMED)
            .cloned()
            .map(Warning::Undated),
    );
    if let more @ 1.. = undated.len().saturating_sub(UNDATED_NAMED) {
        warnings.push(Warning::MoreUndated(more));
    }
    warnings
}
