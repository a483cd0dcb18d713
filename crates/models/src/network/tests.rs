//! The int8 graph against the textbook's BERT in plain floating point.

use std::collections::BTreeMap;

use super::super::descriptions::{MULTILINGUAL, Model, WeightsFormat};
use super::super::graph;
use super::*;

type Rows = Vec<Vec<f32>>;

struct Plain<'a>(&'a Checkpoint, &'a Bert);

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let (mut sum, mut at) = (0.0, 0);
    while at < a.len() {
        sum += a[at] * b[at];
        at += 1;
    }
    sum
}

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

fn add(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

/// The form with tanh, which is within 0.0005 of the one with erf.
fn gelu(x: f32) -> f32 {
    0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x.powi(3))).tanh())
}

impl Plain<'_> {
    fn values(&self, name: &str) -> Vec<f32> {
        checkpoint::values(&self.0.tensor(name).unwrap()).unwrap()
    }

    fn dense(&self, name: &str, rows: &Rows) -> Rows {
        let weights = self.values(&format!("{name}.weight"));
        let bias = self.values(&format!("{name}.bias"));
        let apply = |row: &Vec<f32>| {
            let products = weights.chunks(row.len()).map(|weights| dot(weights, row));
            add(&products.collect::<Vec<_>>(), &bias)
        };
        rows.iter().map(apply).collect()
    }

    fn layer_norm(&self, name: &str, row: &[f32]) -> Vec<f32> {
        let scale = self.values(&format!("{name}.LayerNorm.weight"));
        let bias = self.values(&format!("{name}.LayerNorm.bias"));
        let mean = row.iter().sum::<f32>() / row.len() as f32;
        let centred: Vec<f32> = row.iter().map(|value| value - mean).collect();
        let deviation = (dot(&centred, &centred) / row.len() as f32).sqrt();
        (0..row.len())
            .map(|at| centred[at] / deviation * scale[at] + bias[at])
            .collect()
    }

    fn residual(&self, name: &str, input: &Rows, skipped: &Rows) -> Rows {
        let projected = self.dense(&format!("{name}.dense"), input);
        let normalized = |(a, b): (&Vec<f32>, &Vec<f32>)| self.layer_norm(name, &add(a, b));
        projected.iter().zip(skipped).map(normalized).collect()
    }

    fn attention(&self, name: &str, states: &Rows) -> Rows {
        let [queries, keys, values] =
            ["query", "key", "value"].map(|part| self.dense(&format!("{name}.{part}"), states));
        let width = states[0].len();
        let size = width / self.1.heads as usize;
        let attend = |query: &Vec<f32>| {
            let mut context = vec![0.0; width];
            for head in (0..width).step_by(size).map(|start| start..start + size) {
                let score = |key: &Vec<f32>| dot(&query[head.clone()], &key[head.clone()]);
                let weights: Vec<f64> = (keys.iter())
                    .map(|key| f64::from(score(key) / (size as f32).sqrt()).exp())
                    .collect();
                let total: f64 = weights.iter().sum();
                for (weight, value) in weights.iter().zip(&values) {
                    for at in head.clone() {
                        context[at] += (weight / total) as f32 * value[at];
                    }
                }
            }
            context
        };
        queries.iter().map(attend).collect()
    }

    fn run(&self, tokens: &[u32]) -> Vec<f32> {
        let row = |kind: &str, row: usize| {
            let name = format!("embeddings.{kind}_embeddings.weight");
            checkpoint::row(&self.0.tensor(&name).unwrap(), row).unwrap()
        };
        let embed = |(at, &id): (usize, &u32)| {
            let position = row("position", at + self.1.first_position as usize);
            let kind = row("token_type", 0);
            let sum = add(&add(&row("word", id as usize), &position), &kind);
            self.layer_norm("embeddings", &sum)
        };
        let mut states: Rows = tokens.iter().enumerate().map(embed).collect();
        for layer in (0..).map(|layer| format!("encoder.layer.{layer}")) {
            if !self.0.has(&format!("{layer}.output.dense.bias")) {
                break;
            }
            let context = self.attention(&format!("{layer}.attention.self"), &states);
            states = self.residual(&format!("{layer}.attention.output"), &context, &states);
            let mut widened = self.dense(&format!("{layer}.intermediate.dense"), &states);
            for value in widened.iter_mut().flatten() {
                *value = gelu(*value);
            }
            states = self.residual(&format!("{layer}.output"), &widened, &states);
        }
        states.remove(0)
    }
}

/// The outputs of the graph and of the plain computation.
fn both(weights: &Path, bert: &'static Bert, tokens: &[u32]) -> [Vec<f32>; 2] {
    let checkpoint = Checkpoint::open(weights).unwrap();
    let plain = Plain(&checkpoint, bert).run(tokens);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("graph.onnx");
    std::fs::write(&path, graph::build(&checkpoint, bert).unwrap()).unwrap();
    let network = Network::load(&path, GraphInput::WordEmbeddings(checkpoint, bert)).unwrap();
    [network.run(tokens).unwrap(), plain]
}

fn bert_of(model: &'static Model) -> &'static Bert {
    match &model.format {
        WeightsFormat::Safetensors(bert) => bert,
        WeightsFormat::Onnx => panic!("{} has a graph already", model.repository),
    }
}

/// A safetensors file of two narrow layers with random weights.
fn small_checkpoint(seed: u64) -> tempfile::NamedTempFile {
    const WIDTH: usize = 48;
    let mut shapes = BTreeMap::new();
    let mut layer = |name: String, shape: &[usize]| {
        shapes.insert(format!("{name}.weight"), shape.to_vec());
        shapes.insert(format!("{name}.bias"), vec![shape[0]]);
    };
    for kind in ["word", "position", "token_type"] {
        layer(format!("embeddings.{kind}_embeddings"), &[20, WIDTH]);
    }
    layer("embeddings.LayerNorm".into(), &[WIDTH]);
    for name in (0..2).map(|layer| format!("encoder.layer.{layer}")) {
        for part in ["self.query", "self.key", "self.value", "output.dense"] {
            layer(format!("{name}.attention.{part}"), &[WIDTH, WIDTH]);
        }
        layer(format!("{name}.attention.output.LayerNorm"), &[WIDTH]);
        layer(format!("{name}.intermediate.dense"), &[2 * WIDTH, WIDTH]);
        layer(format!("{name}.output.dense"), &[WIDTH, 2 * WIDTH]);
        layer(format!("{name}.output.LayerNorm"), &[WIDTH]);
    }

    let mut random = fastrand::Rng::with_seed(seed);
    let mut header = BTreeMap::new();
    let mut data = Vec::new();
    for (name, shape) in shapes {
        let start = data.len();
        let centre = f32::from(name.ends_with("LayerNorm.weight"));
        for _ in 0..shape.iter().product() {
            data.extend((centre + 0.5 * (random.f32() - 0.5)).to_le_bytes());
        }
        let offsets = [start, data.len()];
        let entry = serde_json::json!({ "dtype": "F32", "shape": shape, "data_offsets": offsets });
        header.insert(name, entry);
    }
    let header = serde_json::to_vec(&header).unwrap();
    let length = (header.len() as u64).to_le_bytes().to_vec();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [length, header, data].concat()).unwrap();
    file
}

#[test]
fn a_small_random_encoder_agrees_with_floating_point() {
    let tokens = [1, 7, 19, 2, 4, 4, 11, 2];
    for seed in 0..4 {
        let bert = bert_of(&MULTILINGUAL.model);
        let [ours, plain] = both(small_checkpoint(seed).path(), bert, &tokens);
        assert!(cosine(&ours, &plain) > 0.999, "{ours:?} {plain:?}");
    }
}

fn real_weights(model: &Model) -> std::path::PathBuf {
    let models = std::env::var("WHYDEX_TEST_MODEL").unwrap();
    Path::new(&models)
        .join(model.folder)
        .join(model.weights.name())
}

#[test]
#[ignore = "needs the models"]
fn the_multilingual_model_agrees_with_floating_point() {
    // "Hello world, this is a test."
    let tokens = [0, 35378, 8999, 4, 903, 83, 10, 3034, 5, 2];
    let model = &MULTILINGUAL.model;
    let [ours, plain] = both(&real_weights(model), bert_of(model), &tokens);
    assert!(cosine(&ours, &plain) > 0.99, "{}", cosine(&ours, &plain));
}
