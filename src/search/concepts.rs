//! The things that a query asks for, each with the terms that can stand for it.

use anyhow::Result;
use foldhash::HashSet;

use super::bm25f::note_frequency;
use super::spelling;
use crate::index::Snapshot;
use crate::text::{Role, Stemmer, is_stop_word, thesaurus, tokenize};

/// A longer query keeps its rarest concepts.
const MAX_CONCEPTS: usize = 96;
const MAX_GUESSED_WORDS: usize = 6;
const SYNONYM_WEIGHT: f32 = 0.7;
const GUESS_WEIGHT: f32 = 0.8;
/// In "why did we drop kafka", the subject is Kafka. Any note about a decision could have the verb.
const DECIDING_WORDS: [&str; 16] = [
    "drop", "dropped", "reject", "rejected", "abandon", "ditch", "pick", "picked", "adopt",
    "adopted", "switch", "switched", "use", "using", "stop", "prefer",
];
const DECIDING_WEIGHT: f32 = 0.4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Typed,
    Synonym,
    Completion,
    Correction,
}

pub(super) struct Form {
    pub term: String,
    pub weight: f32,
    pub origin: Origin,
}

pub(super) struct Concept {
    /// Folded, but not stemmed.
    pub typed: String,
    pub weight: f32,
    /// Whether it is a word of the query itself, and not a piece or a pairing of its words.
    pub is_word: bool,
    pub position: u32,
    /// The typed one first. A note is scored by the best that it holds.
    pub forms: Vec<Form>,
    /// Set by scoring.
    pub rarity: f32,
}

pub(super) fn concepts(
    text: &str,
    snapshot: &Snapshot,
    stemmer: &mut Stemmer,
) -> Result<Vec<Concept>> {
    let mut concepts = typed_concepts(text, stemmer);
    if concepts.len() > MAX_CONCEPTS {
        concepts = rarest(concepts, snapshot)?;
    }
    let mut guesses_left = MAX_GUESSED_WORDS;
    let last_position = concepts.iter().map(|concept| concept.position).max();
    let mut compound_positions = HashSet::default();
    tokenize(text, |token| {
        compound_positions.extend((token.role == Role::Part).then_some(token.position))
    });
    for concept in concepts
        .iter_mut()
        .filter(|concept| concept.is_word && !concept.typed.starts_with(crate::text::is_unspaced))
    {
        let term = concept.forms[0].term.clone();
        let synonyms = thesaurus::synonyms(&term, stemmer);
        let is_plain = concept.typed.chars().all(char::is_alphabetic)
            && !compound_positions.contains(&concept.position);
        // A word of the thesaurus is spelled right, whether or not a note holds it.
        let is_unknown = is_plain
            && synonyms.is_empty()
            && guesses_left > 0
            && note_frequency(&term, snapshot)? == 0;
        let mut add = |terms: Vec<String>, weight, origin| {
            concept.forms.extend(terms.into_iter().map(|term| Form {
                term,
                weight,
                origin,
            }))
        };
        add(synonyms, SYNONYM_WEIGHT, Origin::Synonym);
        if is_unknown {
            guesses_left -= 1;
            let completions = spelling::completions(&concept.typed, snapshot, stemmer)?;
            let is_being_typed = Some(concept.position) == last_position && !completions.is_empty();
            add(completions, GUESS_WEIGHT, Origin::Completion);
            add(
                spelling::corrections(&concept.typed, snapshot, stemmer)?,
                if is_being_typed {
                    GUESS_WEIGHT / 2.0
                } else {
                    GUESS_WEIGHT
                },
                Origin::Correction,
            );
        }
    }
    Ok(concepts)
}

fn typed_concepts(text: &str, stemmer: &mut Stemmer) -> Vec<Concept> {
    let mut concepts = Vec::new();
    let mut add = |typed: &str, weight, is_word, position| {
        let forms = vec![Form {
            term: stemmer.stem(typed).to_owned(),
            weight: 1.0,
            origin: Origin::Typed,
        }];
        concepts.push(Concept {
            typed: typed.to_owned(),
            weight,
            is_word,
            position,
            forms,
            rarity: 0.0,
        });
    };
    // In a sentence, two neighbours are seldom meant as one name.
    let is_short = text.split_whitespace().nth(3).is_none();
    let asks_why = text
        .split_whitespace()
        .take(2)
        .any(|word| word.eq_ignore_ascii_case("why"));
    let mut previous: Option<(String, Role, usize)> = None;
    tokenize(text, |token| {
        let weight = match token.role {
            Role::Word if asks_why && DECIDING_WORDS.contains(&token.text) => DECIDING_WEIGHT,
            Role::Word => 1.0,
            Role::Bigram | Role::Joined => 0.6,
            Role::Part => 0.5,
            Role::Character => 0.3,
            Role::NumberedPart => return,
        };
        add(
            token.text,
            weight,
            matches!(token.role, Role::Word | Role::Bigram),
            token.position,
        );
        // Two words typed apart may be one in a note: `auth token`, or a Chinese word typed with a space.
        if matches!(token.role, Role::Word | Role::Character)
            && let Some((before, role, end)) =
                previous.replace((token.text.to_owned(), token.role, token.span.end))
            && role == token.role
            && text.get(end..token.span.start) == Some(" ")
            && !is_stop_word(&before)
        {
            let weight = if role == Role::Character || is_short {
                0.3
            } else {
                0.1
            };
            add(
                &format!("{before}{}", token.text),
                weight,
                false,
                token.position,
            );
        }
    });
    if concepts.iter().any(|concept| !is_stop_word(&concept.typed)) {
        concepts.retain(|concept| !is_stop_word(&concept.typed));
    }
    concepts.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let mut seen = HashSet::default();
    concepts.retain(|concept| seen.insert(concept.forms[0].term.clone()));
    concepts.sort_by_key(|concept| concept.position);
    concepts
}

fn rarest(mut concepts: Vec<Concept>, snapshot: &Snapshot) -> Result<Vec<Concept>> {
    concepts.retain(|concept| snapshot.may_hold(&concept.forms[0].term));
    let mut counted = Vec::new();
    for concept in concepts {
        let notes = note_frequency(&concept.forms[0].term, snapshot)?;
        counted.extend((notes > 0).then(|| {
            (
                concept.weight * super::bm25f::rarity(notes, snapshot),
                concept,
            )
        }));
    }
    counted.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut concepts: Vec<Concept> = counted
        .into_iter()
        .take(MAX_CONCEPTS)
        .map(|(_, concept)| concept)
        .collect();
    concepts.sort_by_key(|concept| concept.position);
    Ok(concepts)
}
