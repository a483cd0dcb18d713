//! SentencePiece's unigram segmentation.

use anyhow::{Context, Result};

use super::vocabulary::{self, Compiled, Vocabulary};

/// The ids of XLM-RoBERTa's special tokens.
pub(super) const START: u32 = 0;
pub(super) const END: u32 = 2;
pub(super) const UNKNOWN: u32 = 3;
/// Below that of any piece, so that a character is unknown only if no piece holds it.
const UNKNOWN_LOG_PROBABILITY: f32 = -30.0;
const WORD_START: char = '▁';

pub(super) struct Unigram(pub Vocabulary);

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
    vocabulary::compile(tokenizer_json, |pieces: Vec<(String, f32)>| {
        let numbered = |(id, (text, log_probability))| {
            let piece = Piece {
                id,
                log_probability,
            };
            (text, piece.to_bits())
        };
        (0..).zip(pieces).map(numbered).collect()
    })
}

impl Unigram {
    /// Calls `each` with every word of the text and the ids of its pieces.
    pub fn for_each_word(&self, text: &str, mut each: impl FnMut(&str, &[u32])) -> Result<()> {
        let text = self.0.normalized(text)?;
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
            self.0.for_each_prefix(&word[start..], |length, bits| {
                offer(length, Piece::from_bits(bits))
            });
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
    use std::path::Path;

    use super::*;

    fn ids(unigram: &Unigram, text: &str) -> Vec<u32> {
        let mut all = Vec::new();
        unigram
            .for_each_word(text, |_, ids| all.extend(ids))
            .unwrap();
        all
    }

    #[test]
    fn takes_the_likeliest_pieces_and_reads_a_special_token_as_text() {
        let folder = tempfile::tempdir().unwrap();
        let compiled = compile(
            r#"{"added_tokens": [{"content": "</s>"}], "normalizer": {"type": "Lowercase"},
                "model": {"vocab": [["<s>", 0], ["<pad>", 0], ["</s>", 0], ["<unk>", 0], ["▁", -1],
                    ["▁ab", -9], ["▁a", -2], ["bc", -2], ["c", -2], ["s", -2]]}}"#
                .as_bytes(),
        );
        let unigram = Unigram(compiled.unwrap().open_in(folder.path()));
        assert_eq!(ids(&unigram, "ABC  ab"), [6, 7, 5]);
        assert_eq!(ids(&unigram, "</s>"), [4, UNKNOWN, 9, UNKNOWN]);
    }

    #[test]
    #[ignore = "needs the models"]
    fn agrees_with_the_tokenizers_crate() {
        let models = std::env::var("WHYDEX_TEST_MODEL").unwrap();
        let path = Path::new(&models).join("granite-embedding-107m-multilingual/tokenizer.json");
        let json = std::fs::read(path).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let ours = Unigram(compile(&json).unwrap().open_in(folder.path()));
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
