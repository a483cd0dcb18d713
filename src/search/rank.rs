//! From a query to its best notes, in order.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::Query;
use super::bm25f::{Scorer, docs_holding};
use super::closeness::{Found, Identifier, whole_text};
use super::concepts::{Concept, concepts};
use super::matches::{Match, Matcher};
use super::meaning::{Fused, Meaning};
use super::order::BestFirst;
use crate::catalog::{Catalog, Loaded, Selection};
use crate::index::{Doc, Row, Snapshot, Zone};
use crate::note::{Link, Source, links};
use crate::text::{Literal, Role, Stemmer, tokenize};

/// Prose in a MEMORY.md mostly repeats what some note says better.
const MEMORY_INDEX_WEIGHT: f32 = 0.7;
/// So many of the best notes are read, to see how closely they hold the query.
const EXAMINED: usize = 24;
const CLOSENESS_WEIGHT: f32 = 0.5;

#[derive(Clone, Copy, Default)]
pub(super) struct Points {
    pub words: f32,
    pub meaning: f32,
    pub passage: f32,
    pub nearness: f32,
    pub name: f32,
    pub exact: f32,
}

impl Points {
    fn scaled(self, by: f32) -> Self {
        let [words, meaning, passage, nearness, name, exact] = [
            self.words,
            self.meaning,
            self.passage,
            self.nearness,
            self.name,
            self.exact,
        ]
        .map(|points| points * by);
        Self {
            words,
            meaning,
            passage,
            nearness,
            name,
            exact,
        }
    }

    pub fn total(&self) -> f32 {
        self.words + self.meaning + self.passage + self.nearness + self.name + self.exact
    }
}

pub(super) struct Ranked {
    pub loaded: Loaded,
    pub found: Found,
    pub points: Points,
    pub cosine: Option<f32>,
}

/// What is known of the query once its notes are ranked.
pub(super) struct Ranking {
    pub concepts: Vec<Concept>,
    pub matcher: Matcher,
    /// What a note that held each word of the query would weigh.
    pub query_mass: f32,
    pub required: Vec<Literal>,
}

/// What all of a note's points are multiplied by, whatever the query.
#[derive(Clone, Copy)]
struct Prior {
    mean_length: f32,
}

impl Prior {
    pub fn new(snapshot: &Snapshot) -> Self {
        Self {
            mean_length: snapshot.mean_length(Zone::Body),
        }
    }

    /// From 1.15 for the shortest note to 0.85 for the longest, which holds many words by chance.
    pub fn of(self, row: &Row) -> f32 {
        let length = row.lengths[Zone::Body as usize] as f32;
        let by_source = if row.source == Source::MemoryIndex {
            MEMORY_INDEX_WEIGHT
        } else {
            1.0
        };
        by_source * (1.15 - 0.3 * length / (length + self.mean_length))
    }
}

/// Gives at least `limit` notes if there are so many. Their order does not depend on `limit`.
pub(super) fn rank(
    catalog: &Catalog,
    query: &Query,
    selection: &Selection,
    meaning: Option<&Meaning<'_>>,
    limit: usize,
) -> Result<(Vec<Ranked>, Ranking)> {
    let snapshot = &*catalog.snapshot;
    let (mut stemmer, prior) = (Stemmer::new(), Prior::new(snapshot));
    let mut concepts = concepts(&query.text, snapshot, &mut stemmer)?;
    let by_words = score_words(catalog, &mut concepts)?;
    let query_mass = concepts
        .iter()
        .filter(|concept| concept.is_word)
        .map(|concept| concept.weight * concept.rarity)
        .sum::<f32>()
        .max(1e-3);
    let fused = meaning
        .filter(|_| !concepts.is_empty())
        .map(|meaning| meaning.fuse(&by_words, query_mass, snapshot));
    let by_meaning = |doc: Doc| {
        fused
            .as_ref()
            .map_or(0.0, |Fused { points, .. }| points[doc as usize])
    };

    let mut required: Vec<Literal> = query
        .phrases
        .iter()
        .map(|phrase| Literal::new(phrase))
        .collect();
    // A query of signs alone, such as `=>`, has no terms. It is looked for as it is.
    let is_wordless = tokenize(&query.text, |_| {}) == 0;
    if is_wordless && required.is_empty() {
        required.extend(query.text.split_whitespace().map(Literal::new));
    }
    let allowed = allowed_by_words(catalog, query, &mut stemmer)?;
    let scored = snapshot.rows().filter_map(|(doc, row)| {
        let score = by_words[doc as usize] + by_meaning(doc);
        ((score > 0.0 || is_wordless) && selection.admits(row) && allowed(doc))
            .then(|| (doc, score * prior.of(row)))
    });

    let mut matcher = Matcher::new(&concepts, stemmer);
    let identifiers = Identifier::all_in(&query.text, &concepts, &mut matcher);
    let mut notes = Vec::new();
    let (mut files, mut texts) = (HashSet::default(), HashMap::default());
    let mut best_first = BestFirst::new(catalog, scored);
    let leading: Vec<Doc> = best_first.by_ref().take(EXAMINED).collect();
    let read = |matcher: &mut Matcher, doc: Doc| {
        catalog
            .load(doc)
            .map(|loaded| (Found::in_note(&loaded.note, matcher), loaded))
    };
    let read_ahead: Vec<_> = leading
        .par_iter()
        .with_min_len(4)
        .map_with(matcher.clone(), |matcher, &doc| read(matcher, doc))
        .collect();
    let mut read_ahead = read_ahead.into_iter();
    for doc in leading.into_iter().chain(best_first) {
        let early = read_ahead.next();
        if notes.len() >= limit.max(EXAMINED) {
            break;
        }
        let (row, project) = (snapshot.row(doc), catalog.place(doc).project);
        if files.contains(&row.stamp)
            || texts
                .get(&row.identity)
                .is_some_and(|&first| first != project)
        {
            continue;
        }
        let has_required = |(_, loaded): &(Found, Loaded)| {
            required.is_empty() || {
                let text = whole_text(&loaded.note);
                required.iter().all(|literal| literal.is_in(&text))
            }
        };
        let Some((found, loaded)) = early
            .unwrap_or_else(|| read(&mut matcher, doc))
            .filter(has_required)
        else {
            continue;
        };
        files.insert(row.stamp);
        texts.insert(row.identity, project);
        let mut points = Points {
            words: by_words[doc as usize] * prior.of(row),
            meaning: by_meaning(doc) * prior.of(row),
            ..Points::default()
        };
        if notes.len() < EXAMINED {
            let weight = prior.of(row) * CLOSENESS_WEIGHT;
            points.passage = weight
                * (found.passage_mass(&concepts) + 3.0 * found.rejection(&loaded.note, &concepts));
            points.nearness = weight * found.nearness(&concepts);
            points.name = weight * found.likeness_to_name(&loaded.note, &concepts, query_mass);
            points.exact =
                prior.of(row) * Identifier::points(&identifiers, &loaded.note, query_mass);
        }
        let cosine = fused
            .as_ref()
            .map(|fused| fused.cosines[doc as usize])
            .filter(|cosine| !cosine.is_nan());
        notes.push(Ranked {
            loaded,
            found,
            points,
            cosine,
        });
    }
    keep_below_linked_notes(catalog, &mut notes);
    notes.sort_by(|a, b| {
        b.points
            .total()
            .total_cmp(&a.points.total())
            .then_with(|| a.loaded.path.as_os_str().cmp(b.loaded.path.as_os_str()))
    });
    Ok((
        notes,
        Ranking {
            concepts,
            matcher,
            query_mass,
            required,
        },
    ))
}

/// Prose in a MEMORY.md that links a note may be its summary, and the note is then the better answer.
fn keep_below_linked_notes(catalog: &Catalog, notes: &mut [Ranked]) {
    for at in 0..notes.len() {
        let Ranked {
            loaded: index,
            found,
            points,
            ..
        } = &notes[at];
        if catalog.snapshot.row(index.doc).source != Source::MemoryIndex {
            continue;
        }
        let body = &index.note.body;
        let is_on_a_matching_line = |link: &Link| {
            let is_on_it = |found: &Match| {
                body.get(
                    found.span.start.min(link.span.start)..found.span.start.max(link.span.start),
                )
                .is_some_and(|between| !between.contains('\n'))
            };
            found.body.iter().any(is_on_it)
        };
        let linked: Vec<_> = links(body)
            .into_iter()
            .take(EXAMINED)
            .filter(is_on_a_matching_line)
            .map(|link| link.path_from(&index.path))
            .collect();
        let best = notes
            .iter()
            .filter(|note| linked.contains(&note.loaded.path))
            .map(|note| note.points.total())
            .reduce(f32::max);
        if let Some(share) = best
            .map(|best| 0.99 * best / points.total())
            .filter(|share| *share < 1.0)
        {
            notes[at].points = points.scaled(share);
        }
    }
}

fn score_words(catalog: &Catalog, concepts: &mut [Concept]) -> Result<Vec<f32>> {
    let mut scores = vec![0.0; catalog.snapshot.doc_limit()];
    let mut scorer = Scorer::new(catalog);
    for concept in &mut *concepts {
        scorer.score(concept, |doc, points| scores[doc as usize] += points)?;
    }
    for concept in &*concepts {
        // The project's name helps a note that matches, and is not a match by itself.
        scorer.score_project(concept, |doc, points| {
            scores[doc as usize] += if scores[doc as usize] > 0.0 {
                points
            } else {
                0.0
            }
        })?;
    }
    Ok(scores)
}

/// Whether a document holds every word of the phrases, and none of the excluded ones.
fn allowed_by_words(
    catalog: &Catalog,
    query: &Query,
    stemmer: &mut Stemmer,
) -> Result<impl Fn(Doc) -> bool + use<>> {
    let mut holding_all = |text: &str, roles: &[Role]| -> Result<Option<Vec<Doc>>> {
        let mut terms = HashSet::default();
        tokenize(text, |token| {
            terms.extend(
                roles
                    .contains(&token.role)
                    .then(|| stemmer.stem(token.text).to_owned()),
            )
        });
        let mut common: Option<Vec<Doc>> = None;
        for term in terms {
            let mut docs = docs_holding(&term, &catalog.snapshot)?;
            docs.retain(|doc| {
                common
                    .as_ref()
                    .is_none_or(|common| common.binary_search(doc).is_ok())
            });
            common = Some(docs);
        }
        Ok(common)
    };
    let with_phrases = holding_all(
        &query.phrases.join(" "),
        &[Role::Word, Role::Character, Role::Bigram],
    )?;
    let mut excluded = HashSet::default();
    for word in &query.excluded {
        excluded.extend(
            holding_all(
                word,
                &[Role::Word, Role::Joined, Role::Character, Role::Bigram],
            )?
            .unwrap_or_default(),
        );
    }
    Ok(move |doc| {
        !excluded.contains(&doc)
            && with_phrases
                .as_ref()
                .is_none_or(|docs| docs.binary_search(&doc).is_ok())
    })
}
