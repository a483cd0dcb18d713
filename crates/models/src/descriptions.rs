//! The models, as data: where their files are, and what it takes to run them.
//!
//! A new embedder also needs weights for ranking, which `whydex-core` fits for each model.

/// Files on Hugging Face, and how to run them.
pub struct Model {
    pub repository: &'static str,
    /// A commit, so that a change upstream cannot break the pinned hashes.
    pub revision: &'static str,
    /// The name of its folder among the installed models.
    pub(super) folder: &'static str,
    pub(super) weights: PinnedFile,
    pub(super) tokenizer: PinnedFile,
    pub(super) format: WeightsFormat,
    pub(super) segmentation: Segmentation,
    /// It reads no further into a text.
    pub(super) max_tokens: usize,
}

pub(super) struct PinnedFile {
    /// Its path in the model's repository.
    pub path: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

pub(super) enum WeightsFormat {
    /// An int8 graph from token ids to hidden states, which runs as it is.
    Onnx,
    /// The floating-point weights of a BERT, from which an int8 graph is built.
    Safetensors(Bert),
}

pub(super) struct Bert {
    pub heads: i64,
    /// RoBERTa counts positions from two.
    pub first_position: i32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Segmentation {
    WordPiece,
    Unigram,
}

/// A model that turns a text into a vector, by the mean of the states that its graph puts out.
pub struct EmbeddingModel {
    /// What `--model` and semantic.json call it.
    pub name: &'static str,
    pub model: Model,
    /// The ISO 639-1 codes of the languages that it was tuned for.
    pub languages: &'static [&'static str],
    pub query_to_note: Calibration,
    pub rule_to_rule: Calibration,
}

/// How the cosines of unrelated texts are distributed. Each model has a scale of its own.
/// These are over all pairs of 83 queries and the notes of 47 public projects.
#[derive(Clone, Copy, Debug)]
pub struct Calibration {
    pub mean: f32,
    pub deviation: f32,
}

pub static EMBEDDING_MODELS: [&EmbeddingModel; 2] = [&ENGLISH, &MULTILINGUAL];

pub(super) static ENGLISH: EmbeddingModel = EmbeddingModel {
    name: "english",
    model: Model {
        repository: "Xenova/all-MiniLM-L6-v2",
        revision: "751bff37182d3f1213fa05d7196b954e230abad9",
        // Version 0.1 put these files at the top of the folder, and they stay there.
        folder: "",
        weights: PinnedFile {
            path: "onnx/model_quantized.onnx",
            bytes: 22_972_370,
            sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
        },
        tokenizer: PinnedFile {
            path: "tokenizer.json",
            bytes: 711_661,
            sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
        },
        format: WeightsFormat::Onnx,
        segmentation: Segmentation::WordPiece,
        max_tokens: 256,
    },
    languages: &["en"],
    query_to_note: Calibration {
        mean: 0.09,
        deviation: 0.09,
    },
    rule_to_rule: Calibration {
        mean: 0.12,
        deviation: 0.10,
    },
};

pub static MULTILINGUAL: EmbeddingModel = EmbeddingModel {
    name: "multilingual",
    model: Model {
        repository: "ibm-granite/granite-embedding-107m-multilingual",
        revision: "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
        folder: "granite-embedding-107m-multilingual",
        weights: PinnedFile {
            path: "model.safetensors",
            bytes: 214_000_232,
            sha256: "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283",
        },
        tokenizer: PinnedFile {
            path: "tokenizer.json",
            bytes: 9_081_382,
            sha256: "7fc9e475f2ac473f070052d92b0c46ec2b91d9cd672935feb6fd837a65d33f78",
        },
        format: WeightsFormat::Safetensors(Bert {
            heads: 12,
            first_position: 2,
        }),
        segmentation: Segmentation::Unigram,
        max_tokens: 256,
    },
    languages: &[
        "ar", "cs", "de", "en", "es", "fr", "it", "ja", "ko", "nl", "pt", "zh",
    ],
    query_to_note: Calibration {
        mean: 0.56,
        deviation: 0.043,
    },
    rule_to_rule: Calibration {
        mean: 0.61,
        deviation: 0.048,
    },
};

impl Model {
    pub fn download_bytes(&self) -> u64 {
        self.weights.bytes + self.tokenizer.bytes
    }

    pub(super) fn files(&self) -> [&PinnedFile; 2] {
        [&self.tokenizer, &self.weights]
    }
}

impl PinnedFile {
    pub fn name(&self) -> &'static str {
        self.path
            .rsplit_once('/')
            .map_or(self.path, |(_, name)| name)
    }
}

impl EmbeddingModel {
    pub fn named(name: &str) -> Option<&'static Self> {
        EMBEDDING_MODELS
            .into_iter()
            .find(|model| model.name.eq_ignore_ascii_case(name))
    }

    pub fn is_multilingual(&self) -> bool {
        self.languages.len() > 1
    }
}

impl Calibration {
    /// By how many standard deviations a cosine exceeds that of unrelated texts.
    pub fn z_score(self, cosine: f32) -> f32 {
        (cosine - self.mean) / self.deviation
    }
}
