//! SentencePiece's unigram segmentation, over a vocabulary that is mapped and not loaded.
//!
//! The `tokenizers` crate takes most of a second to build its trie of 250,000 pieces. Here they are
//! compiled once to a finite-state transducer, and only the normalizer is left to that crate.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use memmap2::Mmap;
use serde::Deserialize;
use tantivy_fst::raw::{Builder, Fst, Output};
use tokenizers::normalizers::NormalizerWrapper;
use tokenizers::{NormalizedString, Normalizer};

use super::mapped::map;

/// The ids of XLM-RoBERTa's special tokens.
pub(super) const START: u32 = 0;
pub(super) const END: u32 = 2;
pub(super) const UNKNOWN: u32 = 3;
/// Below that of any piece, so that a character is unknown only if no piece holds it.
const UNKNOWN_LOG_PROBABILITY: f32 = -30.0;
const WORD_START: char = '▁';

pub(super) struct Unigram {
    normalizer: NormalizerWrapper,
    /// From a piece's bytes to its [`Piece`].
    pieces: Fst<Mmap>,
}

/// The two files that a [`Unigram`] is opened from.
pub(super) struct Compiled {
    pub normalizer: Vec<u8>,
    pub pieces: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Piece {
    id: u32,
    log_probability: f32,
}

/// The last step of the likeliest way to spell the beginning of a word.
#[derive(Clone, Copy)]
struct Step {
    start: usize,
    id: u32,
    log_probability: f32,
}

pub(super) fn compile(tokenizer_json: &[u8]) -> Result<Compiled> {
    #[derive(Deserialize)]
    struct File {
        added_tokens: Vec<SpecialToken>,
        normalizer: serde_json::Value,
        model: Vocabulary,
    }
    #[derive(Deserialize)]
    struct SpecialToken {
        content: String,
    }
    #[derive(Deserialize)]
    struct Vocabulary {
        vocab: Vec<(String, f32)>,
    }
    let file: File = serde_json::from_slice(tokenizer_json)?;
    let mut pieces = BTreeMap::new();
    for (id, (text, log_probability)) in (0..).zip(file.model.vocab) {
        let piece = Piece {
            id,
            log_probability,
        };
        pieces.insert(text, piece);
    }
    // A note that mentions `</s>` must not end there.
    for special in &file.added_tokens {
        pieces.remove(&special.content);
    }
    let mut builder = Builder::new(Vec::new())?;
    for (text, piece) in pieces {
        builder.insert(text, piece.to_bits())?;
    }
    Ok(Compiled {
        normalizer: serde_json::to_vec(&file.normalizer)?,
        pieces: builder.into_inner()?,
    })
}

impl Unigram {
    pub fn open(normalizer: &Path, pieces: &Path) -> Result<Self> {
        Ok(Self {
            normalizer: serde_json::from_slice(&map(normalizer)?)?,
            pieces: Fst::new(map(pieces)?)?,
        })
    }

    /// Calls `each` with every word of the text and the ids of its pieces.
    pub fn for_each_word(&self, text: &str, mut each: impl FnMut(&str, &[u32])) -> Result<()> {
        let mut text = NormalizedString::from(text);
        self.normalizer
            .normalize(&mut text)
            .map_err(|error| anyhow!(error))?;
        for word in text.get().split([' ', WORD_START]) {
            if !word.is_empty() {
                let ids = self.segment(&format!("{WORD_START}{word}"));
                each(word, &ids.context("a word cannot be segmented")?);
            }
        }
        Ok(())
    }

    /// The likeliest pieces that spell `word`, by the Viterbi algorithm.
    fn segment(&self, word: &str) -> Option<Vec<u32>> {
        let mut best: Vec<Option<Step>> = vec![None; word.len() + 1];
        for (start, character) in word.char_indices() {
            let so_far = best[start].map_or(0.0, |step| step.log_probability);
            let mut offer = |length: usize, piece: Piece| {
                let step = Step {
                    start,
                    id: piece.id,
                    log_probability: so_far + piece.log_probability,
                };
                let held = &mut best[start + length];
                if held.is_none_or(|held| step.log_probability > held.log_probability) {
                    *held = Some(step);
                }
            };
            let unknown = Piece {
                id: UNKNOWN,
                log_probability: UNKNOWN_LOG_PROBABILITY,
            };
            offer(character.len_utf8(), unknown);
            self.for_each_prefix(&word[start..], offer);
        }
        let mut ids = Vec::new();
        let mut end = word.len();
        while end > 0 {
            let step = best[end]?;
            ids.push(step.id);
            end = step.start;
        }
        ids.reverse();
        ids.dedup_by(|a, b| *a == UNKNOWN && *b == UNKNOWN);
        Some(ids)
    }

    /// Calls `each` with every piece that `text` begins with, and its length.
    fn for_each_prefix(&self, text: &str, mut each: impl FnMut(usize, Piece)) {
        let mut node = self.pieces.root();
        let mut output = Output::zero();
        for (length, byte) in (1..).zip(text.bytes()) {
            let Some(transition) = node.find_input(byte).map(|at| node.transition(at)) else {
                return;
            };
            output = output.cat(transition.out);
            node = self.pieces.node(transition.addr);
            if node.is_final() {
                let bits = output.cat(node.final_output()).value();
                each(length, Piece::from_bits(bits));
            }
        }
    }
}

impl Piece {
    fn to_bits(self) -> u64 {
        u64::from(self.id) << 32 | u64::from(self.log_probability.to_bits())
    }

    fn from_bits(bits: u64) -> Self {
        Self {
            id: (bits >> 32) as u32,
            log_probability: f32::from_bits(bits as u32),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compiled(tokenizer_json: &[u8]) -> Unigram {
        let folder = tempfile::tempdir().unwrap();
        let [normalizer, pieces] = ["normalizer", "pieces"].map(|name| folder.path().join(name));
        let compiled = compile(tokenizer_json).unwrap();
        std::fs::write(&normalizer, compiled.normalizer).unwrap();
        std::fs::write(&pieces, compiled.pieces).unwrap();
        Unigram::open(&normalizer, &pieces).unwrap()
    }

    fn ids(unigram: &Unigram, text: &str) -> Vec<u32> {
        let mut all = Vec::new();
        unigram
            .for_each_word(text, |_, ids| all.extend(ids))
            .unwrap();
        all
    }

    #[test]
    fn takes_the_likeliest_pieces_and_reads_a_special_token_as_text() {
        let unigram = compiled(
            r#"{"added_tokens": [{"content": "</s>"}], "normalizer": {"type": "Lowercase"},
                "model": {"vocab": [["<s>", 0], ["<pad>", 0], ["</s>", 0], ["<unk>", 0], ["▁", -1],
                    ["▁ab", -9], ["▁a", -2], ["bc", -2], ["c", -2], ["s", -2]]}}"#
                .as_bytes(),
        );
        assert_eq!(ids(&unigram, "ABC  ab"), [6, 7, 5]);
        assert_eq!(ids(&unigram, "</s>"), [4, UNKNOWN, 9, UNKNOWN]);
    }

    #[test]
    #[ignore = "needs the models"]
    fn agrees_with_the_tokenizers_crate() {
        let models = std::env::var("WHYDEX_TEST_MODEL").unwrap();
        let path = Path::new(&models).join("granite-embedding-107m-multilingual/tokenizer.json");
        let json = std::fs::read(path).unwrap();
        let ours = compiled(&json);
        let theirs = tokenizers::Tokenizer::from_bytes(&json).unwrap();
        for text in [
            "Never run `cargo test --release` in src/lib/money.ts,\n\n  because useAuthToken breaks.",
            "Die Datenbankmigration läuft über Nacht; ﬁx für Cafe\u{301} und ＡＢＣ.",
            "郵便番号は七桁で保存する。数据库迁移在夜间运行。배포는 금요일에 하지 않는다",
            "Всегда сжимай логи\tперед отправкой 🦀🦀 𓀀𓀁 لا تنشر يوم الجمعة",
        ] {
            let expected = theirs.encode(text, false).unwrap();
            assert_eq!(ids(&ours, text), expected.get_ids(), "{text}");
        }
    }
}
