//! Whether a note is likely to help with a prompt that asked for none, where a wrong one costs
//! attention.

use crate::catalog::Catalog;
use crate::search::{Concept, Meaning, Origin, Ranked, Ranking, Understood, densest, presence};
use crate::weights::Features;
use whydex_text::{Rarity, is_unspaced, rarity};

/// The largest tree that the weights were fitted on. A larger one is not extrapolated to.
const FITTED_NOTES: f32 = 1500.0;
/// Past this IDF, a larger tree does not make a word any rarer.
const MAX_UNIT: f32 = 8.0;
/// A rival has at least this share of the score of the first note that is given.
const RIVAL_SHARE: f32 = 0.66;
/// Among fewer documents than this, how many hold a word says little of how rare it is.
const FEW_DOCUMENTS: u32 = 50;
/// What a word tells of a subject: "use", "receipt" and "Kafka".
const EVERYDAY: f32 = 1.0;
const ORDINARY: f32 = 2.0;
const NAME: f32 = 3.0;
/// A prompt has a subject in so many words that are no stop words, or in fewer that tell this much.
const WORDS_OF_A_SUBJECT: usize = 3;
const SUBJECT: f32 = NAME + ORDINARY;
const SHARED_SUBJECT: f32 = 2.0 * ORDINARY;
/// A document that holds this share of what a prompt tells is about the same thing.
const MOST_OF_A_PROMPT: f32 = 0.6;
const PASSAGE_WORDS: u32 = 40;

/// A shorter prompt, such as "sounds good", has been typed before about something else.
pub fn has_a_subject(prompt: &Understood) -> bool {
    let words = prompt.concepts.iter().filter(|it| it.is_word);
    words.clone().count() >= WORDS_OF_A_SUBJECT
        || words.map(|it| telling(it, prompt)).sum::<f32>() >= SUBJECT
}

/// For each ranked note, whether to give it.
pub fn helpful(ranking: &Ranking, catalog: &Catalog) -> Vec<bool> {
    let model = |ranked| catalog.weights.section(&format!("hook.{}", mode(ranked)));
    let is_likely = |ranked| {
        let features = features(ranked, &ranking.query, catalog);
        let is_likely = model(ranked).probability(&features) >= model(ranked).get("threshold");
        if catalog.snapshot.document_count() >= FEW_DOCUMENTS {
            return is_likely;
        }
        let shared = SharedWords::of(ranked, &ranking.query);
        let has_other_evidence = ranked.candidate.similarity.is_some();
        shared.are_the_subject() || is_likely && (has_other_evidence || !shared.may_be_chance())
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

/// The words of a prompt in a document's head and its best passage, weighed without the index.
struct SharedWords {
    count: usize,
    telling: f32,
    /// That of the whole prompt.
    asked: f32,
}

impl SharedWords {
    fn of(ranked: &Ranked, prompt: &Understood) -> Self {
        let (concepts, matches) = (&prompt.concepts, &ranked.matches);
        let (passage, _) = densest(&matches.body, PASSAGE_WORDS, concepts);
        let present = presence(matches.in_head().chain(passage), concepts);
        let words = concepts.iter().zip(present).filter(|(it, _)| it.is_word);
        let words = Vec::from_iter(words.map(|(it, present)| (telling(it, prompt), present)));
        Self {
            count: words.iter().filter(|(_, present)| *present > 0.0).count(),
            telling: words.iter().map(|(tells, present)| tells * present).sum(),
            asked: words.iter().map(|(tells, _)| tells).sum(),
        }
    }

    fn are_the_subject(&self) -> bool {
        self.count >= 2
            && self.telling >= SHARED_SUBJECT
            && self.telling >= MOST_OF_A_PROMPT * self.asked
    }

    /// One word that is no name is shared by chance, and so are two everyday ones.
    fn may_be_chance(&self) -> bool {
        self.telling < NAME
    }
}

/// How much a word tells of a subject, by how rare it is in the language.
fn telling(word: &Concept, prompt: &Understood) -> f32 {
    let is_developers = word.forms.iter().any(|form| form.origin == Origin::Synonym);
    let weight = match rarity(word.term()) {
        _ if word.is_name => NAME,
        Rarity::Everyday => EVERYDAY,
        Rarity::Unlisted if prompt.is_english && !is_developers => NAME,
        _ => ORDINARY,
    };
    word.weight * weight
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
