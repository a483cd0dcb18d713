//! Numbers the terms of one segment, and analyses each word only the first time that it is met.

use foldhash::HashMap;
use whydex_text::{ShortToken, for_each_chunk, may_be_inflected, stem, tokenize};

pub(super) type TermId = u32;

/// Few chunks have more terms than this.
const USUAL_TERMS: usize = 4;

#[derive(Default)]
pub(super) struct Vocabulary {
    terms: Terms,
    chunks: HashMap<ShortToken, Analysis>,
    /// The terms of all the `chunks`, one after another.
    chunk_terms: Vec<TermId>,
    /// What is cut from the current text waits in these, to be looked up in loops of their own,
    /// where the processor can wait for many of a table's cache lines at once.
    waiting_chunks: Vec<ShortToken>,
    waiting_terms: Vec<ShortToken>,
    waiting_for_stems: Vec<ShortToken>,
    /// What the waiting chunks turned out to be.
    analyses: Vec<Analysis>,
    /// Those of the current text, with spaces between them. They seldom come twice.
    long_chunks: String,
}

#[derive(Clone, Copy)]
struct Analysis {
    /// Where its terms begin in `chunk_terms`.
    start: u32,
    terms: u8,
    positions: u8,
}

#[derive(Default)]
struct Terms {
    ids: TokenMap,
    /// The term of each token that had to be stemmed.
    stemmed: TokenMap,
}

/// Few tokens are long, and the others need no allocation.
#[derive(Default)]
pub(super) struct TokenMap {
    short: HashMap<ShortToken, TermId>,
    long: HashMap<Box<str>, TermId>,
}

impl Vocabulary {
    /// Adds the terms of `text` to `found`, in no order, and returns its length in positions.
    pub fn analyse(&mut self, text: &str, found: &mut Vec<TermId>) -> u32 {
        for_each_chunk(text, |span| match ShortToken::at(text, span.clone()) {
            Some(chunk) => self.waiting_chunks.push(chunk),
            None => self.long_chunks.extend([&text[span], " "]),
        });
        self.analyse_short_chunks(found) + self.analyse_long_chunks(found)
    }

    pub fn len(&self) -> usize {
        self.terms.ids.len()
    }

    pub fn into_terms(self) -> TokenMap {
        self.terms.ids
    }

    fn analyse_short_chunks(&mut self, found: &mut Vec<TermId>) -> u32 {
        self.analyses
            .extend(self.waiting_chunks.drain(..).map(|chunk| {
                self.chunks.get(&chunk).copied().unwrap_or_else(|| {
                    let analysis = self.terms.analyse(chunk.as_str(), &mut self.chunk_terms);
                    self.chunks.insert(chunk, analysis);
                    analysis
                })
            }));
        let mut positions = 0;
        for analysis in self.analyses.drain(..) {
            positions += u32::from(analysis.positions);
            let count = usize::from(analysis.terms);
            let terms = &self.chunk_terms[analysis.start as usize..];
            // Copying too many and taking some back needs no guess at how many there are.
            match terms.first_chunk::<USUAL_TERMS>() {
                Some(usual) if count <= USUAL_TERMS => {
                    found.extend_from_slice(usual);
                    found.truncate(found.len() - USUAL_TERMS + count);
                }
                _ => found.extend_from_slice(&terms[..count]),
            }
        }
        positions
    }

    fn analyse_long_chunks(&mut self, found: &mut Vec<TermId>) -> u32 {
        let text = &self.long_chunks;
        let positions = tokenize(
            text,
            #[inline(always)]
            |token| match ShortToken::within(text, &token) {
                Some(short) if may_be_inflected(token.text) => self.waiting_for_stems.push(short),
                Some(short) => self.waiting_terms.push(short),
                None => found.push(self.terms.of(token.text)),
            },
        );
        found.extend(self.waiting_terms.drain(..).map(|term| {
            let known = self.terms.ids.short.get(&term).copied();
            known.unwrap_or_else(|| self.terms.of(term.as_str()))
        }));
        found.extend(self.waiting_for_stems.drain(..).map(|token| {
            let known = self.terms.stemmed.short.get(&token).copied();
            known.unwrap_or_else(|| self.terms.of(token.as_str()))
        }));
        self.long_chunks.clear();
        positions
    }
}

impl Terms {
    #[cold]
    fn analyse(&mut self, chunk: &str, terms: &mut Vec<TermId>) -> Analysis {
        let start = terms.len();
        let positions = tokenize(chunk, |token| terms.push(self.of(token.text)));
        Analysis {
            start: start as u32,
            terms: (terms.len() - start) as u8,
            positions: positions as u8,
        }
    }

    #[inline(never)]
    fn of(&mut self, token: &str) -> TermId {
        if may_be_inflected(token) {
            (self.stemmed).get_or_insert_with(token, || self.ids.number(&stem(token)))
        } else {
            self.ids.number(token)
        }
    }
}

impl TokenMap {
    pub fn iter(&self) -> impl Iterator<Item = (&str, TermId)> {
        let short = self.short.iter().map(|(text, &id)| (text.as_str(), id));
        short.chain(self.long.iter().map(|(text, &id)| (&**text, id)))
    }

    fn len(&self) -> usize {
        self.short.len() + self.long.len()
    }

    /// A new term gets the next number.
    fn number(&mut self, term: &str) -> TermId {
        let next = self.len() as TermId;
        self.get_or_insert_with(term, || next)
    }

    fn get_or_insert_with(&mut self, token: &str, make: impl FnOnce() -> TermId) -> TermId {
        match ShortToken::new(token) {
            Some(short) => *self.short.entry(short).or_insert_with(make),
            None => match self.long.get(token) {
                Some(&id) => id,
                None => *self.long.entry(token.into()).or_insert(make()),
            },
        }
    }
}
