//! Hands each request to the module that answers it.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::fresh::Fresh;
use super::refresh::{Engine, Refresh};
use super::request::{self, Answer, Reply, Request};
use super::warning::Warning;
use crate::catalog::{Access, Catalog, Filter, Selection, may_be_a_hash};
use crate::index::{Progress, kind_hash};
use crate::search::{self, Collection, Query};
use crate::{audit, decisions, dupes, inventory, lines, recall, why};
use whydex_models::{Embedder, Vector, Vectors};
use whydex_sources::store::kept::Kept;
use whydex_sources::{Caution, Viewer};
use whydex_text::note::Source;

/// How many new notes a query embeds when there is no daemon to do it.
const EMBEDDED_PER_QUERY: usize = 4;
const MAX_UNEMBEDDED_IN_SILENCE: usize = 50;
/// The part of the hook's deadline that the model may take, and that it and the refresh may.
const HOOK_PATIENCE: Duration = Duration::from_millis(200);
const HOOK_PATIENCE_WITH_REFRESH: Duration = Duration::from_millis(300);

/// Who gives new notes their vectors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Embedding {
    InBackground,
    AFewPerQuery,
}

struct Answering<'a> {
    engine: &'a Engine,
    viewer: &'a Viewer,
    access: Access,
    fresh: &'a Fresh,
    notes: &'a Catalog,
    embedding: Embedding,
    warnings: Vec<Warning>,
}

impl Engine {
    /// Scans the disk, and answers with no daemon to help.
    pub fn scan_and_answer(
        &self,
        viewer: &Viewer,
        asked_in: &Path,
        request: &Request,
        progress: Progress<'_>,
    ) -> Result<Answer> {
        let mut warnings = Vec::new();
        if request.query().is_some_and(|query| !query.words_only)
            && let Some(embedder) = self.semantic.embedder(&mut warnings)
        {
            embedder.load_in_background();
        }
        let mut fresh = self.refresh(Refresh::Scan, progress)?;
        self.ask_team(&mut fresh, viewer, asked_in, request);
        let mut answer = self.answer(viewer, request, &fresh, Embedding::AFewPerQuery)?;
        warnings.retain(|warning| !answer.warnings.contains(warning));
        answer.warnings.extend(warnings);
        Ok(answer)
    }

    pub fn answer(
        &self,
        viewer: &Viewer,
        request: &Request,
        fresh: &Fresh,
        embedding: Embedding,
    ) -> Result<Answer> {
        let mut answering = Answering {
            engine: self,
            viewer,
            access: Access::of(viewer, &fresh.catalog.layout),
            fresh,
            notes: &fresh.catalog,
            embedding,
            warnings: fresh.general_warnings(),
        };
        if answering.access.withholds_any(&fresh.catalog.layout) {
            answering.warnings.insert(0, Warning::Withheld);
        }
        let reply = answering.reply(request)?;
        let mut warnings = answering.warnings;
        warnings.extend(fresh.warnings_for(request, &reply, &answering.access));
        if fresh.archive_problem.is_none() {
            let damage = fresh.archive().and_then(|archive| archive.damage());
            warnings.extend(damage.cloned().map(Warning::Archive));
        }
        Ok(Answer { reply, warnings })
    }
}

impl Answering<'_> {
    fn reply(&mut self, request: &Request) -> Result<Reply> {
        let (engine, fresh, notes) = (self.engine, self.fresh, self.notes);
        Ok(match request {
            Request::Search(asked) => Reply::Search(self.ranked(&asked.query, |all| {
                search::search(all, &asked.query, asked.limit, asked.explain)
            })?),
            Request::Like(asked) => Reply::Like(self.like(asked)?),
            Request::Why(asked) => Reply::Why(self.with_evidence(&asked.inquiry, |evidence| {
                why::why(evidence, asked.length, asked.verdict.as_ref())
            })?),
            Request::Evidence(asked) => Reply::Evidence(
                self.with_evidence(&asked.inquiry, |it| why::pages(it, asked.pages))?,
            ),
            Request::IsHidden(asked) => Reply::IsHidden(lines::Scope::hides(
                &asked.path,
                self.viewer,
                notes,
                &self.visible(),
            )),
            Request::Languages(asked) => {
                let (question, selection) = self.understand(&asked.inquiry)?;
                Reply::Languages(why::languages(
                    fresh.ranked_catalogs(),
                    &selection,
                    &question.allowed,
                ))
            }
            Request::Recall(asked) => Reply::Recall(self.recall(asked)?),
            Request::Written(asked) => {
                Reply::Written(recall::written(notes, &asked.path, &self.visible())?)
            }
            Request::List(asked) => Reply::List(self.list(asked)?),
            Request::Show(asked) => Reply::Show(self.show(asked)?),
            Request::Read(asked) => Reply::Read(self.read(asked)?),
            Request::ReadSession(asked) => Reply::ReadSession(self.first_reading(|it| {
                inventory::read_session(
                    it.turns.as_ref(),
                    &asked.session,
                    asked.page,
                    &self.visible(),
                )
            })?),
            Request::Relations(asked) => {
                Reply::Relations(inventory::related(notes, &asked.note, &self.visible())?)
            }
            Request::Activity(asked) => {
                let (turns, selection) = (fresh.turns.as_ref(), self.select(&asked.filter));
                Reply::Activity(inventory::activity(turns, &selection, &asked.filter))
            }
            Request::Log(asked) => Reply::Log(self.log(asked)?),
            Request::Decisions(asked) => Reply::Decisions(self.decisions(asked)?),
            Request::UnreadTurns(asked) => Reply::UnreadTurns(self.with_decisions(
                &asked.filter,
                true,
                usize::MAX,
                |all, selection| all.unjudged(selection, &asked.allowed),
            )?),
            Request::Projects(asked) => {
                self.caution(|it| !matches!(it, Caution::Unnamed(_)));
                let (turns, forced) = (fresh.turns.as_ref(), asked.memory_forced);
                Reply::Projects(inventory::projects(notes, turns, &self.access, forced))
            }
            Request::ProjectNames(_) => {
                let places = notes.layout.places.iter().chain(&notes.layout.turn_places);
                let admitted = places.filter(|it| self.access.admits(it));
                Reply::ProjectNames(
                    admitted
                        .map(|it| notes.layout.project_of(it).name.clone())
                        .collect(),
                )
            }
            Request::Status(_) => {
                self.caution(|_| true);
                Reply::Status(engine.overview(fresh, &self.access, &mut self.warnings))
            }
            Request::ArchiveState(_) => {
                Reply::ArchiveState(engine.verified_archive_status(fresh, &self.access))
            }
            Request::Dupes(asked) => Reply::Dupes(self.groups(asked)),
            Request::GroupsWithKeys(asked) => {
                let (vectors, visible) = (self.rule_vectors(false), &self.visible());
                Reply::GroupsWithKeys(dupes::groups_with_keys(
                    notes,
                    vectors.as_deref(),
                    visible,
                    &asked.keys,
                    &self.verdicts(),
                ))
            }
            Request::Digest(asked) => {
                let (selection, vectors) = (
                    self.select(&asked.filter),
                    self.rule_vectors(asked.words_only),
                );
                Reply::Digest(dupes::digest(
                    notes,
                    &asked.filter,
                    &selection,
                    vectors.as_deref(),
                ))
            }
            Request::UnjudgedRules(asked) => Reply::UnjudgedRules(self.unjudged(asked)),
            Request::Undrafted(asked) => {
                let mut groups = self.groups(&request::Dupes::usual(asked.filter.clone()));
                groups.retain(|group| asked.keys.is_empty() || asked.keys.contains(&group.key));
                Reply::Undrafted(dupes::pending_drafts(notes, &groups))
            }
            Request::Audit(asked) => Reply::Audit(self.audit(asked)),
            Request::CatchUp(_) => Reply::CatchUp(self.embedder(false).is_some()),
            Request::Revision(_) => {
                let rows = fresh.catalogs().flat_map(|it| it.snapshot.rows());
                let states = rows.map(|(_, row)| row.stamp ^ row.content);
                Reply::Revision(states.fold(notes.layout.digest, u64::wrapping_add))
            }
        })
    }

    /// A caution names the rules, so only the owner is given it.
    fn caution(&mut self, is_wanted: impl Fn(&Caution) -> bool) {
        if self.access.is_owners() {
            let cautions = self.notes.layout.cautions.iter().filter(|it| is_wanted(it));
            self.warnings
                .extend(cautions.map(|it| Warning::Rule(it.to_string())));
        }
    }

    fn visible(&self) -> Selection {
        self.with_team(Filter::default().select(&self.notes.layout, &self.access))
    }

    fn with_team(&self, mut selection: Selection) -> Selection {
        if let Some(team) = self.fresh.of_team() {
            selection.admit_extract(&team.catalog.layout);
        }
        selection
    }

    fn select(&mut self, filter: &Filter) -> Selection {
        let layout = &self.notes.layout;
        let selection = self.with_team(filter.select(layout, &self.access));
        for kind in filter
            .kinds
            .iter()
            .filter(|_| !layout.is_extract && self.fresh.team.is_none())
        {
            let hash = kind_hash(&kind.to_lowercase());
            let is_visible = |id| layout.place(id).is_some_and(|it| self.access.admits(it));
            let mut rows = self.notes.snapshot.rows();
            if !rows.any(|(_, row)| row.kind == hash && is_visible(row.place)) {
                self.warnings.push(Warning::UnknownType(kind.clone()));
            }
        }
        let of_team = self.fresh.team.iter().flat_map(|it| &it.known_projects);
        let mut unknown = selection.unknown_projects.clone();
        unknown.retain(|name| !of_team.clone().any(|known| known == name));
        let unknown = unknown.into_iter();
        self.warnings.extend(unknown.map(Warning::UnknownProject));
        selection
    }

    fn kept(&mut self) -> Kept {
        let kept = Kept::load(&self.engine.setup.data_dir);
        self.warnings
            .extend(kept.warning.clone().map(Warning::DataFile));
        kept
    }

    fn ranked<R>(
        &mut self,
        query: &Query,
        answer: impl FnOnce(&[Collection<'_>]) -> Result<R>,
    ) -> Result<R> {
        let selection = self.select(&query.filter);
        self.ranked_among(&selection, query, answer)
    }

    fn ranked_among<R>(
        &mut self,
        selection: &Selection,
        query: &Query,
        answer: impl FnOnce(&[Collection<'_>]) -> Result<R>,
    ) -> Result<R> {
        let embedded = self.embedded(query, None);
        let mut selection = selection.clone();
        let commits = self.commits(&mut selection)?;
        let selection = self.with_team(selection);
        let catalogs = self.fresh.ranked_catalogs().chain(&commits);
        answer(&Collection::all(catalogs, &selection, embedded))
    }

    fn commits(&mut self, selection: &mut Selection) -> Result<Option<Catalog>> {
        (self.engine).commits(&self.notes.layout, selection, &mut self.warnings)
    }

    fn like(&mut self, asked: &request::Like) -> Result<Vec<recall::LikeHit>> {
        let selection = self.select(&asked.query.filter);
        let embedded = self.embedded(&asked.query, None);
        let all = Collection::all(self.fresh.catalogs(), &selection, embedded);
        recall::like(&all[0], &asked.query, asked.threshold)
    }

    /// Whatever goes wrong with the model, or if it takes longer than `patience`, the query is still
    /// answered by its words.
    fn embedded(
        &mut self,
        query: &Query,
        patience: Option<Duration>,
    ) -> Option<(Arc<Embedder>, Vector)> {
        let embedder = self.embedder(query.words_only)?;
        let vector = match patience {
            Some(patience) => embedder.embed_within(&query.text, patience),
            None => embedder.embed(&query.text).map(Some),
        };
        if let Err(error) = &vector {
            self.warnings
                .push(Warning::Model(format!("searching by words only: {error}")));
        }
        let vector = vector.ok()??;
        // Whoever is in a hurry has no time for the backlog.
        if patience.is_none() {
            self.embed_a_few();
        }
        Some((embedder, vector))
    }

    fn recall(&mut self, asked: &request::Recall) -> Result<Vec<recall::Recalled>> {
        let mut selection = self.select(&asked.query.filter).without_rewound_turns();
        let known = recall::Known::of(&asked.listener, &self.notes.layout, &mut selection);
        let mut selection = self.with_team(selection);
        let session = asked.listener.session.as_ref();
        if let Some((archive, session)) = self.fresh.archive().zip(session) {
            match archive.keys_in_session(session) {
                Ok(keys) => selection.leave_out_turns(&keys),
                Err(_) => selection.leave_out_all_turns(),
            }
        }
        let report = &self.fresh.report;
        let refreshing = report.walk + report.read + report.index + report.commit;
        let patience = HOOK_PATIENCE.min(HOOK_PATIENCE_WITH_REFRESH.saturating_sub(refreshing));
        let embedded = self.embedded(&asked.query, Some(patience));
        let collections = Collection::all(self.fresh.ranked_catalogs(), &selection, embedded);
        let now = self.engine.setup.clock.now();
        recall::recall_beyond(&known, &collections, &asked.query, now)
    }

    fn understand(&mut self, inquiry: &why::Inquiry) -> Result<(why::Question, Selection)> {
        let selection = self.select(&inquiry.query.filter).without_rewound_turns();
        let selection = selection.with_promoted_notes();
        let team = self.fresh.of_team().map(|it| &*it.catalog.layout);
        let question = why::Question::understand(inquiry, self.notes, team, &selection)?;
        Ok((question, selection))
    }

    fn with_evidence<R>(
        &mut self,
        inquiry: &why::Inquiry,
        answer: impl FnOnce(why::Evidence<'_>) -> Result<R>,
    ) -> Result<R> {
        let (question, selection) = self.understand(inquiry)?;
        if let Some(target) = &inquiry.target {
            let (notes, mut turns) = (self.notes, self.fresh.turns.as_ref());
            let visible = self.visible().without_rewound_turns();
            let scope = lines::Scope::of(
                &target.path,
                self.viewer,
                notes,
                turns,
                &visible,
                &selection,
            )?;
            let mut traced = lines::trace(target, &scope, &question.allowed)?;
            let theirs = self.fresh.of_team().and_then(|it| it.turns.as_ref());
            if !traced.has_a_writer() && theirs.is_some_and(|it| it.files().next().is_some()) {
                let scope = lines::Scope {
                    turns: theirs,
                    ..scope
                };
                let by_the_team = lines::trace(target, &scope, &question.allowed)?;
                if by_the_team.has_a_writer() {
                    (traced, turns) = (by_the_team, theirs);
                }
            }
            let question = question.about(inquiry, target, &traced);
            let all = Collection::all([notes].into_iter().chain(turns), &selection, None);
            self.warnings
                .retain(|it| !matches!(it, Warning::NoMemory(_)));
            return answer(why::Evidence::of_traced(&all, &question, &traced)?);
        }
        self.ranked_among(&selection, &question.subject, |all| {
            answer(why::Evidence::gather(all, &question)?)
        })
    }

    fn list(&mut self, asked: &request::List) -> Result<Vec<inventory::Listed>> {
        let mut selection = self.select(&asked.filter);
        let commits = match asked.filter.sources.contains(&Source::Commit) {
            true => self.commits(&mut selection)?,
            false => None,
        };
        let listing = inventory::ListOptions {
            filter: &asked.filter,
            selection: &selection,
            order: asked.order,
            limit: asked.limit,
        };
        Ok(listing.of(self.fresh.catalogs().chain(&commits)))
    }

    fn show(&mut self, asked: &request::Show) -> Result<Option<inventory::Shown>> {
        if asked.raw {
            self.viewer.ensure_owner("`--raw`")?;
        }
        match inventory::show(
            (self.fresh.catalogs())
                .chain(self.fresh.of_team().into_iter().flat_map(Fresh::catalogs)),
            &asked.note,
            &self.visible(),
            asked.raw,
        )? {
            None => self.show_commit(&asked.note),
            shown => Ok(shown),
        }
    }

    fn show_commit(&mut self, name: &str) -> Result<Option<inventory::Shown>> {
        if !may_be_a_hash(name) {
            return Ok(None);
        }
        let mut visible = self.visible();
        let commits = self.commits(&mut visible)?;
        inventory::show(commits.iter(), name, &visible, false)
    }

    fn read(&mut self, asked: &request::Read) -> Result<Vec<inventory::Reading>> {
        if asked.raw {
            self.viewer.ensure_owner("`--raw`")?;
        }
        let visible = self.visible();
        let read = |name: &String| {
            let mut read = self.first_reading(|it| {
                let (notes, turns) = (&it.catalog, it.turns.as_ref());
                inventory::read(notes, turns, name, asked.context, &visible, asked.raw)
            })?;
            if read.documents.is_empty() {
                read.documents.extend(self.show_commit(name)?);
            }
            Ok(read)
        };
        asked.names.iter().map(read).collect()
    }

    /// What this machine has under a name, or else what the team has.
    fn first_reading(
        &self,
        read: impl Fn(&Fresh) -> Result<inventory::Reading>,
    ) -> Result<inventory::Reading> {
        match (read(self.fresh)?, self.fresh.of_team()) {
            (own, Some(team)) if own.documents.is_empty() => read(team),
            (own, _) => Ok(own),
        }
    }

    fn log(&mut self, asked: &request::Log) -> Result<inventory::Log> {
        // Where notes are looked for has no bearing on sessions.
        self.warnings
            .retain(|it| !matches!(it, Warning::NoMemory(_)));
        let options = inventory::LogOptions {
            selection: &self.select(&asked.filter),
            visible: &self.visible(),
            names_projects: !asked.filter.projects.is_empty(),
            file: asked.file.as_deref(),
            folder: &asked.folder,
            limit: asked.limit,
        };
        let own = options.of(self.fresh.turns.as_ref())?;
        let Some(team) = &self.fresh.team else {
            return Ok(own);
        };
        let file = team.file.as_deref();
        let theirs = inventory::LogOptions { file, ..options }.of(team.fresh.turns.as_ref())?;
        Ok(own.joined(theirs, asked.limit))
    }

    fn decisions(&mut self, asked: &request::Decisions) -> Result<Vec<decisions::Decision>> {
        let (team, now) = (self.fresh.of_team(), self.engine.setup.clock.now());
        let scope = self.visible().without_rewound_turns();
        let wanted = asked.at_least.unwrap_or(usize::MAX);
        let mut depth = wanted.saturating_add(1);
        loop {
            let enough = |own: decisions::Gathered<'_>, selection: &Selection| {
                let (is_whole, mut all) = (own.is_whole(), own.list(selection, asked.status));
                if !is_whole && decisions::Decision::with_alternatives(&all).count() < wanted {
                    return Ok(None);
                }
                if let Some(team) = team {
                    let theirs = decisions::Gathered::new(
                        team,
                        &scope,
                        Default::default(),
                        now,
                        usize::MAX,
                    )?;
                    all.extend(theirs.list(selection, asked.status));
                    all.sort_by_key(|it| Reverse(it.note.modified));
                }
                Ok(Some(all))
            };
            match self.with_decisions(&asked.filter, asked.with_verdicts, depth, enough)? {
                Some(all) => return Ok(all),
                None => depth = depth.saturating_mul(4),
            }
        }
    }

    fn with_decisions<R>(
        &mut self,
        filter: &Filter,
        with_verdicts: bool,
        depth: usize,
        answer: impl FnOnce(decisions::Gathered<'_>, &Selection) -> Result<R>,
    ) -> Result<R> {
        let projects = Filter {
            projects: filter.projects.clone(),
            ..Filter::default()
        };
        let scope = projects.select(&self.notes.layout, &self.access);
        let (scope, setup) = (scope.without_rewound_turns(), &self.engine.setup);
        let verdicts = match with_verdicts {
            true => decisions::Verdicts::load(setup),
            false => decisions::Verdicts::default(),
        };
        let all = decisions::Gathered::new(self.fresh, &scope, verdicts, setup.clock.now(), depth)?;
        answer(all, &self.select(filter))
    }

    fn audit(&mut self, asked: &request::Audit) -> Vec<audit::Finding> {
        let options = audit::Options {
            checks: &asked.checks,
            severity: asked.severity,
            kept: &self.kept(),
            all: asked.all,
            memory_forced: asked.memory_forced,
            now: self.engine.setup.clock.now(),
        };
        audit::audit(self.notes, &self.select(&asked.filter), &options)
    }

    fn groups(&mut self, asked: &request::Dupes) -> Vec<dupes::Group> {
        let selection = self.select(&asked.filter);
        let involving = asked.involving.clone().map(|project| {
            self.select(&Filter {
                projects: vec![project],
                ..Filter::default()
            })
        });
        let wanted = dupes::Wanted {
            filter: &asked.filter,
            selection: &selection,
            visible: &self.visible(),
            involving: involving.as_ref(),
            threshold: asked.threshold,
            kept: &self.kept(),
            with_kept: asked.all,
            verdicts: &match asked.with_verdicts {
                true => self.verdicts(),
                false => dupes::Verdicts::default(),
            },
        };
        let vectors = self.rule_vectors(asked.words_only);
        dupes::groups(self.notes, vectors.as_deref(), &wanted)
    }

    fn unjudged(&mut self, asked: &request::UnjudgedRules) -> dupes::Pending {
        let (layout, mut sendable) = (&self.notes.layout, self.visible());
        if let Some(names) = &asked.allowed {
            let allowed = names
                .iter()
                .flat_map(|it| layout.projects_called_exactly(it));
            let allowed: Vec<usize> = allowed.collect();
            sendable.keep_places(layout, |place| {
                place.private_to.iter().all(|it| allowed.contains(it))
            });
        }
        let scope = dupes::RuleScope {
            filter: &asked.filter,
            selection: &self.select(&asked.filter),
            sendable: &sendable,
        };
        dupes::pending(self.notes, &scope, &self.verdicts())
    }

    fn verdicts(&self) -> dupes::Verdicts {
        dupes::Verdicts::load(&self.engine.setup.cache_dir)
    }

    fn embedder(&mut self, words_only: bool) -> Option<Arc<Embedder>> {
        if words_only {
            return None;
        }
        self.engine.semantic.embedder(&mut self.warnings)
    }

    fn rule_vectors(&mut self, words_only: bool) -> Option<Arc<Vectors>> {
        let embedder = self.embedder(words_only)?;
        self.embed_a_few();
        Some(embedder.vectors())
    }

    fn embed_a_few(&mut self) {
        if self.embedding == Embedding::InBackground {
            return;
        }
        let semantic = &self.engine.semantic;
        let backlog = semantic.backlog(self.notes);
        let (now, later) = backlog.split_at(backlog.len().min(EMBEDDED_PER_QUERY));
        let unembedded = semantic.count_unembedded(self.notes, later);
        if let Err(error) = semantic.embed_documents(self.notes, now, 2, &|_, _| {}) {
            self.warnings.push(Warning::Model(format!("{error:#}")));
        } else if unembedded > MAX_UNEMBEDDED_IN_SILENCE {
            self.warnings.push(Warning::Unembedded(unembedded));
        }
    }
}
