//! What the cluster holds of a record: its terms, and what filters need. It keeps no text.

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use whydex_core::index::{Searchable, Terms};
use whydex_core::weights::Weights;
use whydex_text::Stemmer;
use whydex_text::note::Source;

/// Raise the first term when anything in this file changes. The index of the version before is fed
/// and searched until the new one is full, so keep the names of fields.
pub const VERSION: u64 = 1 + Searchable::VERSION;
/// One document in so many is in the sample by which common terms are counted.
pub const SAMPLING: u32 = 64;

/// How a new index is spread over the cluster.
#[derive(Clone, Copy)]
pub struct Layout {
    pub shards: u16,
    /// Of each shard, as far as there are nodes for them.
    pub replicas: u16,
}

/// Notes and turns have fields of their own, so that each is measured by the mean length of its like.
pub fn zones(holds_turns: bool) -> [&'static str; 2] {
    match holds_turns {
        true => ["turn_head", "turn_body"],
        false => ["note_head", "note_body"],
    }
}

pub fn definition(layout: Layout, write_alias: &str) -> Value {
    let terms = json!({ "type": "text", "analyzer": "whitespace", "index_options": "freqs" });
    let (label, column) = (
        json!({ "type": "keyword", "doc_values": false }),
        json!({ "type": "long", "index": false }),
    );
    json!({
        "aliases": { write_alias: {} },
        "settings": {
            "number_of_shards": layout.shards,
            "auto_expand_replicas": format!("0-{}", layout.replicas),
            // The feeder asks for a refresh after each batch.
            "refresh_interval": "60s",
            "max_terms_count": 1 << 20,
            "similarity": { "default": saturation() },
        },
        "mappings": {
            "dynamic": "strict",
            "_source": { "includes": ["cursor"] },
            "properties": {
                "note_head": terms, "note_body": terms, "turn_head": terms, "turn_body": terms,
                "number": column, "head_length": column, "body_length": column,
                "place": { "type": "keyword" }, "time": { "type": "long" },
                "source": label, "kind": label, "agent": label, "sampled": label,
                "cursor": { "type": "keyword", "index": false, "doc_values": false },
            },
        },
    })
}

/// BM25 without its IDF, which would be that of a shard, with all that the asker may not see. A query
/// brings the IDF of the admitted places as each term's boost.
fn saturation() -> Value {
    let weights = Weights::of_corpus("turns").section("bm25f");
    let (k1, b) = (weights.get("k1"), weights.get("body_b"));
    let length = "doc.length * field.docCount / field.sumTotalTermFreq";
    let norm = format!("{k1} * (1 - {b} + {b} * {length})");
    // In this form it has a value for the infinite frequency by which Lucene bounds a score.
    let source = format!("query.boost - query.boost / (1 + doc.freq / ({norm}))");
    json!({ "type": "scripted", "script": { "source": source } })
}

/// A type and an agent are a user's text, of any length.
pub fn label(name: &str) -> String {
    format!("{:x}", xxh3_64(name.as_bytes()))
}

pub fn document(number: u64, place: u64, it: &Searchable, stemmer: &mut Stemmer) -> Value {
    let Terms { counts, lengths } = it.terms(stemmer);
    // In the order of the alphabet, no sentence can be read from the cluster's transaction log.
    let [head, body] = counts.map(|counts| {
        let mut text = String::new();
        for (term, count) in counts {
            (0..count).for_each(|_| text.extend([&term, " "]));
        }
        text
    });
    let [head_field, body_field] = zones(it.source == Source::Conversation);
    let is_sampled = xxh3_64(&number.to_le_bytes()).is_multiple_of(SAMPLING.into());
    json!({
        head_field: head, body_field: body,
        "number": number, "head_length": lengths[0], "body_length": lengths[1],
        "place": place, "time": it.document.modified.unwrap_or_default().as_second(),
        "source": it.source.name(), "kind": it.document.kind.as_deref().map(label),
        "agent": label(&it.agent), "sampled": is_sampled.then_some(true),
    })
}
