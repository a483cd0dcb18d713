//! The notes, or the turns, as one request may see them.

use std::ops::RangeInclusive;

use anyhow::Result;
use foldhash::HashSet;

use super::corpus::{Corpus, Document, Text};
use super::meaning::Meaning;
use super::query::Query;
use super::rank::{Ranking, rank};
use super::understand::{Intent, Understood};
use crate::catalog::{Catalog, Loaded, Selection};
use crate::index::{Doc, Row, Snapshot};
use whydex_text::note::Source;
use whydex_text::{Stemmer, tokenize};

/// Prose in a MEMORY.md mostly repeats what some note says better.
const MEMORY_INDEX_PRIOR: f32 = 0.7;
/// A word in more projects' names than this, such as their owner's, tells nothing.
const MAX_PLACES_NAMED: usize = 256;
/// People mistype in their prompts, so among this many documents one may hold any slip.
const DOCUMENTS_PER_SLIP: usize = 10_000;

/// Where and when the asker expects the answer to be. It reorders notes and hides none.
#[derive(Clone, Default)]
pub struct Steering {
    /// The places of the project that the question names.
    pub named: HashSet<u64>,
    /// The places of the repository that the asker is in.
    pub own: HashSet<u64>,
    /// The time that the question names, in Unix seconds.
    pub period: Option<RangeInclusive<i64>>,
}

impl Steering {
    /// These are policy, and are not fitted: a named project all but decides, a time decides among
    /// notes that are somewhat alike, and the asker's repository only among very like ones.
    const NAMED_BOOST: f32 = 2.0;
    const PERIOD_BOOST: f32 = 0.6;
    const OWN_BOOST: f32 = 0.15;

    pub fn factor(&self, row: &Row) -> f32 {
        let mut factor = 1.0 + Self::PERIOD_BOOST * self.nearness_in_time(row);
        if self.named.contains(&row.place) {
            factor *= 1.0 + Self::NAMED_BOOST;
        } else if self.own.contains(&row.place) {
            factor *= 1.0 + Self::OWN_BOOST;
        }
        factor
    }

    fn max_factor(&self) -> f32 {
        let by_time = self.period.as_ref().map_or(0.0, |_| Self::PERIOD_BOOST);
        let by_place = match (self.named.is_empty(), self.own.is_empty()) {
            (false, _) => Self::NAMED_BOOST,
            (true, false) => Self::OWN_BOOST,
            (true, true) => 0.0,
        };
        (1.0 + by_time) * (1.0 + by_place)
    }

    /// One within the period, and a half at one period's length from it. People misremember dates.
    pub fn nearness_in_time(&self, row: &Row) -> f32 {
        let Some(period) = &self.period else {
            return 0.0;
        };
        let (start, end) = (*period.start(), *period.end());
        let distance = (start - row.modified).max(row.modified - end).max(0) as f32;
        let length = (end - start).max(1) as f32;
        if distance == 0.0 {
            1.0
        } else {
            0.5 * length / (length + distance)
        }
    }
}

#[derive(Clone)]
pub struct Collection<'a> {
    pub catalog: &'a Catalog,
    pub selection: &'a Selection,
    pub meaning: Option<&'a Meaning<'a>>,
    pub steering: Steering,
    /// The catalog that is searched beside this one.
    pub other: Option<&'a Catalog>,
}

impl<'a> Collection<'a> {
    pub fn new(
        catalog: &'a Catalog,
        selection: &'a Selection,
        meaning: Option<&'a Meaning<'a>>,
    ) -> Self {
        Self {
            catalog,
            selection,
            meaning,
            steering: Steering::default(),
            other: None,
        }
    }

    pub fn rank(&self, query: &Query, intent: Intent, limit: usize) -> Result<Ranking<Loaded>> {
        rank(
            self,
            query,
            intent,
            self.meaning,
            self.catalog.weights,
            limit,
        )
    }

    /// The next turn, if its prompt is short or stays on the subject. It may accept what `turn`
    /// proposed, or overrule it.
    pub fn reply_to(&self, turn: &Loaded, query: &Understood) -> Result<Option<Loaded>> {
        let next = self.catalog.turn_after(turn, self.selection)?;
        Ok(next.filter(|next| next.is_a_reply() || query.is_touched_by(next.prompt())))
    }
}

impl Document for Loaded {
    fn text(&self) -> Text<'_> {
        Text {
            name: &self.note.name,
            description: self.note.description.as_deref().unwrap_or_default(),
            body: &self.note.body,
            metadata: &self.note.extra,
        }
    }
}

impl Corpus for Collection<'_> {
    type Document = Loaded;

    fn index(&self) -> &Snapshot {
        &self.catalog.snapshot
    }

    fn admits(&self, row: &Row) -> bool {
        self.selection.admits(row)
    }

    fn is_a_word_elsewhere(&self, term: &str) -> Result<bool> {
        let Some(Catalog { snapshot, .. }) = self.other else {
            return Ok(false);
        };
        let holding = snapshot.notes_holding(term)?;
        let mut admitted = holding.iter().filter(|&doc| self.admits(snapshot.row(doc)));
        let slips = snapshot.note_count() as usize / DOCUMENTS_PER_SLIP;
        Ok(admitted.nth(slips).is_some())
    }

    fn prior(&self, row: &Row) -> f32 {
        let by_source = if row.source == Source::MemoryIndex {
            MEMORY_INDEX_PRIOR
        } else {
            1.0
        };
        by_source * self.steering.factor(row)
    }

    fn max_prior(&self) -> f32 {
        self.steering.max_factor()
    }

    fn project(&self, doc: Doc) -> usize {
        self.catalog.place(doc).project
    }

    fn in_projects_named(&self, word: &str) -> Result<Vec<Doc>> {
        let Catalog {
            layout, snapshot, ..
        } = self.catalog;
        let of_turns = self.catalog.holds_turns();
        let all = if of_turns {
            &layout.turn_places
        } else {
            &layout.places
        };
        let mut places = layout.places_named(word).to_vec();
        places.retain(|&place| layout.turn_place(place).is_some() == of_turns);
        let mut docs = Vec::new();
        if places.len() <= MAX_PLACES_NAMED.min(all.len() / 2) {
            for place in places {
                docs.extend(snapshot.docs_in(place)?);
            }
            docs.retain(|&doc| snapshot.row(doc).is_note());
        }
        Ok(docs)
    }

    fn listed_with(&self, contents: Doc, term: &str) -> Result<Vec<Doc>> {
        let mut stemmer = Stemmer::new();
        self.catalog.listed_in(contents, |entry| {
            let mut holds_term = false;
            tokenize(entry, |token| {
                holds_term |= stemmer.stem(token.text) == term
            });
            holds_term
        })
    }

    fn folder(&self, doc: Doc) -> &[u8] {
        self.catalog.place(doc).path.as_os_str().as_encoded_bytes()
    }

    fn position(&self, doc: Doc) -> (String, u32) {
        let snapshot = &self.catalog.snapshot;
        (
            snapshot.path(doc).unwrap_or_default(),
            snapshot.row(doc).line,
        )
    }

    fn load(&self, docs: &[Doc]) -> Vec<Option<Loaded>> {
        self.catalog.load_all(docs)
    }
}
