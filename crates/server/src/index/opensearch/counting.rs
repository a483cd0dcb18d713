//! Counts documents in the admitted places alone, at a cost that grows far more slowly than they do.
//!
//! What is common is counted in a sample. What is rare there is counted exactly, which is cheap.

use serde::Deserialize;
use serde_json::{Value, json};

use super::cluster::{Cluster, Failure};
use super::schema::SAMPLING;
use whydex_sources::remote::Statistics;

/// An estimate from so many has a standard error of a seventh, which moves an IDF by 0.14.
const MIN_SAMPLED: u32 = 50;
/// In each shard, so many documents are looked through for guesses.
const MAX_READ_FOR_GUESSES: usize = 1000;

/// Some places of one corpus.
pub struct Scope<'a> {
    pub cluster: &'a Cluster,
    pub index: &'a str,
    pub zones: [&'static str; 2],
    /// A filter.
    pub in_places: Value,
}

struct Census {
    documents: u32,
    mean_lengths: [f32; 2],
    /// How many documents pass each test.
    counts: Vec<u32>,
}

#[derive(Deserialize)]
struct Reply {
    hits: Hits,
    aggregations: Aggregations,
}

#[derive(Deserialize)]
struct Hits {
    total: Measure<u32>,
}

#[derive(Deserialize)]
struct Aggregations {
    head: Measure<Option<f32>>,
    body: Measure<Option<f32>>,
    tests: Buckets,
}

#[derive(Deserialize)]
struct Measure<T> {
    value: T,
}

#[derive(Deserialize)]
struct Buckets {
    buckets: Vec<Bucket>,
}

#[derive(Deserialize)]
struct Bucket {
    doc_count: u32,
}

impl Scope<'_> {
    /// There must be at least one term.
    pub fn statistics(&self, terms: &[&str]) -> Result<Statistics, Failure> {
        let is_sampled = json!({ "term": { "sampled": true } });
        let mut census = self.census(is_sampled, self.each_of(terms), None)?;
        if census.documents < MIN_SAMPLED {
            census = self.census(json!({ "match_all": {} }), self.each_of(terms), None)?;
        } else {
            census.documents *= SAMPLING;
            census.counts.iter_mut().for_each(|it| *it *= SAMPLING);
            let (rare, counts): (Vec<&str>, Vec<&mut u32>) = (terms.iter().zip(&mut census.counts))
                .filter(|(_, count)| **count < MIN_SAMPLED * SAMPLING)
                .unzip();
            if !rare.is_empty() {
                let exact = self.census(self.any_of(&rare), self.each_of(&rare), None)?;
                (counts.into_iter().zip(exact.counts)).for_each(|(count, exact)| *count = exact);
            }
        }
        let frequencies = terms.iter().map(|it| it.to_string()).zip(census.counts);
        Ok(Statistics {
            documents: census.documents,
            mean_lengths: census.mean_lengths,
            frequencies: frequencies.filter(|&(_, count)| count > 0).collect(),
        })
    }

    /// Those of the `terms` that some document holds, and at least how many hold one that `starts` so.
    pub fn guesses<'t>(
        &self,
        terms: &[&'t str],
        start: &str,
    ) -> Result<(Vec<&'t str>, u32), Failure> {
        let is_completed = self.in_any_zone("prefix", &start.into());
        let any = json!({ "bool": { "should": [self.any_of(terms), is_completed] } });
        let tests = [self.each_of(terms), vec![is_completed]].concat();
        let mut counts = self.census(any, tests, Some(MAX_READ_FOR_GUESSES))?.counts;
        let completed = counts.pop().unwrap_or(0);
        let held = terms.iter().zip(counts).filter(|&(_, count)| count > 0);
        Ok((held.map(|(&term, _)| term).collect(), completed))
    }

    pub fn each_of(&self, terms: &[&str]) -> Vec<Value> {
        Vec::from_iter(terms.iter().map(|&it| self.in_any_zone("term", &it.into())))
    }

    fn any_of(&self, terms: &[&str]) -> Value {
        self.in_any_zone("terms", &terms.into())
    }

    fn in_any_zone(&self, query: &str, value: &Value) -> Value {
        json!({ "bool": { "should": self.zones.map(|zone| json!({ query: { zone: value } })) } })
    }

    fn census(
        &self,
        filter: Value,
        tests: Vec<Value>,
        most: Option<usize>,
    ) -> Result<Census, Failure> {
        let mut search = json!({
            "size": 0, "track_total_hits": true,
            "query": { "bool": { "filter": [self.in_places, filter] } },
            "aggs": {
                "head": { "avg": { "field": "head_length" } },
                "body": { "avg": { "field": "body_length" } },
                "tests": { "filters": { "filters": tests } },
            },
        });
        if let Some(most) = most {
            search["terminate_after"] = most.into();
        }
        let Reply { hits, aggregations } = self.cluster.search(self.index, &search)?;
        let Aggregations { head, body, tests } = aggregations;
        Ok(Census {
            documents: hits.total.value,
            mean_lengths: [head, body].map(|it| it.value.unwrap_or(0.0).max(1.0)),
            counts: tests.buckets.iter().map(|it| it.doc_count).collect(),
        })
    }
}
