//! BERT's WordPiece segmentation.

use std::path::Path;

use anyhow::{Result, anyhow};
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::{OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer};

use super::vocabulary::{self, Vocabulary};

/// The ids of BERT's special tokens.
pub(super) const START: u32 = 101;
pub(super) const END: u32 = 102;
const UNKNOWN: u32 = 100;
const UNKNOWN_TEXT: &str = "[UNK]";
/// Stands before each piece of a word but the first.
const CONTINUATION: &str = "##";
const MAX_WORD_CHARS: usize = 100;

pub(super) fn compile(tokenizer_json: &[u8], folder: &Path) -> Result<()> {
    vocabulary::compile(tokenizer_json, folder, |ids| ids)
}

/// Calls `each` for every word of the text, with its first piece and the ids of all.
pub(super) fn for_each_word(
    vocabulary: &Vocabulary,
    text: &str,
    mut each: impl FnMut(&str, &[u32]),
) -> Result<()> {
    let mut words = PreTokenizedString::from(vocabulary.normalized(text)?);
    BertPreTokenizer
        .pre_tokenize(&mut words)
        .map_err(|error| anyhow!(error))?;
    for (word, ..) in words.get_splits(OffsetReferential::Normalized, OffsetType::None) {
        match segment(vocabulary, word) {
            Some((first, ids)) => each(first, &ids),
            None => each(UNKNOWN_TEXT, &[UNKNOWN]),
        }
    }
    Ok(())
}

/// Takes the longest piece at each step. Returns the first piece, and the ids of all.
fn segment<'a>(vocabulary: &Vocabulary, word: &'a str) -> Option<(&'a str, Vec<u32>)> {
    if word.chars().count() > MAX_WORD_CHARS {
        return None;
    }
    let (length, id) = longest_piece(vocabulary, "", word)?;
    let (first, mut rest) = word.split_at(length);
    let mut ids = vec![id];
    while !rest.is_empty() {
        let (length, id) = longest_piece(vocabulary, CONTINUATION, rest)?;
        ids.push(id);
        rest = &rest[length..];
    }
    Some((first, ids))
}

/// How much of `text` it spells after `mark`, and its id.
fn longest_piece(vocabulary: &Vocabulary, mark: &str, text: &str) -> Option<(usize, u32)> {
    let mut longest = None;
    vocabulary.for_each_prefix(&[mark, text].concat(), |length, id| {
        if length > mark.len() {
            longest = Some((length - mark.len(), id as u32));
        }
    });
    longest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(tokenizer_json: &[u8], texts: &[&str]) -> Vec<Vec<u32>> {
        let folder = tempfile::tempdir().unwrap();
        compile(tokenizer_json, folder.path()).unwrap();
        let ours = Vocabulary::open(folder.path()).unwrap();
        let of_text = |text: &&str| {
            let mut all = Vec::new();
            for_each_word(&ours, text, |_, ids| all.extend(ids)).unwrap();
            all
        };
        texts.iter().map(of_text).collect()
    }

    #[test]
    fn takes_the_longest_pieces_or_gives_up_the_whole_word() {
        let json = br###"{"added_tokens": [], "normalizer": {"type": "Lowercase"},
            "model": {"vocab": {"a": 1, "ab": 2, "##c": 3, "##bc": 4, "#": 5}}}"###;
        let expected = [vec![2, 3, 5, 1], vec![UNKNOWN, 2]];
        assert_eq!(ids(json, &["ABC#a", "abx ab"]), expected);
    }

    #[test]
    #[ignore = "needs the models"]
    fn agrees_with_the_tokenizers_crate() {
        let models = std::env::var("WHYDEX_TEST_MODEL").unwrap();
        let long_word = "ab".repeat(MAX_WORD_CHARS);
        let texts = [
            include_str!("../../../README.md"),
            include_str!("../../text/src/lexicon/ru.txt"),
            include_str!("../../text/src/lexicon/ja.txt"),
            "Die Datenbankmigration läuft; ﬁx für Cafe\u{301}, ＡＢＣ, [SEP] ##s\0 🦀 𓀀 배포는",
            &long_word,
            "",
        ];
        let json = std::fs::read(Path::new(&models).join("tokenizer.json")).unwrap();
        let mut theirs = tokenizers::Tokenizer::from_bytes(&json).unwrap();
        theirs.with_padding(None).with_truncation(None).unwrap();
        theirs.set_encode_special_tokens(true);
        let encode = |text| theirs.encode(text, false).unwrap().get_ids().to_vec();
        assert_eq!(ids(&json, &texts), texts.map(encode));
    }
}
