//! SentencePiece's unigram segmentation.

use std::path::Path;

use anyhow::Result;

use super::vocabulary::{self, Vocabulary};

/// The ids of XLM-RoBERTa's special tokens.
pub(super) const START: u32 = 0;
pub(super) const END: u32 = 2;
pub(super) const UNKNOWN: u32 = 3;
/// Below that of any piece, so that a character is unknown only if no piece holds it.
const UNKNOWN_LOG_PROBABILITY: f32 = -30.0;
const WORD_START: char = '▁';

/// The last piece of the likeliest way to spell a word up to some byte.
#[derive(Clone, Copy)]
struct LastPiece {
    start: usize,
    id: u32,
    /// Of the whole spelling.
    log_probability: f32,
}

/// A piece's number holds its id in the upper half, and its log-probability in the lower.
pub(super) fn compile(tokenizer_json: &[u8], folder: &Path) -> Result<()> {
    let numbered = |(id, (text, log_probability)): (u64, (String, f32))| {
        (text, id << 32 | u64::from(log_probability.to_bits()))
    };
    vocabulary::compile(tokenizer_json, folder, |pieces: Vec<_>| {
        (0..).zip(pieces).map(numbered).collect()
    })
}

/// Calls `each` with every word of the text and the ids of its pieces.
pub(super) fn for_each_word(
    vocabulary: &Vocabulary,
    text: &str,
    mut each: impl FnMut(&str, &[u32]),
) -> Result<()> {
    let text = vocabulary.normalized(text)?;
    for word in text.get().split([' ', WORD_START]) {
        if !word.is_empty() {
            each(word, &segment(vocabulary, &format!("{WORD_START}{word}")));
        }
    }
    Ok(())
}

/// The likeliest pieces that spell `word`, by the Viterbi algorithm.
fn segment(vocabulary: &Vocabulary, word: &str) -> Vec<u32> {
    let mut best: Vec<Option<LastPiece>> = vec![None; word.len() + 1];
    for (start, character) in word.char_indices() {
        let so_far = best[start].map_or(0.0, |piece| piece.log_probability);
        let mut offer = |length: usize, id: u32, of_piece: f32| {
            let log_probability = so_far + of_piece;
            let rival = &mut best[start + length];
            if rival.is_none_or(|rival| log_probability > rival.log_probability) {
                *rival = Some(LastPiece {
                    start,
                    id,
                    log_probability,
                });
            }
        };
        // Any character can be spelled as unknown, so every word has a spelling.
        offer(character.len_utf8(), UNKNOWN, UNKNOWN_LOG_PROBABILITY);
        vocabulary.for_each_prefix(&word[start..], |length, number| {
            offer(length, (number >> 32) as u32, f32::from_bits(number as u32));
        });
    }
    let backwards = std::iter::successors(best[word.len()], |piece| best[piece.start]);
    let mut ids: Vec<u32> = backwards.map(|piece| piece.id).collect();
    ids.reverse();
    ids.dedup_by(|a, b| *a == UNKNOWN && *b == UNKNOWN);
    ids
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compiled_in(folder: &Path, tokenizer_json: &[u8]) -> Vocabulary {
        compile(tokenizer_json, folder).unwrap();
        Vocabulary::open(folder).unwrap()
    }

    fn ids(vocabulary: &Vocabulary, text: &str) -> Vec<u32> {
        let mut all = Vec::new();
        for_each_word(vocabulary, text, |_, ids| all.extend(ids)).unwrap();
        all
    }

    #[test]
    fn takes_the_likeliest_pieces_and_reads_a_special_token_as_text() {
        let folder = tempfile::tempdir().unwrap();
        let unigram = compiled_in(
            folder.path(),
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
        let folder = tempfile::tempdir().unwrap();
        let ours = compiled_in(folder.path(), &json);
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
