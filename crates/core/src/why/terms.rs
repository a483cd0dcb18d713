//! The words of a question that an answer is expected to have.

use super::candidate::is_a_rejecting_word;
use crate::search::Understood;
use whydex_text::{Rarity, is_unspaced, lexicon, rarity, words};

/// An article and an adjective may stand between "drop" and what was dropped.
const MAX_WORDS_TO_OPTION: u32 = 2;
const MIN_TELLING_IDF: f32 = 0.4;

pub struct Term {
    /// Its number among the query's concepts.
    pub concept: usize,
    /// Its IDF, as a share of that of a word that no document holds.
    pub idf: f32,
    pub is_name: bool,
    /// Whether it is what was chosen or turned down, as "Unity" is in "pick Godot over Unity".
    pub is_option: bool,
    /// Whether it is that, a name or rare jargon, so that a document without it is about something else.
    pub is_telling: bool,
}

/// The name of the document's `project` says where to look, and is no evidence for or against it.
pub fn terms(question: &str, project: &str, query: &Understood) -> Vec<Term> {
    let markers = lexicon::list("before-option");
    let (asked, project) = (words(question), words(project));
    let (mut terms, mut previous) = (Vec::new(), 0);
    for (at, concept) in query.concepts.iter().enumerate() {
        let is_pair = concept.typed.starts_with(is_unspaced);
        let is_unknown = concept.document_frequency == 0;
        // Without spaces, a pair of characters that no document holds most likely straddles two words.
        if !concept.is_word
            || concept.is_deciding
            || is_a_rejecting_word(concept)
            || is_pair && is_unknown
        {
            continue;
        }
        let earliest = concept
            .position
            .saturating_sub(MAX_WORDS_TO_OPTION)
            .max(previous);
        let before = asked.get(earliest as usize..concept.position as usize);
        previous = concept.position;
        let idf = concept.weighted_idf() / query.max_idf;
        let is_option = (before.unwrap_or_default().iter()).any(|it| markers.contains(&it.text));
        if project.iter().all(|word| word.text != concept.typed) {
            terms.push(Term {
                concept: at,
                idf,
                is_name: concept.is_name,
                is_option,
                is_telling: concept.is_name
                    || is_option
                    || !is_pair
                        && idf >= MIN_TELLING_IDF
                        && rarity(concept.term()) == Rarity::Unlisted,
            });
        }
    }
    terms
}
