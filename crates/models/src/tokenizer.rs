//! A text as a model's tokens, and how much of it the model's vocabulary covers.

use anyhow::Result;

use super::descriptions::Segmentation;
use super::unigram::{self, Unigram};
use super::vocabulary::{Compiled, Vocabulary};
use super::word_piece::{self, WordPiece};

/// Tokens are hardly ever longer than this on average, so the rest of a text need not be looked at.
const BYTES_PER_TOKEN: usize = 8;

pub(super) enum Tokenizer {
    WordPiece(WordPiece),
    Unigram(Unigram),
}

/// The start of a text, without special tokens.
pub(super) struct Pieces {
    pub ids: Vec<u32>,
    /// See [`Vector::coverage`](super::Vector::coverage).
    pub coverage: f32,
}

/// What a network is run on: one text or two, with their special tokens.
pub(super) struct Tokens {
    pub ids: Vec<u32>,
    pub first_text_length: usize,
}

impl Tokenizer {
    pub fn compile(segmentation: Segmentation, tokenizer_json: &[u8]) -> Result<Compiled> {
        match segmentation {
            Segmentation::WordPiece => word_piece::compile(tokenizer_json),
            Segmentation::Unigram => unigram::compile(tokenizer_json),
        }
    }

    pub fn new(segmentation: Segmentation, vocabulary: Vocabulary) -> Self {
        match segmentation {
            Segmentation::WordPiece => Self::WordPiece(WordPiece(vocabulary)),
            Segmentation::Unigram => Self::Unigram(Unigram(vocabulary)),
        }
    }

    pub fn pieces(&self, text: &str, limit: usize) -> Result<Pieces> {
        let text = &text[..text.floor_char_boundary(BYTES_PER_TOKEN * limit)];
        let mut ids = Vec::new();
        let mut credits = Vec::new();
        let mut add_word = |word: &str, pieces: &[u32], credit: f32| {
            if ids.len() < limit && word.contains(char::is_alphabetic) {
                credits.push(credit);
            }
            ids.extend_from_slice(pieces);
        };
        match self {
            Self::WordPiece(word_piece) => word_piece.for_each_word(text, |first, pieces| {
                add_word(first, pieces, english_credit(first, pieces.len()));
            })?,
            Self::Unigram(unigram) => unigram.for_each_word(text, |word, pieces| {
                add_word(word, pieces, multilingual_credit(word, pieces));
            })?,
        }
        ids.truncate(limit);
        let coverage = credits.iter().sum::<f32>() / credits.len().max(1) as f32;
        Ok(Pieces { ids, coverage })
    }

    pub fn single(&self, text: &Pieces) -> Tokens {
        let (start, end) = self.delimiters();
        let ids = [&[start], &text.ids[..], &[end]].concat();
        Tokens {
            first_text_length: ids.len(),
            ids,
        }
    }

    pub fn pair(&self, first: &Pieces, second: &Pieces) -> Tokens {
        let (_, end) = self.delimiters();
        let mut tokens = self.single(first);
        tokens.ids.extend(&second.ids);
        tokens.ids.push(end);
        tokens
    }

    fn delimiters(&self) -> (u32, u32) {
        match self {
            Self::WordPiece(_) => (word_piece::START, word_piece::END),
            Self::Unigram(_) => (unigram::START, unigram::END),
        }
    }
}

/// An English vocabulary holds English words whole, and spells out everything else in fragments.
fn english_credit(first_piece: &str, pieces: usize) -> f32 {
    let is_latin = first_piece.bytes().all(|byte| byte.is_ascii_alphanumeric());
    match pieces {
        1 if is_latin => 1.0,
        2 if is_latin => 0.5,
        _ => 0.0,
    }
}

/// A vocabulary that many languages share splits even common words, so the number of pieces says
/// little. What its model cannot read is an identifier, or a script that it has never seen.
fn multilingual_credit(word: &str, pieces: &[u32]) -> f32 {
    let word = word.trim_matches(|c: char| !c.is_alphanumeric());
    let is_code = |c: char| c.is_ascii_digit() || "_/\\.:=(".contains(c);
    let is_camel_case = word
        .as_bytes()
        .windows(2)
        .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let is_identifier = word.is_ascii() && (word.contains(is_code) || is_camel_case);
    if is_identifier {
        return 0.0;
    }
    let known = pieces.iter().filter(|&&id| id != unigram::UNKNOWN).count();
    known as f32 / pieces.len() as f32
}
