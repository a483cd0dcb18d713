//! Runs a model's graph on the tokens of one text.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, anyhow};
use rten::{ModelOptions, RunOptions, ThreadPool, Value};
use rten_tensor::NdTensor;
use rten_tensor::prelude::*;

use super::checkpoint::{self, Checkpoint};
use super::descriptions::Bert;

thread_local! {
    /// Each text is run on one thread, since texts side by side use the cores better than one text
    /// spread over them.
    static ONE_THREAD: Arc<ThreadPool> = ThreadPool::with_num_threads(1).into();
}

pub(super) struct Network {
    graph: rten::Model,
    input: GraphInput,
}

/// What a graph is given for each token.
pub(super) enum GraphInput {
    TokenIds,
    WordEmbeddings(Checkpoint, &'static Bert),
}

impl Network {
    pub fn load(graph: &Path, input: GraphInput) -> Result<Self> {
        let graph = ModelOptions::with_all_ops()
            .prepack_weights(true)
            .load_file(graph)?;
        Ok(Self { graph, input })
    }

    /// The graph's output, row after row.
    pub fn run(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        let count = tokens.len();
        let integers = |values: Vec<i32>| Value::from(NdTensor::from_data([1, count], values));
        let mut inputs = vec![("token_type_ids", integers(vec![0; count]))];
        match &self.input {
            GraphInput::TokenIds => {
                let ids = tokens.iter().map(|id| id.cast_signed());
                inputs.push(("input_ids", integers(ids.collect())));
                inputs.push(("attention_mask", integers(vec![1; count])));
            }
            GraphInput::WordEmbeddings(checkpoint, bert) => {
                let table = checkpoint.tensor("embeddings.word_embeddings.weight")?;
                let width = table.shape()[1];
                let mut rows = Vec::with_capacity(count * width);
                for &id in tokens {
                    rows.append(&mut checkpoint::row(&table, id as usize)?);
                }
                let rows = NdTensor::from_data([1, count, width], rows);
                let positions = (bert.first_position..).take(count);
                inputs.push(("word_embeddings", rows.into()));
                inputs.push(("position_ids", integers(positions.collect())));
            }
        }
        let inputs = inputs
            .into_iter()
            .map(|(name, value)| Ok((self.graph.node_id(name)?, value.into())))
            .collect::<Result<_>>()?;
        let output = *self.graph.output_ids().first().context("no output")?;
        let options = RunOptions::default().with_thread_pool(Some(ONE_THREAD.with(Arc::clone)));
        let [output] = self.graph.run_n(inputs, [output], Some(options))?;
        Ok(NdTensor::<f32, 3>::try_from(output)?.to_vec())
    }
}

/// Maps `items` on several threads, which take them up in order.
///
/// rayon's workers will not do: one that waits for a graph's own pool goes on to steal more items,
/// until it holds them all.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let worker = || -> Result<Vec<(usize, R)>> {
        let mut results = Vec::new();
        loop {
            let at = next.fetch_add(1, Ordering::Relaxed);
            match items.get(at) {
                Some(item) => results.push((at, work(item)?)),
                None => return Ok(results),
            }
        }
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads.max(1).min(items.len()))
            .map(|_| scope.spawn(worker))
            .collect();
        let outcomes: Vec<_> = workers.into_iter().map(|worker| worker.join()).collect();
        let mut results = Vec::with_capacity(items.len());
        for outcome in outcomes {
            results.extend(outcome.map_err(|_| anyhow!("the model failed"))??);
        }
        results.sort_by_key(|(at, _)| *at);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    })
}

#[cfg(test)]
mod tests;
