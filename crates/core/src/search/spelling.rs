//! What a word may stand for besides itself: a slip of the fingers, a word not finished, the end of
//! a compound, or a hash at another length. Each method gives terms that the index holds.

use anyhow::Result;
use tantivy_fst::Automaton;

use super::collection::Collection;
use whydex_text::{Stemmer, lexicon, tokenize};

/// One letter changed in a shorter word gives another word too often.
const LETTERS_TO_CORRECT: std::ops::RangeInclusive<usize> = 5..=24;
pub(super) const MIN_LETTERS_TO_COMPLETE: usize = 3;
/// A shorter stem ends too many unrelated words.
const BYTES_IN_COMPOUND: std::ops::RangeInclusive<usize> = 5..=64;
/// Git abbreviates a hash to at least this many digits.
const MIN_HASH_DIGITS: usize = 7;
const MAX_COUNTED: usize = 16;
const MAX_GUESSES: usize = 3;

pub struct Guesser<'a> {
    collection: &'a Collection<'a>,
    stemmer: Stemmer,
}

impl<'a> Guesser<'a> {
    pub fn new(collection: &'a Collection<'a>) -> Self {
        Self {
            collection,
            stemmer: Stemmer::new(),
        }
    }

    pub fn completions(&mut self, word: &str) -> Result<Vec<String>> {
        if word.chars().count() < MIN_LETTERS_TO_COMPLETE {
            return Ok(Vec::new());
        }
        let mut terms = self
            .collection
            .index()
            .terms_matching(&Prefix(word.as_bytes()))?;
        terms.retain(|term| term != word && term.chars().all(char::is_alphabetic));
        // A word that stops inside an ending is longer than the stem that it is heading for.
        for ending in lexicon::list("word-ending").iter() {
            for typed in (1..ending.len()).filter(|&typed| word.ends_with(&ending[..typed])) {
                let whole = format!("{word}{}", &ending[typed..]);
                terms.push(self.stemmer.stem(&whole).to_owned());
            }
        }
        self.commonest(terms)
    }

    /// Edits are made to the word and then stemmed, because one slip in a word's ending can change
    /// its stem by more than one letter.
    pub fn corrections(&mut self, word: &str) -> Result<Vec<String>> {
        let [likely, unlikely] = slips(word);
        let terms = self.held_terms(&likely)?;
        if terms.is_empty() {
            self.held_terms(&unlikely)
        } else {
            Ok(terms)
        }
    }

    /// "Datenbankmigration" for "migration". This reads the whole dictionary.
    pub fn compounds(&mut self, word: &str) -> Result<Vec<String>> {
        /// The stemmer takes more off a long word, so the word is stemmed as the end of one.
        const FIRST_PART: &str = "database";
        if !BYTES_IN_COMPOUND.contains(&word.len()) {
            return Ok(Vec::new());
        }
        let compound = format!("{FIRST_PART}{word}");
        let ending = self.stemmer.stem(&compound).strip_prefix(FIRST_PART);
        let ending = ending.filter(|ending| ending.len() > MIN_LETTERS_TO_COMPLETE);
        let ending = ending.unwrap_or(word).to_owned();
        let automaton = LettersEndingIn(ending.as_bytes());
        let mut terms = self.collection.index().terms_matching(&automaton)?;
        terms.retain(|compound| compound.len() >= word.len() + MIN_LETTERS_TO_COMPLETE);
        self.commonest(terms)
    }

    pub fn other_lengths_of_hash(&mut self, word: &str) -> Result<Vec<String>> {
        let is_hash = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if word.len() < MIN_HASH_DIGITS || !is_hash(word) || word.chars().all(char::is_alphabetic) {
            return Ok(Vec::new());
        }
        let mut terms = self
            .collection
            .index()
            .terms_matching(&Prefix(word.as_bytes()))?;
        terms.retain(|term| term != word && is_hash(term));
        terms.extend((MIN_HASH_DIGITS..word.len()).map(|length| word[..length].to_owned()));
        // A long number is not the start of a hash unless what it starts has a letter.
        terms.retain(|term| format!("{word}{term}").contains(char::is_alphabetic));
        self.commonest(terms)
    }

    fn held_terms(&mut self, words: &[String]) -> Result<Vec<String>> {
        let mut terms = Vec::new();
        for word in words {
            let term = self.stemmer.stem(word).to_owned();
            if self.collection.index().may_hold(&term) && self.is_a_real_word(word, &term)? {
                terms.push(term);
            }
        }
        self.commonest(terms)
    }

    /// The made-up "readis" has the stem of "ready", and "decisals" that of "decision". Unless the
    /// ending is an everyday one, only a document can tell such a word from a real one.
    fn is_a_real_word(&self, word: &str, term: &str) -> Result<bool> {
        let is_certain = match word.strip_prefix(term) {
            Some("" | "s") => !term.ends_with('i'),
            Some(ending) => {
                let ending = ending.trim_end_matches('s');
                ["e", "er"].contains(&ending)
                    || lexicon::list("word-ending").contains(ending)
                    || ending.ends_with("ed")
                    || ending.ends_with("ing")
            }
            None => true,
        };
        if is_certain || !word.is_ascii() {
            return Ok(true);
        }
        let holding = self.collection.index().docs_holding(term)?;
        let docs: Vec<_> = holding.iter().take(MAX_GUESSES).collect();
        let mut is_written = false;
        for loaded in self.collection.catalog.load_all(&docs).iter().flatten() {
            for field in loaded
                .document
                .head()
                .into_iter()
                .chain([&*loaded.document.body])
            {
                tokenize(field, |token| is_written |= token.text == word);
            }
        }
        Ok(is_written)
    }

    /// Only documents that the asker may see count, or a guess could give away a private word.
    fn commonest(&self, mut terms: Vec<String>) -> Result<Vec<String>> {
        let index = self.collection.index();
        terms.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        terms.dedup();
        let mut counted = Vec::new();
        for term in terms.into_iter().take(4 * MAX_COUNTED) {
            let holding = index.docs_holding(&term)?;
            let is_admitted = |doc: &_| self.collection.admits(index.row(*doc));
            if let admitted @ 1.. = holding.iter().filter(is_admitted).count() {
                counted.push((admitted, term));
            }
            if counted.len() == MAX_COUNTED {
                break;
            }
        }
        counted.sort_by_key(|(documents, _)| std::cmp::Reverse(*documents));
        Ok(counted
            .into_iter()
            .take(MAX_GUESSES)
            .map(|(_, term)| term)
            .collect())
    }
}

/// The words that one slip of the fingers turns into `word`: the likely ones, and the unlikely.
pub(super) fn slips(word: &str) -> [Vec<String>; 2] {
    let letters: Vec<char> = word.chars().collect();
    let alphabet = if word.is_ascii() {
        'a'..='z'
    } else {
        'а'..='я'
    };
    let edited = |at: usize, removed: usize, added: &[char]| -> String {
        letters[..at]
            .iter()
            .chain(added)
            .chain(&letters[at + removed..])
            .collect()
    };
    if letters.len() + 1 < *LETTERS_TO_CORRECT.start() || letters.len() > *LETTERS_TO_CORRECT.end()
    {
        return Default::default();
    }
    // People swap, drop and double letters far more often than they hit a wrong one, and they
    // seldom get the first one wrong.
    let (mut likely, mut unlikely) = (Vec::new(), Vec::new());
    for at in 1..letters.len() {
        likely.push(edited(at - 1, 2, &[letters[at], letters[at - 1]]));
    }
    if LETTERS_TO_CORRECT.contains(&letters.len()) {
        for at in 1..=letters.len() {
            likely.extend(alphabet.clone().map(|letter| edited(at, 0, &[letter])));
        }
        for at in 1..letters.len() {
            let is_doubled = letters[at] == letters[at - 1];
            if is_doubled {
                &mut likely
            } else {
                &mut unlikely
            }
            .push(edited(at, 1, &[]));
            unlikely.extend(alphabet.clone().map(|letter| edited(at, 1, &[letter])));
        }
    }
    [likely, unlikely]
}

/// Matches the terms that begin with these bytes.
pub(super) struct Prefix<'a>(pub &'a [u8]);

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
        match self.0.get(matched) {
            Some(&next) => (next == byte).then_some(matched + 1),
            None => Some(matched),
        }
    }
}

/// Matches a suffix of up to 64 bytes by the shift-and method.
struct LettersEndingIn<'a>(&'a [u8]);

impl Automaton for LettersEndingIn<'_> {
    /// Bit n is set if the term so far ends in the suffix's first n + 1 bytes.
    type State = Option<u64>;

    fn start(&self) -> Self::State {
        Some(0)
    }

    fn is_match(&self, state: &Self::State) -> bool {
        state.is_some_and(|bits| bits >> (self.0.len() - 1) & 1 == 1)
    }

    fn can_match(&self, state: &Self::State) -> bool {
        state.is_some()
    }

    fn accept(&self, state: &Self::State, byte: u8) -> Self::State {
        // Scripts of three bytes a character, such as Chinese, have many terms and no compounds.
        if (byte.is_ascii() && !byte.is_ascii_lowercase()) || byte >= 0xE0 {
            return None;
        }
        let places = self
            .0
            .iter()
            .enumerate()
            .filter(|(_, wanted)| **wanted == byte);
        let places = places.fold(0, |bits, (at, _)| bits | 1 << at);
        Some(((*state)? << 1 | 1) & places)
    }
}
