//! A text as a model's tokens, and how much of it the model's vocabulary covers.

use std::path::Path;

use anyhow::Result;

use super::descriptions::Segmentation;
use super::vocabulary::Vocabulary;
use super::{unigram, word_piece};

/// Tokens are hardly ever longer than this on average, so the rest of a text need not be looked at.
const BYTES_PER_TOKEN: usize = 8;

pub(super) struct Tokenizer {
    pub segmentation: Segmentation,
    pub vocabulary: Vocabulary,
}

/// The start of a text, without special tokens.
pub(super) struct Pieces {
    pub ids: Vec<u32>,
    /// See [`Vector::coverage`](super::Vector::coverage).
    pub coverage: f32,
}

impl Tokenizer {
    /// Writes the files of its vocabulary into `folder`.
    pub fn compile(segmentation: Segmentation, tokenizer_json: &[u8], folder: &Path) -> Result<()> {
        match segmentation {
            Segmentation::WordPiece => word_piece::compile(tokenizer_json, folder),
            Segmentation::Unigram => unigram::compile(tokenizer_json, folder),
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
        let vocabulary = &self.vocabulary;
        match self.segmentation {
            Segmentation::WordPiece => word_piece::for_each_word(vocabulary, text, |first, ids| {
                add_word(first, ids, english_credit(first, ids.len()));
            }),
            Segmentation::Unigram => unigram::for_each_word(vocabulary, text, |word, ids| {
                add_word(word, ids, multilingual_credit(word, ids));
            }),
        }?;
        ids.truncate(limit);
        let coverage = credits.iter().sum::<f32>() / credits.len().max(1) as f32;
        Ok(Pieces { ids, coverage })
    }

    /// What a network is run on: the pieces between their special tokens.
    pub fn delimited(&self, pieces: &Pieces) -> Vec<u32> {
        let (start, end) = match self.segmentation {
            Segmentation::WordPiece => (word_piece::START, word_piece::END),
            Segmentation::Unigram => (unigram::START, unigram::END),
        };
        [&[start], &pieces.ids[..], &[end]].concat()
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
