//! Hands each request to the module that answers it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use foldhash::HashSet;

use super::refresh::{Engine, Fresh, Refresh};
use super::request::{Answer, IndexInfo, Overview, Reply, Request, RootInfo};
use crate::audit;
use crate::catalog::{Access, Catalog, Filter, Selection};
use crate::dupes;
use crate::index::{Progress, kind_hash};
use crate::inventory;
use crate::recall;
use crate::search::{self, Collection, Meaning, Query};
use crate::why;
use whydex_models::{Embedder, Vector, Vectors};
use whydex_sources::store::kept::Kept;
use whydex_sources::{Caution, Viewer};
use whydex_text::note::Source;

/// How many new notes a query embeds when there is no daemon to do it.
const EMBEDDED_PER_QUERY: usize = 4;
/// The part of the hook's deadline that the model may take.
const HOOK_PATIENCE: Duration = Duration::from_millis(200);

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
    catalog: &'a Catalog,
    turns: Option<&'a Catalog>,
    /// By their keys.
    turns_left_out: Vec<String>,
    embedding: Embedding,
    /// How long to wait for the model before answering by words.
    patience: Option<Duration>,
    warnings: Vec<String>,
    unknown_projects: Vec<String>,
}

impl Engine {
    /// Scans the disk, and answers with no daemon to help.
    pub fn scan_and_answer(
        &self,
        viewer: &Viewer,
        request: &Request,
        progress: Progress<'_>,
    ) -> Result<Answer> {
        let mut warnings = Vec::new();
        self.begin_loading_model(request, &mut warnings);
        let fresh = self.refresh(Refresh::Scan, progress)?;
        let mut answer = self.answer(viewer, request, &fresh, Embedding::AFewPerQuery)?;
        warnings.retain(|warning| !answer.warnings.contains(warning));
        answer.warnings.extend(warnings);
        Ok(answer)
    }

    fn begin_loading_model(&self, request: &Request, warnings: &mut Vec<String>) {
        let query = match request {
            Request::Search(asked) => &asked.query,
            Request::Why(asked) => &asked.query,
            Request::Recall(asked) => &asked.query,
            _ => return,
        };
        if !query.words_only
            && let Some(embedder) = self.semantic.models.embedder(warnings)
        {
            embedder.load_in_background();
        }
    }

    pub fn answer(
        &self,
        viewer: &Viewer,
        request: &Request,
        fresh: &Fresh,
        embedding: Embedding,
    ) -> Result<Answer> {
        let (catalog, turns) = (&fresh.catalog, fresh.turns.as_ref());
        let mut warnings = fresh.general_warnings();
        if !viewer.is_agent() {
            let cautions = catalog.layout.cautions.iter().filter(|it| match request {
                Request::Status(_) => true,
                Request::Projects(_) => !matches!(it, Caution::Unnamed(_)),
                _ => false,
            });
            warnings.extend(cautions.map(ToString::to_string));
        }
        // A hook has no time to spare for the backlog.
        let embedding = if matches!(request, Request::Recall(_)) {
            Embedding::InBackground
        } else {
            embedding
        };
        let mut this = Answering {
            engine: self,
            viewer,
            access: Access::of(viewer, &catalog.layout),
            catalog,
            turns,
            turns_left_out: Vec::new(),
            embedding,
            patience: matches!(request, Request::Recall(_)).then_some(HOOK_PATIENCE),
            warnings,
            unknown_projects: Vec::new(),
        };
        let reply = match request {
            Request::Search(asked) => {
                Reply::Search(this.ranked(&asked.query, |notes, turns| {
                    search::search(notes, turns, &asked.query, asked.limit, asked.explain)
                })?)
            }
            Request::Why(asked) => Reply::Why(this.why(asked)?),
            Request::List(asked) => {
                let listing = inventory::Listing {
                    filter: &asked.filter,
                    selection: &this.select(&asked.filter),
                    order: asked.order,
                    limit: asked.limit,
                };
                Reply::List(listing.of(fresh.catalogs()))
            }
            Request::Show(asked) => {
                if asked.raw {
                    viewer.ensure_owner("`--raw`")?;
                }
                let (note, visible) = (&asked.note, &this.visible());
                Reply::Show(inventory::show(fresh.catalogs(), note, visible, asked.raw)?)
            }
            Request::Projects(asked) => {
                let forced = asked.memory_forced;
                Reply::Projects(inventory::projects(catalog, turns, &this.access, forced))
            }
            Request::Status(_) => Reply::Status(this.overview(fresh)),
            Request::Dupes(asked) => Reply::Dupes(this.groups(asked)),
            Request::GroupsWithKeys(asked) => {
                let vectors = this.rule_vectors(false);
                let (vectors, visible) = (vectors.as_deref(), &this.visible());
                let groups = dupes::groups_with_keys(catalog, vectors, visible, &asked.keys);
                Reply::GroupsWithKeys(groups)
            }
            Request::Digest(asked) => {
                let selection = this.select(&asked.filter);
                let vectors = this.rule_vectors(asked.words_only);
                Reply::Digest(dupes::digest(
                    catalog,
                    &asked.filter,
                    &selection,
                    vectors.as_deref(),
                ))
            }
            Request::Pairs(asked) => {
                viewer.ensure_owner("listing every pair")?;
                let vectors = this.rule_vectors(asked.words_only);
                Reply::Pairs(dupes::candidate_pairs(catalog, vectors.as_deref()))
            }
            Request::Like(asked) => Reply::Like(this.ranked(&asked.query, |notes, _| {
                recall::like(notes, &asked.query, asked.threshold)
            })?),
            Request::Audit(asked) => {
                let kept = Kept::load(&self.setup.data_dir);
                this.warnings.extend(kept.warning.clone());
                let options = audit::Options {
                    checks: &asked.checks,
                    severity: asked.severity,
                    kept: &kept,
                    all: asked.all,
                    memory_forced: asked.memory_forced,
                    now: self.setup.clock.now(),
                };
                Reply::Audit(audit::audit(catalog, &this.select(&asked.filter), &options))
            }
            Request::Recall(asked) => {
                this.patience = this.patience.min(Some(fresh.time_left_for_hook()));
                Reply::Recall(this.recall(asked)?)
            }
            Request::Written(asked) => {
                Reply::Written(recall::written(catalog, &asked.path, &this.visible())?)
            }
            Request::Revision(_) => Reply::Revision(
                fresh
                    .catalogs()
                    .flat_map(|catalog| catalog.snapshot.rows())
                    .map(|(_, row)| row.stamp ^ row.content)
                    .fold(catalog.layout.digest, u64::wrapping_add),
            ),
        };
        this.warnings
            .extend(fresh.warnings_for(request, &reply, &this.access));
        let damage = turns.and_then(|turns| turns.archive.as_ref()?.damage());
        this.warnings
            .extend(damage.filter(|_| fresh.archive_problem.is_none()).cloned());
        Ok(Answer {
            reply,
            warnings: this.warnings,
            withholds: this.access.withholds_any(&catalog.layout),
            unknown_projects: this.unknown_projects,
            nothing_in: fresh.nothing_in(),
        })
    }
}

impl Fresh {
    /// Bringing the index up to date may have used the time that the hook's model was to have.
    fn time_left_for_hook(&self) -> Duration {
        /// The rest of the hook's deadline is for ranking and for starting the process.
        const REFRESH_AND_MODEL: Duration = Duration::from_millis(300);
        let report = &self.report;
        REFRESH_AND_MODEL.saturating_sub(report.walk + report.read + report.index + report.commit)
    }

    pub fn nothing_in(&self) -> Option<Vec<std::path::PathBuf>> {
        let has_no_turn = |turns: &Catalog| turns.snapshot.note_count() == 0;
        let is_empty = self.catalog.files().next().is_none() && self.turns.iter().all(has_no_turn);
        is_empty.then(|| {
            self.catalog
                .layout
                .roots
                .iter()
                .map(|(path, _)| path.clone())
                .collect()
        })
    }
}

impl Answering<'_> {
    fn visible(&self) -> Selection {
        Filter::default().select(&self.catalog.layout, &self.access)
    }

    fn select(&mut self, filter: &Filter) -> Selection {
        let layout = &self.catalog.layout;
        let selection = filter.select(layout, &self.access);
        let is_unused = |kind: &&String| {
            let hash = kind_hash(&kind.to_lowercase());
            let is_visible = |id| layout.place(id).is_some_and(|it| self.access.admits(it));
            let mut rows = self.catalog.snapshot.rows();
            !rows.any(|(_, row)| row.kind == hash && is_visible(row.place))
        };
        self.warnings.extend(
            filter
                .kinds
                .iter()
                .filter(is_unused)
                .map(|kind| format!("no note has the type {kind}")),
        );
        self.unknown_projects
            .clone_from(&selection.unknown_projects);
        selection
    }

    /// Whatever goes wrong with the model, the query is still answered by its words.
    fn ranked<R>(
        &mut self,
        query: &Query,
        answer: impl FnOnce(&Collection<'_>, Option<&Collection<'_>>) -> Result<R>,
    ) -> Result<R> {
        let mut selection = self.select(&query.filter);
        selection.leave_out_turns(&self.turns_left_out);
        let embedded = self.embedded(query);
        let turns = self.turns.filter(|_| selection.admits_turns());
        let vectors = |catalog: &Catalog| {
            let (embedder, query) = embedded.as_ref()?;
            Some((*query, embedder.vectors_of(catalog.holds_turns())))
        };
        let vectors = [vectors(self.catalog), turns.and_then(vectors)];
        let [of_notes, of_turns] = vectors.each_ref().map(|vectors| {
            let (query, vectors) = vectors.as_ref()?;
            Some(Meaning {
                query: *query,
                vectors,
            })
        });
        let notes = Collection {
            other: turns,
            ..Collection::new(self.catalog, &selection, of_notes.as_ref())
        };
        let turns = turns.map(|turns| Collection {
            other: Some(self.catalog),
            ..Collection::new(turns, &selection, of_turns.as_ref())
        });
        answer(&notes, turns.as_ref())
    }

    fn embedded(&mut self, query: &Query) -> Option<(Arc<Embedder>, Vector)> {
        let embedder = self.embedder(query.words_only)?;
        let vector = match self.patience {
            Some(patience) => embedder.embed_within(&query.text, patience),
            None => embedder.embed(&query.text).map(Some),
        };
        let warn = |error: &_| {
            self.warnings
                .push(format!("searching by words only: {error}"))
        };
        let vector = vector.inspect_err(warn).ok()??;
        self.embed_a_few();
        Some((embedder, vector))
    }

    fn recall(&mut self, asked: &super::Recall) -> Result<Vec<recall::Recalled>> {
        let archive = self.turns.and_then(|turns| turns.archive.as_ref());
        if let Some((archive, session)) = archive.zip(asked.session.as_ref()) {
            match archive.keys_in_session(session) {
                Ok(keys) => self.turns_left_out = keys,
                Err(_) => self.turns = None,
            }
        }
        let now = self.engine.setup.clock.now();
        self.ranked(&asked.query, |notes, turns| {
            recall::recall(notes, turns, &asked.query, now)
        })
    }

    /// If the reader fails, the other evidence decides.
    fn why(&mut self, asked: &super::Why) -> Result<why::WhyReply> {
        let (catalog, engine) = (self.catalog, self.engine);
        let selection = asked.query.filter.select(&catalog.layout, &self.access);
        let (asked_in, now) = (asked.asked_in.as_deref(), engine.setup.clock.now());
        let question = why::Question::understand(&asked.query, asked_in, catalog, &selection, now);
        let mut failure = None;
        let reply = self.ranked(&question.subject, |notes, turns| {
            let answer = |reader: Option<&dyn why::Reader>| {
                why::why(notes, turns, &question, reader, asked.length)
            };
            if notes.meaning.is_none() {
                return answer(None);
            }
            let reader = engine.semantic.models.reader();
            let answered = reader.and_then(|reader| answer(reader.as_deref().map(|it| it as _)));
            answered.or_else(|error| {
                failure = Some(format!("answering without the reader: {error}"));
                answer(None)
            })
        });
        self.warnings.extend(failure);
        reply
    }

    fn embedder(&mut self, words_only: bool) -> Option<Arc<Embedder>> {
        if words_only {
            return None;
        }
        self.engine.semantic.models.embedder(&mut self.warnings)
    }

    fn groups(&mut self, asked: &super::Dupes) -> Vec<dupes::Group> {
        let selection = self.select(&asked.filter);
        let involving = asked.involving.clone().map(|project| {
            let filter = Filter {
                projects: vec![project],
                ..Filter::default()
            };
            filter.select(&self.catalog.layout, &self.access)
        });
        if let Some(involving) = &involving {
            self.unknown_projects
                .extend_from_slice(&involving.unknown_projects);
        }
        let kept = Kept::load(&self.engine.setup.data_dir);
        self.warnings.extend(kept.warning.clone());
        let wanted = dupes::Wanted {
            filter: &asked.filter,
            selection: &selection,
            visible: &self.visible(),
            involving: involving.as_ref(),
            threshold: asked.threshold,
            kept: &kept,
            with_kept: asked.all,
        };
        let vectors = self.rule_vectors(asked.words_only);
        dupes::groups(self.catalog, vectors.as_deref(), &wanted)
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
        let backlog = self.engine.semantic.backlog(self.catalog);
        let (now, later) = backlog.split_at(backlog.len().min(EMBEDDED_PER_QUERY));
        let unembedded = self.engine.semantic.count_unembedded(self.catalog, later);
        if let Err(error) = self
            .engine
            .semantic
            .embed_notes(self.catalog, now, 2, &|_, _| {})
        {
            self.warnings.push(format!("{error:#}"));
        } else if unembedded > 50 {
            self.warnings.push(format!(
                "{unembedded} notes are found by their words only until `whydex index` embeds them"
            ));
        }
    }

    fn overview(&mut self, fresh: &Fresh) -> Overview {
        let Catalog {
            layout, snapshot, ..
        } = self.catalog;
        let mut files = [0; Source::ALL.len()];
        self.catalog
            .files()
            .filter(|&doc| self.access.admits(self.catalog.place(doc)))
            .for_each(|doc| files[snapshot.row(doc).source as usize] += 1);
        Overview {
            roots: layout
                .roots
                .iter()
                .map(|(path, label)| RootInfo {
                    path: path.clone(),
                    label: label.clone(),
                    exists: path.is_dir(),
                })
                .collect(),
            config: self.engine.setup.config_in_use(),
            projects: layout
                .places
                .iter()
                .filter(|place| self.access.admits(place))
                .map(|place| place.project)
                .collect::<HashSet<_>>()
                .len(),
            excluded_projects: layout.excluded_projects,
            notes: files[Source::Memory as usize] + files[Source::Agent as usize],
            files_by_source: Source::ALL
                .iter()
                .zip(files)
                .filter(|(source, _)| **source != Source::Conversation)
                .map(|(source, count)| (source.name().to_owned(), count))
                .collect::<BTreeMap<_, _>>(),
            index: IndexInfo {
                usage: self.engine.index_usage(),
                segments: snapshot.segment_count(),
            },
            skipped: fresh.skipped_for(&self.access).cloned().collect(),
            semantic: self
                .engine
                .semantic
                .status(self.catalog, self.turns, &mut self.warnings),
            archive: self.engine.archive_status(fresh, self.viewer),
        }
    }
}
