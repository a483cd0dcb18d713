//! Ranked notes as the hits that are reported.

use std::path::PathBuf;

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::collection::Collection;
use super::concept::Origin;
use super::explain::{Contribution, explanations};
use super::load::MAX_READ_FOR_PHRASES;
use super::query::Query;
use super::rescore::Ranked;
use super::snippet::snippet;
use super::understand::{Intent, Understood};
use crate::catalog::{Catalog, DocumentInfo, Loaded};
use crate::index::Doc;
use crate::weights::Example;
use whydex_text::{fold, highlight};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hit {
    #[serde(flatten)]
    pub note: DocumentInfo,
    pub score: f32,
    pub snippet: String,
    /// Byte ranges within `snippet`.
    pub matches: Vec<[usize; 2]>,
    pub why: Option<String>,
    pub also_in: Vec<Copy>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explain: Option<Vec<Contribution>>,
}

/// The same note in another project.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Copy {
    pub id: String,
    pub path: PathBuf,
    pub project: String,
    pub project_id: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Results<H = Hit> {
    pub hits: Vec<H>,
    /// Each word that no note holds, with the word that was found in its place.
    pub corrections: Vec<(String, String)>,
    /// The words that no note holds, and for which nothing stood in.
    pub absent: Vec<String>,
    /// How many notes were read for a phrase, if others that might hold it were not.
    pub stopped_after: Option<usize>,
    pub has_searched_turns: bool,
}

/// The hits of one collection, and the weight of the query there, by which its scores are scaled.
pub(super) fn search_in(
    collection: &Collection<'_>,
    query: &Query,
    limit: usize,
    explain: bool,
) -> Result<(Results, f32)> {
    let ranking = collection.rank(query, Intent::Lookup, limit)?;
    let (query, found) = (&ranking.query, ranking.best(limit));
    let mut hits = hits(collection, query, &found);
    if explain {
        let explanations = explanations(collection, query, &found)?;
        for (hit, parts) in hits.iter_mut().zip(explanations) {
            hit.explain = Some(parts);
        }
    }
    let has_stopped = ranking.is_incomplete && found.len() < limit;
    let results = Results {
        stopped_after: has_stopped.then_some(MAX_READ_FOR_PHRASES),
        ..Results::new(hits, query, &found)
    };
    Ok((results, query.total_idf))
}

pub fn hits_with_notes(
    notes: &Collection<'_>,
    query: &Query,
    limit: usize,
) -> Result<Vec<(Hit, Loaded)>> {
    let ranking = notes.rank(query, Intent::Lookup, limit)?;
    let hits = hits(notes, &ranking.query, &ranking.best(limit));
    let loaded = ranking.documents.into_iter().map(|ranked| ranked.loaded);
    Ok(hits.into_iter().zip(loaded).collect())
}

/// The rescored documents with their signals, from which `eval/` fits the ranking.
pub fn ranking_examples(collection: &Collection<'_>, query: &Query) -> Result<Vec<Example>> {
    let ranking = collection.rank(query, Intent::Lookup, 1)?;
    let example = |ranked: Ranked| Example::new(ranked.loaded.label(), ranked.signals);
    Ok(ranking.documents.into_iter().map(example).collect())
}

pub fn hits(notes: &Collection<'_>, query: &Understood, found: &[&Ranked]) -> Vec<Hit> {
    let catalog = notes.catalog;
    let identity = |ranked: &Ranked| catalog.snapshot.row(ranked.loaded.doc).identity;
    let mut copies: HashMap<u64, Vec<Doc>> = found
        .iter()
        .map(|ranked| (identity(ranked), Vec::new()))
        .collect();
    let identities: Vec<u64> = copies.keys().copied().collect();
    for doc in catalog.snapshot.docs_identified_by(&identities) {
        let row = catalog.snapshot.row(doc);
        if let Some(docs) = copies.get_mut(&row.identity)
            && notes.admits(row)
        {
            docs.push(doc);
        }
    }
    let hit = |ranked: &Ranked| {
        let Loaded {
            doc,
            document: note,
            ..
        } = &ranked.loaded;
        let snippet = snippet(note, &ranked.matches.body, query);
        let why = match note.prompt() {
            "" => note.reason_at(snippet.line),
            _ => note.reason().map(str::to_owned),
        };
        Hit {
            note: DocumentInfo {
                line: ranked.loaded.reported_line(snippet.line),
                ..catalog.info(&ranked.loaded)
            },
            score: ranked.score,
            matches: highlight(
                &snippet.text,
                |term| query.matcher.has_term(term),
                &query.required,
            ),
            snippet: snippet.text,
            why,
            also_in: in_other_projects(catalog, *doc, &copies[&identity(ranked)]),
            explain: None,
        }
    };
    found.par_iter().with_min_len(4).copied().map(hit).collect()
}

fn in_other_projects(catalog: &Catalog, original: Doc, copies: &[Doc]) -> Vec<Copy> {
    let mut others = Vec::new();
    for &doc in copies {
        let project = catalog.project(doc);
        if project.id != catalog.project(original).id
            && let Ok(path) = catalog.path(doc)
        {
            others.push(Copy {
                id: catalog.id(doc),
                path,
                project: project.name.clone(),
                project_id: project.id.clone(),
            });
        }
    }
    others.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    others
}

impl<H> Results<H> {
    /// The start of a sentence that says that nothing was found.
    pub fn no_document(&self) -> &'static str {
        if self.has_searched_turns {
            "No note or conversation"
        } else {
            "No note"
        }
    }

    /// Adds what the search of another collection learned of the query's words.
    pub fn reconcile_with(&mut self, other: &Self) {
        let lacks = |results: &Self, word: &String| {
            let mut corrected = results.corrections.iter().map(|(typed, _)| typed);
            results.absent.contains(word) || corrected.any(|typed| typed == word)
        };
        for (typed, found) in &other.corrections {
            if self.absent.contains(typed) {
                self.corrections.push((typed.clone(), found.clone()));
            }
        }
        self.corrections.retain(|(typed, _)| lacks(other, typed));
        self.absent.retain(|word| other.absent.contains(word));
        self.stopped_after = self.stopped_after.or(other.stopped_after);
    }

    pub fn remarks_on_corrections(&self) -> Vec<String> {
        let remark = |(typed, found): &(String, String)| {
            format!(
                "{} has \"{typed}\"; searched for \"{found}\".",
                self.no_document()
            )
        };
        self.corrections.iter().map(remark).collect()
    }

    pub fn new(hits: Vec<H>, query: &Understood, found: &[&Ranked]) -> Self {
        let (mut corrections, mut absent) = (Vec::new(), Vec::new());
        for (at, concept) in query.concepts.iter().enumerate() {
            if concept.is_held || concept.weight < 1.0 {
                continue;
            }
            let mut stand_ins = found.iter().filter_map(|ranked| stand_in(ranked, at));
            match stand_ins.next() {
                Some((Origin::Guess, word)) => corrections.push((concept.typed.clone(), word)),
                Some(_) => {}
                None => absent.push(concept.typed.clone()),
            }
        }
        Self {
            hits,
            corrections,
            absent,
            stopped_after: None,
            has_searched_turns: false,
        }
    }
}

/// The word by which the note matched a concept, as it is spelled there.
fn stand_in(ranked: &Ranked, concept: usize) -> Option<(Origin, String)> {
    let (text, matches) = (&ranked.loaded.document, &ranked.matches);
    let fields = [
        (&*text.name, &matches.name),
        (
            text.description.as_deref().unwrap_or_default(),
            &matches.description,
        ),
        (&text.body, &matches.body),
    ];
    fields.into_iter().find_map(|(text, matches)| {
        let found = matches.iter().find(|found| found.concept == concept)?;
        Some((found.origin, fold(&text[found.span.clone()])))
    })
}
