//! Picks the documents of an extract from a server's own index, by BM25F.
//!
//! Only documents that the asker may see are counted, so no score depends on any other.

use std::ops::RangeInclusive;

use anyhow::Result;
use foldhash::HashSet;

use super::bm25f::idf_among;
use super::sought::{Sought, SoughtWord};
use super::spelling::Prefix;
use crate::index::{Doc, Row, Snapshot, Zone, agent_hash, kind_hash};
use whydex_sources::remote::Statistics;
use whydex_text::note::Source;

/// So many terms that a word may stand for are scored, the shortest first.
const MAX_GUESSES: usize = 32;

/// A document must be in one of the `places`, and pass each other filter that is not empty.
#[derive(Clone)]
pub struct Admitted {
    pub places: HashSet<u64>,
    /// In Unix seconds.
    pub times: RangeInclusive<i64>,
    pub sources: Vec<Source>,
    /// In lower case.
    pub kinds: Vec<String>,
    pub agents: Vec<String>,
}

#[derive(Default)]
pub struct Picked {
    /// The documents' numbers in the log, the best first.
    pub numbers: Vec<u64>,
    /// Of all that is in the admitted places.
    pub statistics: Statistics,
}

struct Picker<'a> {
    index: &'a Snapshot,
    sought: &'a Sought,
    /// By document, whether it is in an admitted place.
    is_visible: Vec<bool>,
    statistics: Statistics,
    /// By document, and zero between terms.
    frequencies: Vec<f32>,
}

pub fn pick(
    index: &Snapshot,
    sought: &Sought,
    admitted: &Admitted,
    limit: usize,
) -> Result<Picked> {
    let mut picker = Picker::new(index, sought, &admitted.places);
    let (mut scores, mut best) = (
        vec![0.0; index.doc_limit()],
        vec![0.0_f32; index.doc_limit()],
    );
    for word in &sought.words {
        let forms = picker.scores_of(word)?;
        for &(doc, score) in &forms {
            best[doc as usize] = best[doc as usize].max(score);
        }
        for (doc, _) in forms {
            scores[doc as usize] += std::mem::take(&mut best[doc as usize]);
        }
    }
    let mut matching: Vec<Doc> = match &sought.required[..] {
        [] => (0..index.doc_limit() as Doc).collect(),
        terms => index.docs_holding_all(terms)?.iter().collect(),
    };
    let passes = admitted.test();
    matching.retain(|&doc| scores[doc as usize] > 0.0 && passes(index.row(doc)));
    let order = |a: &Doc, b: &Doc| {
        let by_number = || index.row(*b).stamp.cmp(&index.row(*a).stamp);
        (scores[*b as usize].total_cmp(&scores[*a as usize])).then_with(by_number)
    };
    if matching.len() > limit {
        matching.select_nth_unstable_by(limit, order);
        matching.truncate(limit);
    }
    matching.sort_unstable_by(order);
    Ok(Picked {
        numbers: matching.iter().map(|&doc| index.row(doc).stamp).collect(),
        statistics: picker.statistics,
    })
}

impl Admitted {
    fn test(&self) -> impl Fn(&Row) -> bool {
        let kinds = Vec::from_iter(self.kinds.iter().map(|it| kind_hash(it)));
        let agents = Vec::from_iter(self.agents.iter().map(|it| agent_hash(it)));
        move |row| {
            self.times.contains(&row.modified)
                && (self.sources.is_empty() || self.sources.contains(&row.source))
                && (kinds.is_empty() || kinds.contains(&row.kind))
                && (agents.is_empty() || agents.contains(&row.agent))
        }
    }
}

impl<'a> Picker<'a> {
    fn new(index: &'a Snapshot, sought: &'a Sought, places: &HashSet<u64>) -> Self {
        let mut is_visible = vec![false; index.doc_limit()];
        let (mut documents, mut lengths) = (0, [0_u64; 2]);
        for (doc, row) in index.rows().filter(|(_, row)| places.contains(&row.place)) {
            is_visible[doc as usize] = true;
            documents += 1;
            lengths = [0, 1].map(|zone| lengths[zone] + u64::from(row.lengths[zone]));
        }
        Self {
            index,
            sought,
            is_visible,
            frequencies: vec![0.0; index.doc_limit()],
            statistics: Statistics {
                documents,
                mean_lengths: lengths.map(|it| (it as f32 / documents.max(1) as f32).max(1.0)),
                ..Statistics::default()
            },
        }
    }

    /// A document is there once for each form of the word that it holds.
    fn scores_of(&mut self, word: &SoughtWord) -> Result<Vec<(Doc, f32)>> {
        let (mut scores, mut most) = (Vec::new(), f32::MAX);
        for (nth, (term, weight)) in word.forms.iter().enumerate() {
            let idf = self.score(term, *weight, most, &mut scores)?;
            // A rare stand-in for a common word is no better evidence than the word itself.
            most = if nth == 0 { idf } else { most };
        }
        if let (Some(typed), true) = (&word.doubtful, scores.is_empty()) {
            let mut completions = self.index.terms_matching(&Prefix(typed.as_bytes()))?;
            completions.sort_by_key(String::len);
            let mut guesses = word.corrections();
            guesses.retain(|term| self.index.may_hold(term));
            // Only those count that the asker can see, or hidden words could crowd them out.
            let enough = self.statistics.frequencies.len() + MAX_GUESSES;
            for term in guesses.iter().chain(&completions) {
                self.score(term, self.sought.guess_weight(), most, &mut scores)?;
                if self.statistics.frequencies.len() == enough {
                    break;
                }
            }
        }
        Ok(scores)
    }

    /// Adds to `scores`, and returns the term's IDF.
    fn score(
        &mut self,
        term: &str,
        weight: f32,
        most: f32,
        scores: &mut Vec<(Doc, f32)>,
    ) -> Result<f32> {
        let (weights, mut holding) = (self.sought.weights.section("bm25f"), Vec::new());
        for (zone, weight, b) in [
            (
                Zone::Head,
                weights.get("head_weight"),
                weights.get("head_b"),
            ),
            (Zone::Body, 1.0, weights.get("body_b")),
        ] {
            let slope = b / self.statistics.mean_lengths[zone as usize];
            self.index.postings(zone, term, |posting| {
                if let (true, Some(length)) =
                    (self.is_visible[posting.doc as usize], posting.length)
                {
                    let frequency = &mut self.frequencies[posting.doc as usize];
                    holding.extend((*frequency == 0.0).then_some(posting.doc));
                    *frequency += weight * posting.count as f32 / (1.0 - b + slope * length as f32);
                }
            })?;
        }
        let idf = idf_among(self.statistics.documents, holding.len() as u32);
        if !holding.is_empty() {
            (self.statistics.frequencies).insert(term.to_owned(), holding.len() as u32);
        }
        let k1 = weights.get("k1");
        scores.extend(holding.into_iter().map(|doc| {
            let frequency = std::mem::take(&mut self.frequencies[doc as usize]);
            (doc, weight * idf.min(most) * frequency / (frequency + k1))
        }));
        Ok(idf)
    }
}
