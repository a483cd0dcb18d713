//! Numbers the terms of one segment, and analyses each word only the first time that it is met.

use foldhash::HashMap;
use whydex_text::{ShortToken, for_each_chunk, stem, tokenize};

pub(super) type TermId = u32;

/// Few chunks have more terms than this.
const USUAL_TERMS: usize = 4;

#[derive(Default)]
pub(super) struct Vocabulary {
    terms: Terms,
    chunks: HashMap<ShortToken, Analysis>,
    /// The terms of all the `chunks`, one after another.
    chunk_terms: Vec<TermId>,
    /// Chunks and tokens wait in these two, and are looked up in loops of their own, where the
    /// processor can wait for many of a table's cache lines at once.
    waiting_chunks: Vec<ShortToken>,
    waiting_tokens: Vec<ShortToken>,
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
    by_short_token: HashMap<ShortToken, TermId>,
    by_long_token: HashMap<Box<str>, TermId>,
    by_text: HashMap<Box<str>, TermId>,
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
        self.terms.by_text.len()
    }

    pub fn into_terms(self) -> HashMap<Box<str>, TermId> {
        self.terms.by_text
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
        let positions = tokenize(text, |token| match ShortToken::within(text, &token) {
            Some(short) => self.waiting_tokens.push(short),
            None => found.push(self.terms.of_long_token(token.text)),
        });
        let tokens = self.waiting_tokens.drain(..);
        found.extend(tokens.map(|token| self.terms.of_short_token(token)));
        self.long_chunks.clear();
        positions
    }
}

impl Terms {
    #[cold]
    fn analyse(&mut self, chunk: &str, terms: &mut Vec<TermId>) -> Analysis {
        let start = terms.len();
        let positions = tokenize(chunk, |token| {
            terms.push(match ShortToken::new(token.text) {
                Some(short) => self.of_short_token(short),
                None => self.of_long_token(token.text),
            })
        });
        Analysis {
            start: start as u32,
            terms: (terms.len() - start) as u8,
            positions: positions as u8,
        }
    }

    #[inline]
    fn of_short_token(&mut self, token: ShortToken) -> TermId {
        self.by_short_token.get(&token).copied().unwrap_or_else(|| {
            let term = self.of_new_token(token.as_str());
            self.by_short_token.insert(token, term);
            term
        })
    }

    #[inline(never)]
    fn of_long_token(&mut self, token: &str) -> TermId {
        self.by_long_token.get(token).copied().unwrap_or_else(|| {
            let term = self.of_new_token(token);
            self.by_long_token.insert(token.into(), term);
            term
        })
    }

    #[cold]
    fn of_new_token(&mut self, token: &str) -> TermId {
        let next = self.by_text.len() as TermId;
        *self.by_text.entry(stem(token).into()).or_insert(next)
    }
}
