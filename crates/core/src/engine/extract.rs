//! Which extract a request needs, and the answer from one alone, as a server gives it.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::answer::Embedding;
use super::fresh::Fresh;
use super::refresh::Engine;
use super::request::{Answer, Reply, Request};
use super::warning::Warning;
use crate::catalog::{Catalog, Corpus, Filter};
use crate::index::{index_held_notes, index_held_turns};
use crate::inventory::projects_on_a_server;
use crate::search::Query;
use whydex_sources::remote::{Extract, ExtractRequest, ProjectChoice, Wanted};
use whydex_sources::{Setup, Viewer};
use whydex_text::note::Source;

/// So many are rescored or cut into passages, with a few to spare for copies.
const CANDIDATES: usize = 30;
/// The hook reads fewer, and has a deadline.
const CANDIDATES_FOR_A_PROMPT: usize = 12;

impl Request {
    /// `None` if it is about one machine's files.
    pub(super) fn extract(&self) -> Option<ExtractRequest> {
        let matching = |query: &Query, also: &[String], limit: usize| Wanted::Matching {
            texts: [&query.text].into_iter().chain(also).cloned().collect(),
            phrases: query.phrases.clone(),
            limit,
        };
        let named = |names: &[String], with_sessions| Wanted::Named {
            names: names.to_vec(),
            with_sessions,
        };
        let of_notes = || Vec::from_iter(Source::ALL.into_iter().filter(|it| it.has_files()));
        let everything = Filter::default();
        let mut filter = self.filter().unwrap_or(&everything).clone();
        let wanted = match self {
            Self::Search(it) => matching(&it.query, &[], it.limit.max(CANDIDATES)),
            Self::Recall(it) => matching(&it.query, &[], CANDIDATES_FOR_A_PROMPT),
            Self::Like(it) => {
                filter.sources = of_notes();
                matching(&it.query, &[], CANDIDATES)
            }
            Self::Relations(it) => {
                filter.sources = of_notes();
                Wanted::Matching {
                    texts: it.wordings.clone(),
                    phrases: Vec::new(),
                    limit: CANDIDATES,
                }
            }
            Self::Activity(it) => {
                filter = it.filter.clone();
                Wanted::Activity
            }
            Self::Why(super::Why { inquiry, .. })
            | Self::Evidence(super::Evidence { inquiry, .. }) => inquiry
                .target
                .is_none()
                .then(|| matching(&inquiry.query, &inquiry.also, CANDIDATES))?,
            Self::Show(it) => named(std::slice::from_ref(&it.note), false),
            Self::Read(it) => named(&it.names, it.context > 1),
            Self::ReadSession(it) => named(std::slice::from_ref(&it.session), true),
            Self::Log(it) => {
                filter = it.filter.clone();
                Wanted::Latest {
                    sessions: it.limit.saturating_add(1),
                    file: it.file.as_ref().map(|it| it.display().to_string()),
                }
            }
            Self::Decisions(_) => {
                // A decision of any day may be the one that replaces another.
                filter = Filter {
                    projects: filter.projects,
                    ..Filter::default()
                };
                Wanted::Decisions
            }
            Self::List(_)
            | Self::Dupes(_)
            | Self::Digest(_)
            | Self::UnjudgedRules(_)
            | Self::Undrafted(_)
            | Self::Audit(_) => Wanted::Notes,
            Self::Projects(_) => Wanted::Totals,
            _ => return None,
        };
        let choice = |name| ProjectChoice {
            name: Some(name),
            repositories: Vec::new(),
        };
        Some(ExtractRequest {
            wanted,
            only_colleagues: false,
            projects: filter.projects.into_iter().map(choice).collect(),
            sources: filter.sources,
            kinds: filter.kinds,
            agents: filter.agents,
            since: filter.since,
            until: filter.until,
        })
    }
}

impl Fresh {
    /// A note whose identity `is_known` is left out.
    pub(super) fn of_extract(
        mut extract: Extract,
        setup: &Setup,
        is_known: &dyn Fn(u64) -> bool,
    ) -> Result<Self> {
        let unpacked = extract.unpack(setup)?;
        let (layout, archive) = (Arc::new(unpacked.layout), Arc::new(unpacked.archive));
        let (notes, held) = index_held_notes(unpacked.notes, extract.notes, is_known)?;
        let turns = index_held_turns(&archive, extract.turns)?;
        let mut catalog = Catalog::new(Corpus::Notes, notes.into(), layout.clone());
        catalog.held_notes = held.into();
        Ok(Self {
            catalog,
            turns: Some(Catalog::new(Corpus::Turns(archive), turns.into(), layout)),
            records: None,
            team: None,
            is_capturing: false,
            archive_problem: None,
            drifts: Vec::new(),
            report: Default::default(),
            skipped: Vec::new(),
            warnings: Vec::from_iter(extract.shortfall.map(Warning::Remote)),
        })
    }
}

impl Engine {
    /// Nothing of this machine is read but the engine's own cache.
    pub fn answer_from_extract(
        &self,
        user: &str,
        request: &Request,
        gather: impl FnOnce(&ExtractRequest) -> Result<Extract>,
    ) -> Result<Answer> {
        let wanted = request.extract();
        let wanted = wanted.context("only the machine that has the files can answer that")?;
        if let Request::Why(super::Why { inquiry, .. })
        | Request::Evidence(super::Evidence { inquiry, .. }) = request
        {
            ensure!(inquiry.asked_in.is_none(), "a server has no working folder");
        }
        let extract = gather(&wanted)?;
        let counted = match request {
            Request::Projects(_) => {
                Some(Reply::Projects(projects_on_a_server(&extract.totals, user)))
            }
            Request::Activity(_) => Some(Reply::Activity(extract.activity.clone())),
            _ => None,
        };
        if let Some(reply) = counted {
            let warnings = Vec::new();
            return Ok(Answer { reply, warnings });
        }
        let unknown = extract.unknown_projects.iter();
        let unknown = Vec::from_iter(unknown.filter_map(|&at| wanted.projects[at].name.clone()));
        let mut fresh = Fresh::of_extract(extract, &self.setup, &|_| false)?;
        (fresh.warnings).extend(unknown.into_iter().map(Warning::UnknownProject));
        let viewer = Viewer::User(user.to_owned());
        self.answer(&viewer, request, &fresh, Embedding::InBackground)
    }
}
