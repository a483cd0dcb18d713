//! Ranked notes as the hits that are reported.

use std::path::PathBuf;

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::bm25f::{Scorer, rarity};
use super::concepts::{Concept, Origin};
use super::rank::{Ranked, Ranking, rank};
use super::{Meaning, Query, passage};
use crate::catalog::{Catalog, Loaded, NoteInfo, Selection};
use crate::index::{Doc, Snapshot};
use crate::text::{fold, mask_secrets};

const RIVAL_SHARE: f32 = 0.68;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hit {
    #[serde(flatten)]
    pub note: NoteInfo,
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

/// One part of a score. A hit's parts add up to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contribution {
    pub signal: String,
    pub word: Option<String>,
    pub points: f32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Results<H = Hit> {
    pub hits: Vec<H>,
    /// Each word that no note holds, with the word that was found in its place.
    pub corrections: Vec<(String, String)>,
    /// The words that no note holds, and for which nothing stood in.
    pub absent: Vec<String>,
}

pub fn search(
    catalog: &Catalog,
    query: &Query,
    selection: &Selection,
    meaning: Option<&Meaning<'_>>,
    limit: usize,
    explain: bool,
) -> Result<Results> {
    let (mut notes, mut ranking) = rank(catalog, query, selection, meaning, limit)?;
    notes.truncate(limit);
    let mut hits = ranking.hits(catalog, selection, &notes);
    if explain {
        hits.iter_mut()
            .zip(ranking.explain(catalog, &notes)?)
            .for_each(|(hit, parts)| hit.explain = Some(parts));
    }
    Ok(ranking.results(hits, &notes, &catalog.snapshot))
}

pub fn hits_with_notes(
    catalog: &Catalog,
    query: &Query,
    selection: &Selection,
    meaning: Option<&Meaning<'_>>,
    limit: usize,
) -> Result<Vec<(Hit, Loaded)>> {
    let (notes, mut ranking) = rank(catalog, query, selection, meaning, limit)?;
    Ok(ranking
        .hits(catalog, selection, &notes)
        .into_iter()
        .zip(notes)
        .take(limit)
        .map(|(hit, ranked)| (hit, ranked.loaded))
        .collect())
}

/// The best notes for a prompt, each with whether it is likely to help.
pub fn likely_to_help(
    catalog: &Catalog,
    prompt: &Query,
    selection: &Selection,
    meaning: Option<&Meaning<'_>>,
    limit: usize,
) -> Result<Vec<(bool, Loaded)>> {
    let (notes, ranking) = rank(catalog, prompt, selection, meaning, limit)?;
    let sure = notes
        .iter()
        .take(limit)
        .find(|ranked| ranking.would_help(ranked, &catalog.snapshot));
    // Once one note is worth the interruption, a near rival costs little more.
    let least = sure.map_or(f32::INFINITY, |ranked| RIVAL_SHARE * ranked.points.total());
    let helps = |ranked: &Ranked| {
        ranked.points.total() >= least || ranking.would_help(ranked, &catalog.snapshot)
    };
    Ok(notes
        .into_iter()
        .take(limit)
        .map(|ranked| (helps(&ranked), ranked.loaded))
        .collect())
}

impl Ranking {
    pub(super) fn hits(
        &mut self,
        catalog: &Catalog,
        selection: &Selection,
        notes: &[Ranked],
    ) -> Vec<Hit> {
        let identity = |doc| catalog.snapshot.row(doc).identity;
        let mut copies: HashMap<u64, Vec<Doc>> = notes
            .iter()
            .map(|ranked| (identity(ranked.loaded.doc), Vec::new()))
            .collect();
        for (doc, row) in catalog.snapshot.rows() {
            if let Some(docs) = copies
                .get_mut(&row.identity)
                .filter(|_| selection.admits(row))
            {
                docs.push(doc);
            }
        }
        let hit = |Ranked {
                       loaded,
                       found,
                       points,
                       ..
                   }: &Ranked| {
            let passage = passage::best(
                &loaded.note,
                &found.body,
                &self.concepts,
                &self.required,
                &mut self.matcher,
            );
            let elsewhere = copies[&identity(loaded.doc)]
                .iter()
                .filter(|&&doc| catalog.place(doc).project != catalog.place(loaded.doc).project);
            let mut also_in: Vec<Copy> = elsewhere.filter_map(|&doc| copy(catalog, doc)).collect();
            also_in.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
            Hit {
                note: NoteInfo {
                    line: passage.line,
                    ..catalog.info(loaded)
                },
                score: points.total(),
                matches: passage::marks(&passage.text, &self.required, &mut self.matcher),
                snippet: passage.text,
                why: loaded
                    .note
                    .decision_at(passage.line)
                    .as_ref()
                    .unwrap_or(&loaded.note)
                    .reason()
                    .map(|reason| mask_secrets(reason).into_owned()),
                also_in,
                explain: None,
            }
        };
        notes.iter().map(hit).collect()
    }

    pub(super) fn results<H>(
        &self,
        hits: Vec<H>,
        notes: &[Ranked],
        snapshot: &Snapshot,
    ) -> Results<H> {
        let is_found = |at: usize| {
            notes
                .iter()
                .any(|ranked| ranked.found.all().any(|found| found.concept == at))
        };
        let is_absent = |&(at, concept): &(usize, &Concept)| {
            concept.weight >= 1.0 && concept.rarity >= rarity(0, snapshot) && !is_found(at)
        };
        let absent = self
            .concepts
            .iter()
            .enumerate()
            .filter(is_absent)
            .map(|(_, concept)| concept.typed.clone())
            .collect();
        Results {
            hits,
            corrections: self.corrections(notes),
            absent,
        }
    }

    /// Only guesses that led to one of `notes` are owned up to, in the spelling found there.
    fn corrections(&self, notes: &[Ranked]) -> Vec<(String, String)> {
        let mut corrections: Vec<(usize, String)> = Vec::new();
        for Ranked { loaded, found, .. } in notes {
            let note = &loaded.note;
            for (text, matches) in [
                (&*note.name, &found.name),
                (
                    note.description.as_deref().unwrap_or_default(),
                    &found.description,
                ),
                (&note.body, &found.body),
            ] {
                for guess in matches
                    .iter()
                    .filter(|found| matches!(found.origin, Origin::Correction | Origin::Completion))
                {
                    if corrections
                        .iter()
                        .all(|(concept, _)| *concept != guess.concept)
                    {
                        corrections.extend(
                            mask_secrets(text)
                                .get(guess.span.clone())
                                .map(|word| (guess.concept, fold(word))),
                        );
                    }
                }
            }
        }
        corrections.sort();
        corrections
            .into_iter()
            .map(|(concept, word)| (self.concepts[concept].typed.clone(), word))
            .collect()
    }

    fn explain(&mut self, catalog: &Catalog, notes: &[Ranked]) -> Result<Vec<Vec<Contribution>>> {
        let mut parts: HashMap<Doc, Vec<Contribution>> = notes
            .iter()
            .map(|ranked| (ranked.loaded.doc, Vec::new()))
            .collect();
        let mut scorer = Scorer::new(catalog);
        for concept in &mut self.concepts {
            let word = concept.typed.clone();
            let mut record = |signal: &str, doc, points: f32| {
                if let Some(parts) = parts.get_mut(&doc) {
                    parts.push(Contribution {
                        signal: signal.into(),
                        word: Some(word.clone()),
                        points,
                    });
                }
            };
            scorer.score(concept, |doc, points| record("word", doc, points))?;
            scorer.score_project(concept, |doc, points| record("project", doc, points))?;
        }
        let of_note =
            |Ranked { loaded, points, .. }: &Ranked| {
                let mut by_words = parts
                    .remove(&loaded.doc)
                    .filter(|_| points.words > 0.0)
                    .unwrap_or_default();
                // What scaled the note's points as a whole is shared out among its words.
                let scale = points.words / by_words.iter().map(|part| part.points).sum::<f32>();
                by_words.iter_mut().for_each(|part| part.points *= scale);
                let others = [
                    ("meaning", points.meaning),
                    ("passage", points.passage),
                    ("nearness", points.nearness),
                    ("name", points.name),
                    ("exact", points.exact),
                ];
                let others = others.into_iter().filter(|(_, points)| *points > 0.0).map(
                    |(signal, points)| Contribution {
                        signal: signal.into(),
                        word: None,
                        points,
                    },
                );
                by_words.into_iter().chain(others).collect()
            };
        Ok(notes.iter().map(of_note).collect())
    }
}

fn copy(catalog: &Catalog, doc: Doc) -> Option<Copy> {
    let project = catalog.project(doc);
    Some(Copy {
        id: catalog.id(doc),
        path: catalog.snapshot.path(doc).ok()?.into(),
        project: project.name.clone(),
        project_id: project.id.clone(),
    })
}
