//! A tokenizer's pieces, mapped and not loaded.
//!
//! The `tokenizers` crate takes longer to load a vocabulary than a query takes. Here the pieces are
//! compiled once to a finite-state transducer, and only the normalizer is left to that crate.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow};
use memmap2::Mmap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tantivy_fst::raw::{Builder, Fst, Output};
use tokenizers::normalizers::NormalizerWrapper;
use tokenizers::{NormalizedString, Normalizer};

use super::mapped::{map, replace};

pub(super) const NORMALIZER_FILE: &str = "normalizer.json";
pub(super) const PIECES_FILE: &str = "pieces.fst";

pub(super) struct Vocabulary {
    normalizer: NormalizerWrapper,
    /// From a piece's bytes to what its segmentation needs to know of it.
    pieces: Fst<Mmap>,
}

/// Writes the two files that a [`Vocabulary`] is opened from into `folder`. Each segmentation lists
/// its pieces in a form of its own, which `numbered` reads.
pub(super) fn compile<Listed: DeserializeOwned>(
    tokenizer_json: &[u8],
    folder: &Path,
    numbered: impl FnOnce(Listed) -> BTreeMap<String, u64>,
) -> Result<()> {
    #[derive(Deserialize)]
    struct TokenizerJson<Listed> {
        added_tokens: Vec<SpecialToken>,
        normalizer: serde_json::Value,
        model: PieceList<Listed>,
    }
    #[derive(Deserialize)]
    struct SpecialToken {
        content: String,
    }
    #[derive(Deserialize)]
    struct PieceList<Listed> {
        vocab: Listed,
    }
    let file: TokenizerJson<Listed> = serde_json::from_slice(tokenizer_json)?;
    let mut pieces = numbered(file.model.vocab);
    // A note that mentions `</s>` must not end there.
    for special in &file.added_tokens {
        pieces.remove(&special.content);
    }
    let mut builder = Builder::new(Vec::new())?;
    for (text, number) in pieces {
        builder.insert(text, number)?;
    }
    let normalizer = serde_json::to_vec(&file.normalizer)?;
    replace(&folder.join(NORMALIZER_FILE), &normalizer)?;
    replace(&folder.join(PIECES_FILE), &builder.into_inner()?)
}

impl Vocabulary {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self {
            normalizer: serde_json::from_slice(&map(&folder.join(NORMALIZER_FILE))?)?,
            pieces: Fst::new(map(&folder.join(PIECES_FILE))?)?,
        })
    }

    pub fn normalized(&self, text: &str) -> Result<NormalizedString> {
        let mut text = NormalizedString::from(text);
        self.normalizer
            .normalize(&mut text)
            .map_err(|error| anyhow!(error))?;
        Ok(text)
    }

    /// Calls `each` with the length and the number of every piece that `text` begins with, from
    /// the shortest up.
    pub fn for_each_prefix(&self, text: &str, mut each: impl FnMut(usize, u64)) {
        let mut node = self.pieces.root();
        let mut output = Output::zero();
        for (length, byte) in (1..).zip(text.bytes()) {
            let Some(transition) = node.find_input(byte).map(|at| node.transition(at)) else {
                return;
            };
            output = output.cat(transition.out);
            node = self.pieces.node(transition.addr);
            if node.is_final() {
                each(length, output.cat(node.final_output()).value());
            }
        }
    }
}
