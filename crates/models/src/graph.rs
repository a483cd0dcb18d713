//! Builds the int8 graph of a BERT from its floating-point weights.
//!
//! The graph takes word embeddings and not token ids. Their table is most of a model, and a text
//! needs a few rows of it, so it stays in the mapped checkpoint.

use anyhow::Result;
use rten_onnx::onnx::DataType;

use super::checkpoint::{self, Checkpoint};
use super::descriptions::Bert;
use super::onnx::{GraphBuilder, TensorName, float_attribute, integer_attribute};

/// Without VNNI, x86 adds pairs of products in 16 bits, which weights of eight bits would overflow.
const LARGEST_WEIGHT: f32 = 64.0;
const LAYER_NORM_EPSILON: f32 = 1e-12;

struct Encoder<'a> {
    graph: GraphBuilder,
    checkpoint: &'a Checkpoint,
    bert: &'a Bert,
}

/// Activations in one byte each, on a scale that is chosen anew for each text.
struct Quantized {
    values: TensorName,
    scale: TensorName,
    zero_point: TensorName,
}

/// The bytes of an ONNX file.
pub(super) fn build(checkpoint: &Checkpoint, bert: &Bert) -> Result<Vec<u8>> {
    let mut encoder = Encoder {
        graph: GraphBuilder::default(),
        checkpoint,
        bert,
    };
    let layers: Vec<String> = (0..)
        .map(|layer| format!("encoder.layer.{layer}"))
        .take_while(|layer| checkpoint.has(&format!("{layer}.output.dense.weight")))
        .collect();
    let mut states = encoder.embeddings()?;
    for layer in &layers {
        states = encoder.layer(layer, &states, Some(layer) == layers.last())?;
    }
    encoder.graph.finish(&states)
}

impl Encoder<'_> {
    fn embeddings(&mut self) -> Result<TensorName> {
        let name = "embeddings";
        let mut sum = self.graph.input("word_embeddings");
        for kind in ["position", "token_type"] {
            let ids = self.graph.input(&format!("{kind}_ids"));
            let table = self.constant(&format!("{name}.{kind}_embeddings.weight"))?;
            let rows = self.graph.apply("Gather", &[&table, &ids]);
            sum = self.graph.apply("Add", &[&rows, &sum]);
        }
        self.layer_norm(name, &sum)
    }

    /// Only the first token's state is used in the end, so the last layer computes no other.
    fn layer(&mut self, name: &str, states: &TensorName, is_last: bool) -> Result<TensorName> {
        let all = self.quantize(states);
        let key = self.dense(&format!("{name}.attention.self.key"), &all)?;
        let value = self.dense(&format!("{name}.attention.self.value"), &all)?;
        let (states, attending) = if is_last {
            let first = self.first_token(states);
            let quantized = self.quantize(&first);
            (first, quantized)
        } else {
            (states.clone(), all)
        };
        let query = self.dense(&format!("{name}.attention.self.query"), &attending)?;
        let [context] = self.graph.node(
            "com.microsoft:MultiHeadAttention",
            &[&query, &key, &value],
            vec![integer_attribute("num_heads", self.bert.heads)],
        );
        let states = self.residual(&format!("{name}.attention.output"), &context, &states)?;

        let quantized = self.quantize(&states);
        let widened = self.dense(&format!("{name}.intermediate.dense"), &quantized)?;
        let activated = self.graph.apply("Gelu", &[&widened]);
        self.residual(&format!("{name}.output"), &activated, &states)
    }

    fn first_token(&mut self, states: &TensorName) -> TensorName {
        let first = self.graph.integers(&[0]);
        let along_tokens = integer_attribute("axis", 1);
        let [state] = self
            .graph
            .node("Gather", &[states, &first], vec![along_tokens]);
        state
    }

    fn residual(
        &mut self,
        name: &str,
        input: &TensorName,
        skipped: &TensorName,
    ) -> Result<TensorName> {
        let quantized = self.quantize(input);
        let projected = self.dense(&format!("{name}.dense"), &quantized)?;
        let sum = self.graph.apply("Add", &[&projected, skipped]);
        self.layer_norm(name, &sum)
    }

    fn layer_norm(&mut self, name: &str, input: &TensorName) -> Result<TensorName> {
        let scale = self.constant(&format!("{name}.LayerNorm.weight"))?;
        let bias = self.constant(&format!("{name}.LayerNorm.bias"))?;
        let [normalized] = self.graph.node(
            "LayerNormalization",
            &[input, &scale, &bias],
            vec![float_attribute("epsilon", LAYER_NORM_EPSILON)],
        );
        Ok(normalized)
    }

    fn quantize(&mut self, input: &TensorName) -> Quantized {
        let [values, scale, zero_point] =
            self.graph.node("DynamicQuantizeLinear", &[input], vec![]);
        Quantized {
            values,
            scale,
            zero_point,
        }
    }

    /// A linear layer in integers, with a scale for each output's weights.
    fn dense(&mut self, name: &str, input: &Quantized) -> Result<TensorName> {
        let weights = self.checkpoint.tensor(&format!("{name}.weight"))?;
        let (outputs, inputs) = (weights.shape()[0], weights.shape()[1]);
        let mut transposed = vec![0_i8; inputs * outputs];
        let mut scales = Vec::with_capacity(outputs);
        for output in 0..outputs {
            let row = checkpoint::row(&weights, output)?;
            let largest = row.iter().fold(f32::MIN_POSITIVE, |a, b| a.max(b.abs()));
            let scale = largest / LARGEST_WEIGHT;
            for (input, weight) in row.iter().enumerate() {
                transposed[input * outputs + output] = (weight / scale).round() as i8;
            }
            scales.push(scale);
        }
        let bias = self.constant(&format!("{name}.bias"))?;

        let graph = &mut self.graph;
        let weights = graph.bytes(&[inputs, outputs], &transposed);
        let zero_points = graph.bytes(&[outputs], &vec![0; outputs]);
        let scales = graph.floats(&[outputs], &scales);
        let scales = graph.apply("Mul", &[&scales, &input.scale]);
        graph.declare_vector(&scales, outputs);
        let product = graph.apply(
            "MatMulInteger",
            &[&input.values, &weights, &input.zero_point, &zero_points],
        );
        let to_float = integer_attribute("to", DataType::FLOAT.0.into());
        let [product] = graph.node("Cast", &[&product], vec![to_float]);
        let product = graph.apply("Mul", &[&product, &scales]);
        Ok(graph.apply("Add", &[&product, &bias]))
    }

    fn constant(&mut self, name: &str) -> Result<TensorName> {
        let tensor = self.checkpoint.tensor(name)?;
        let values = checkpoint::values(&tensor)?;
        Ok(self.graph.floats(tensor.shape(), &values))
    }
}
