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

use super::mapped::map;

pub(super) struct Vocabulary {
    normalizer: NormalizerWrapper,
    /// From a piece's bytes to what its segmentation needs to know of it.
    pieces: Fst<Mmap>,
}

/// The two files that a [`Vocabulary`] is opened from.
pub(super) struct Compiled {
    pub normalizer: Vec<u8>,
    pub pieces: Vec<u8>,
}

/// Each segmentation lists its pieces in a form of its own, which `numbered` reads.
pub(super) fn compile<Listed: DeserializeOwned>(
    tokenizer_json: &[u8],
    numbered: impl FnOnce(Listed) -> BTreeMap<String, u64>,
) -> Result<Compiled> {
    #[derive(Deserialize)]
    struct File<Listed> {
        added_tokens: Vec<SpecialToken>,
        normalizer: serde_json::Value,
        model: Model<Listed>,
    }
    #[derive(Deserialize)]
    struct SpecialToken {
        content: String,
    }
    #[derive(Deserialize)]
    struct Model<Listed> {
        vocab: Listed,
    }
    let file: File<Listed> = serde_json::from_slice(tokenizer_json)?;
    let mut pieces = numbered(file.model.vocab);
    // A note that mentions `</s>` must not end there.
    for special in &file.added_tokens {
        pieces.remove(&special.content);
    }
    let mut builder = Builder::new(Vec::new())?;
    for (text, number) in pieces {
        builder.insert(text, number)?;
    }
    Ok(Compiled {
        normalizer: serde_json::to_vec(&file.normalizer)?,
        pieces: builder.into_inner()?,
    })
}

impl Vocabulary {
    pub fn open(normalizer: &Path, pieces: &Path) -> Result<Self> {
        Ok(Self {
            normalizer: serde_json::from_slice(&map(normalizer)?)?,
            pieces: Fst::new(map(pieces)?)?,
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

#[cfg(test)]
impl Compiled {
    /// The folder must outlive the vocabulary, since not every system removes a mapped file.
    pub fn open_in(self, folder: &Path) -> Vocabulary {
        let [normalizer, pieces] = ["normalizer", "pieces"].map(|name| folder.join(name));
        std::fs::write(&normalizer, self.normalizer).unwrap();
        std::fs::write(&pieces, self.pieces).unwrap();
        Vocabulary::open(&normalizer, &pieces).unwrap()
    }
}
