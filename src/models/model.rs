//! The sentence model, run in this process on the CPU.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use rten::{ModelOptions, RunOptions, ThreadPool};
use rten_tensor::NdTensor;
use rten_tensor::prelude::*;
use tokenizers::Tokenizer;

use super::files::{VOCABULARY, WEIGHTS};
use super::vectors::{DIMENSIONS, Vector};

/// What the model was trained on. It reads no further into a note.
const MAX_TOKENS: usize = 256;
const MAX_BYTES: usize = 8 * MAX_TOKENS;

pub(super) struct Model {
    network: rten::Model,
    tokenizer: Tokenizer,
}

/// The thread that a text is run on. Texts side by side use the cores better than one text spread out.
pub(super) struct Lane(Arc<ThreadPool>);

impl Lane {
    pub fn new() -> Self {
        Self(ThreadPool::with_num_threads(1).into())
    }
}

impl Model {
    pub fn load(folder: &Path) -> Result<Self> {
        let network = || -> Result<_> {
            Ok(ModelOptions::with_all_ops()
                .prepack_weights(true)
                .load(WEIGHTS.read(folder)?)?)
        };
        let tokenizer = || -> Result<_> {
            let mut tokenizer =
                Tokenizer::from_bytes(VOCABULARY.read(folder)?).map_err(|error| anyhow!(error))?;
            let truncation = tokenizers::TruncationParams {
                max_length: MAX_TOKENS,
                ..Default::default()
            };
            tokenizer
                .with_padding(None)
                .with_truncation(Some(truncation))
                .map_err(|error| anyhow!(error))?;
            Ok(tokenizer)
        };
        std::thread::scope(|scope| {
            let tokenizer = scope.spawn(tokenizer);
            Ok(Self {
                network: network()?,
                tokenizer: tokenizer
                    .join()
                    .map_err(|_| anyhow!("the tokenizer is malformed"))??,
            })
        })
    }

    pub fn embed(&self, text: &str, lane: &Lane) -> Result<Vector> {
        let text = &text[..text.floor_char_boundary(MAX_BYTES)];
        let encoding = self
            .tokenizer
            .encode(text, true)
            .map_err(|error| anyhow!(error))?;
        let count = encoding.len();
        let input = |name, values: Vec<i32>| {
            Ok::<_, rten::RunError>((
                self.network.node_id(name)?,
                NdTensor::from_data([1, count], values).into(),
            ))
        };
        let inputs = vec![
            input(
                "input_ids",
                encoding
                    .get_ids()
                    .iter()
                    .map(|id| id.cast_signed())
                    .collect(),
            )?,
            input("attention_mask", vec![1; count])?,
            input("token_type_ids", vec![0; count])?,
        ];
        let options = RunOptions::default().with_thread_pool(Some(lane.0.clone()));
        let [states] = self.network.run_n(
            inputs,
            [self.network.node_id("last_hidden_state")?],
            Some(options),
        )?;
        let mut pooled = [0.0; DIMENSIONS];
        for state in NdTensor::<f32, 3>::try_from(states)?
            .to_vec()
            .chunks_exact(DIMENSIONS)
        {
            pooled
                .iter_mut()
                .zip(state)
                .for_each(|(sum, value)| *sum += value);
        }
        Ok(Vector::new(&pooled, fluency(&encoding)))
    }
}

/// The share of the words that the model knows as English words. It spells out identifiers and
/// other languages in fragments, and its vectors for those mean little.
fn fluency(encoding: &tokenizers::Encoding) -> f32 {
    let pieces: Vec<_> = encoding
        .get_word_ids()
        .iter()
        .zip(encoding.get_tokens())
        .filter(|(word, _)| word.is_some())
        .collect();
    let words = pieces
        .chunk_by(|a, b| a.0 == b.0)
        .filter(|word| word[0].1.contains(char::is_alphabetic));
    let (known, all) = words.fold((0.0, 0.0_f32), |(known, all), word| {
        let is_latin = word[0].1.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let credit = match word.len() {
            _ if !is_latin => 0.0,
            1 => 1.0,
            2 => 0.5,
            _ => 0.0,
        };
        (known + credit, all + 1.0)
    });
    known / all.max(1.0)
}
