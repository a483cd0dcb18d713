//! Picks the documents of an extract by BM25F, as the embedded index does.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::cluster::{Cluster, Failure};
use super::counting::Scope;
use super::schema::{label, zones};
use whydex_core::search::{Admitted, Picked, Sought, SoughtWord, idf_among};
use whydex_sources::remote::Statistics;

/// With one clause for each zone, these stay under the 1,024 that a cluster allows a query.
const MAX_FORMS: usize = 400;
const MAX_REQUIRED: usize = 64;

struct Picker<'a> {
    scope: Scope<'a>,
    sought: &'a Sought,
    statistics: Statistics,
    forms_left: usize,
}

#[derive(Deserialize)]
struct Reply {
    hits: Hits,
}

#[derive(Deserialize)]
struct Hits {
    hits: Vec<Hit>,
}

#[derive(Deserialize)]
struct Hit {
    /// The score, and the number.
    sort: (IgnoredAny, u64),
}

pub fn pick(
    cluster: &Cluster,
    index: &str,
    sought: &Sought,
    admitted: &Admitted,
    limit: usize,
) -> Result<Picked, Failure> {
    let forms = sought.words.iter().flat_map(|it| &it.forms);
    let terms = Vec::from_iter(BTreeSet::from_iter(forms.map(|(term, _)| &**term)));
    if terms.is_empty() {
        return Ok(Picked::default());
    }
    let scope = Scope {
        cluster,
        index,
        zones: zones(sought.is_for_turns),
        // In one order, the cluster's caches know the filter again.
        in_places: json!({ "terms": { "place": BTreeSet::from_iter(&admitted.places) } }),
    };
    let mut picker = Picker {
        statistics: scope.statistics(&terms)?,
        forms_left: MAX_FORMS,
        scope,
        sought,
    };
    let mut words = Vec::new();
    for word in &sought.words {
        let forms = picker.forms_of(word)?;
        words.extend((!forms.is_empty()).then(|| json!({ "dis_max": { "queries": forms } })));
    }
    let mut numbers = Vec::new();
    if !words.is_empty() {
        let filters = picker.filters(admitted);
        let search = json!({
            "size": limit, "track_total_hits": false, "stored_fields": "_none_",
            "query": { "bool": { "filter": filters, "should": words, "minimum_should_match": 1 } },
            "sort": ["_score", { "number": "desc" }],
        });
        let Reply { hits } = cluster.search(index, &search)?;
        numbers.extend(hits.hits.iter().map(|it| it.sort.1));
    }
    let statistics = picker.statistics;
    Ok(Picked {
        numbers,
        statistics,
    })
}

impl Picker<'_> {
    fn filters(&self, admitted: &Admitted) -> Vec<Value> {
        // The engine looks for the whole of each phrase in what is picked.
        let required = self.sought.required.iter().take(MAX_REQUIRED);
        let mut filters = self
            .scope
            .each_of(&Vec::from_iter(required.map(|it| &**it)));
        let (first, last) = (admitted.times.start(), admitted.times.end());
        filters.push(self.scope.in_places.clone());
        filters.push(json!({ "range": { "time": { "gte": first, "lte": last } } }));
        let labels = |names: &[String]| Vec::from_iter(names.iter().map(|it| label(it)));
        let sources = admitted.sources.iter().map(|it| it.name().to_owned());
        for (field, values) in [
            ("source", sources.collect()),
            ("kind", labels(&admitted.kinds)),
            ("agent", labels(&admitted.agents)),
        ] {
            filters.extend((!values.is_empty()).then(|| json!({ "terms": { field: values } })));
        }
        filters
    }

    /// A query for each form of the word that some admitted document holds.
    fn forms_of(&mut self, word: &SoughtWord) -> Result<Vec<Value>, Failure> {
        // A rare stand-in for a common word is no better evidence than the word itself.
        let most = self.idf(&word.forms[0].0).unwrap_or(f32::MAX);
        let forms = word.forms.iter();
        let forms =
            Vec::from_iter(forms.filter_map(|(term, weight)| self.form(term, *weight, most)));
        let (Some(typed), true) = (&word.doubtful, forms.is_empty()) else {
            return Ok(forms);
        };
        let (corrections, weight) = (word.corrections(), self.sought.guess_weight());
        let corrections = Vec::from_iter(corrections.iter().map(|it| &**it));
        let (held, completed) = self.scope.guesses(&corrections, typed)?;
        if !held.is_empty() {
            (self.statistics.frequencies).extend(self.scope.statistics(&held)?.frequencies);
        }
        let mut guesses = Vec::from_iter(held.iter().filter_map(|it| self.form(it, weight, most)));
        if completed > 0 {
            let idf = idf_among(self.statistics.documents, completed);
            guesses.extend(self.completions(typed, weight * idf));
        }
        Ok(guesses)
    }

    fn form(&mut self, term: &str, weight: f32, most: f32) -> Option<Value> {
        let boost = weight * self.idf(term)?.min(most);
        self.forms_left = self.forms_left.checked_sub(1)?;
        let ([head, body], head_weight) = (self.scope.zones, self.bm25f("head_weight"));
        let fields = [&format!("{head}^{head_weight}"), body];
        Some(json!({ "combined_fields": { "query": term, "fields": fields, "boost": boost } }))
    }

    /// A cluster cannot list the terms of some documents alone, so any completion scores as one
    /// occurrence in a zone of the usual length.
    fn completions(&self, start: &str, boost: f32) -> [Value; 2] {
        let [head, body] = self.scope.zones;
        [(head, self.bm25f("head_weight")), (body, 1.0)].map(|(zone, frequency)| {
            let boost = boost * frequency / (frequency + self.bm25f("k1"));
            json!({ "constant_score": { "filter": { "prefix": { zone: start } }, "boost": boost } })
        })
    }

    fn idf(&self, term: &str) -> Option<f32> {
        let holding = *self.statistics.frequencies.get(term)?;
        Some(idf_among(self.statistics.documents, holding))
    }

    fn bm25f(&self, name: &str) -> f32 {
        self.sought.weights.section("bm25f").get(name)
    }
}
