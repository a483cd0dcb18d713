//! What a word that no note holds was meant to be: a slip of the fingers, or a word not finished.

use anyhow::Result;
use tantivy_fst::Automaton;

use super::bm25f::note_frequency;
use crate::index::Snapshot;
use crate::text::Stemmer;

/// One letter changed in a shorter word gives another word too often.
const MIN_LETTERS_TO_CORRECT: usize = 5;
const MIN_LETTERS_TO_COMPLETE: usize = 3;
/// Stemming removes these, so a word that stops inside one is longer than the term it is heading for.
const ENDINGS: [&str; 12] = [
    "ing", "ion", "ation", "ization", "ment", "ity", "able", "ence", "ance", "ive", "ous", "ness",
];

/// The terms that begin with `word`, commonest first.
pub(super) fn completions(
    word: &str,
    snapshot: &Snapshot,
    stemmer: &mut Stemmer,
) -> Result<Vec<String>> {
    if word.chars().count() < MIN_LETTERS_TO_COMPLETE {
        return Ok(Vec::new());
    }
    let mut terms = snapshot.terms_matching(&Prefix(word.as_bytes()))?;
    terms.retain(|term| term != word && term.chars().all(char::is_alphabetic));
    for ending in ENDINGS {
        for typed in (1..ending.len()).filter(|&typed| word.ends_with(&ending[..typed])) {
            terms.push(
                stemmer
                    .stem(&format!("{word}{}", &ending[typed..]))
                    .to_owned(),
            );
        }
    }
    commonest(terms, snapshot)
}

/// The terms of the words one edit away from `word`, commonest first.
///
/// Edits are made to the word and then stemmed: a slip in its ending would change the stem by more than one.
pub(super) fn corrections(
    word: &str,
    snapshot: &Snapshot,
    stemmer: &mut Stemmer,
) -> Result<Vec<String>> {
    let letters: Vec<char> = word.chars().collect();
    let alphabet = if word.is_ascii() {
        'a'..='z'
    } else {
        'а'..='я'
    };
    let edited = |at: usize, removed: usize, added: &[char]| {
        letters[..at]
            .iter()
            .chain(added)
            .chain(&letters[at + removed..])
            .collect::<String>()
    };
    // A made-up word such as "readis" would stem as "ready" does, which is more than one edit away.
    let mut held = |words: &mut dyn Iterator<Item = String>| {
        let mut terms: Vec<String> = words
            .filter(|word| !word.ends_with("is"))
            .map(|word| stemmer.stem(&word).to_owned())
            .collect();
        terms.sort_unstable();
        terms.dedup();
        terms.retain(|term| snapshot.may_hold(term));
        commonest(terms, snapshot)
    };
    let places = 1..letters.len();
    let mut swaps = places
        .clone()
        .map(|at| edited(at - 1, 2, &[letters[at], letters[at - 1]]));
    if letters.len() < MIN_LETTERS_TO_CORRECT || letters.len() > 24 {
        return if letters.len() == MIN_LETTERS_TO_CORRECT - 1 {
            held(&mut swaps)
        } else {
            Ok(Vec::new())
        };
    }
    // People swap, drop and double letters far more often than they hit a wrong one, or start wrong.
    let dropped = (1..=letters.len())
        .flat_map(|at| alphabet.clone().map(move |letter| edited(at, 0, &[letter])));
    let doubled = places
        .clone()
        .filter(|&at| letters[at] == letters[at - 1])
        .map(|at| edited(at, 1, &[]));
    let likely = held(&mut swaps.chain(dropped).chain(doubled))?;
    if !likely.is_empty() {
        return Ok(likely);
    }
    let wrong = places
        .clone()
        .flat_map(|at| alphabet.clone().map(move |letter| edited(at, 1, &[letter])));
    held(&mut wrong.chain(places.map(|at| edited(at, 1, &[]))))
}

fn commonest(mut terms: Vec<String>, snapshot: &Snapshot) -> Result<Vec<String>> {
    terms.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    terms.dedup();
    let mut counted = Vec::new();
    for term in terms {
        match note_frequency(&term, snapshot)? {
            0 => {}
            _ if counted.len() == 16 => break,
            notes => counted.push((notes, term)),
        }
    }
    counted.sort_by_key(|(notes, _)| std::cmp::Reverse(*notes));
    Ok(counted.into_iter().take(3).map(|(_, term)| term).collect())
}

struct Prefix<'a>(&'a [u8]);

impl Automaton for Prefix<'_> {
    /// How many bytes have matched.
    type State = Option<usize>;

    fn start(&self) -> Self::State {
        Some(0)
    }

    fn is_match(&self, state: &Self::State) -> bool {
        *state == Some(self.0.len())
    }

    fn can_match(&self, state: &Self::State) -> bool {
        state.is_some()
    }

    fn accept(&self, state: &Self::State, byte: u8) -> Self::State {
        let matched = (*state)?;
        self.0
            .get(matched)
            .map_or(Some(matched), |&next| (next == byte).then_some(matched + 1))
    }
}
