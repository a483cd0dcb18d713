//! The local models and their vectors. This crate is given keys and texts, and knows no notes.
//!
//! An [`Embedder`] turns a text into a [`Vector`]. It runs in this process, on the int8 kernels of
//! `rten`.

mod checkpoint;
mod descriptions;
mod download;
mod embedder;
mod graph;
mod hub;
mod installed;
mod language;
mod mapped;
mod network;
mod onnx;
mod registry;
mod switch;
mod tokenizer;
mod unigram;
mod vector;
mod vectors;
mod vocabulary;
mod word_piece;

pub use descriptions::{EMBEDDING_MODELS, EmbeddingModel, MULTILINGUAL, Model};
pub use download::ModelOrigin;
pub use embedder::Embedder;
pub use language::is_english;
pub use network::in_parallel;
pub use registry::Models;
pub use vector::Vector;
pub use vectors::{Key, Vectors};
