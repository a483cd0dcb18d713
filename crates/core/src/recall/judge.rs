//! Whether a note is likely to help with a prompt that asked for none, where a wrong one costs
//! attention.

use crate::catalog::Catalog;
use crate::search::{Concept, Meaning, Ranked, Ranking, Understood};
use crate::weights::Features;
use whydex_text::is_unspaced;

/// The largest tree that the weights were fitted on. A larger one is not extrapolated to.
const FITTED_NOTES: f32 = 1500.0;
/// Past this IDF, a larger tree does not make a word any rarer.
const MAX_UNIT: f32 = 8.0;
/// A rival has at least this share of the score of the first note that is given.
const RIVAL_SHARE: f32 = 0.66;

/// For each ranked note, whether to give it.
pub fn helpful(ranking: &Ranking, catalog: &Catalog) -> Vec<bool> {
    let model = |ranked| catalog.weights.section(&format!("hook.{}", mode(ranked)));
    let is_likely = |ranked| {
        let features = features(ranked, &ranking.query, catalog);
        model(ranked).probability(&features) >= model(ranked).get("threshold")
    };
    let likely: Vec<bool> = ranking.documents.iter().map(is_likely).collect();
    let Some(first) = likely.iter().position(|&is_likely| is_likely) else {
        return likely;
    };
    // Once one note is worth the interruption, a near rival costs little more.
    let least = RIVAL_SHARE * ranking.documents[first].score;
    let notes = ranking.documents.iter().zip(likely);
    notes
        .map(|(ranked, is_likely)| is_likely || ranked.score >= least)
        .collect()
}

/// The kind of evidence that there is, which names the section of the weights.
pub fn mode(ranked: &Ranked) -> &'static str {
    if ranked.candidate.similarity.is_some() {
        "meaning"
    } else {
        "words"
    }
}

/// A raw score grows with the tree and with the prompt, so evidence is counted in units of the
/// rarest possible word.
pub fn features(ranked: &Ranked, query: &Understood, catalog: &Catalog) -> Features {
    let in_units = |idf: f32| (0.3 + idf / query.max_idf.min(MAX_UNIT)).ln();
    let idf_where = |test: fn(&Concept) -> bool| -> f32 {
        let words = query
            .concepts
            .iter()
            .filter(|concept| concept.is_word && test(concept));
        words.map(Concept::weighted_idf).sum()
    };
    // Without spaces, every second pair of characters straddles two words, and asks for nothing.
    let straddling = idf_where(|concept| concept.typed.starts_with(is_unspaced)) / 2.0;
    let asked = (query.total_idf - straddling).max(f32::MIN_POSITIVE);
    let unknown = idf_where(|concept| {
        concept.document_frequency == 0 && !concept.typed.starts_with(is_unspaced)
    });
    let mut by_words = ranked.signals.clone();
    by_words.retain(|(name, _)| !name.starts_with("meaning"));
    let word_weights = catalog
        .weights
        .section(&format!("ranking.{}", Meaning::mode(None)));
    let document_count = catalog.snapshot.document_count().max(1) as f32;
    let mut features = vec![
        ("score", in_units(word_weights.sum(&by_words))),
        ("asked", in_units(asked)),
        (
            "head",
            in_units(query.matched_idf(ranked.matches.in_head())),
        ),
        ("unknown", unknown / asked),
        (
            "small_tree",
            (FITTED_NOTES / document_count).ln().clamp(0.0, 4.0) / 4.0,
        ),
    ];
    if let Some(z_score) = ranked.candidate.similarity {
        features.push(("similarity", z_score));
    }
    features
}
