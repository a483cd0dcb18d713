//! A safetensors file, mapped. Only the rows that are asked for are ever read from the disk.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use memmap2::Mmap;
use serde::Deserialize;

use super::mapped::map;

pub(super) struct Checkpoint {
    file: Mmap,
    data_start: usize,
    entries: BTreeMap<String, Entry>,
}

/// The header also holds a `__metadata__` entry, which has none of these fields.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [usize; 2],
}

/// A matrix, or a vector as a matrix of one row.
pub(super) struct Tensor<'a> {
    pub shape: &'a [usize],
    bytes: &'a [u8],
    precision: Precision,
}

#[derive(Clone, Copy)]
enum Precision {
    F32,
    Bf16,
}

impl Checkpoint {
    pub fn open(path: &Path) -> Result<Self> {
        let file = map(path)?;
        let (length, rest) = file.split_first_chunk().context("it has no header")?;
        let header = rest
            .get(..usize::try_from(u64::from_le_bytes(*length))?)
            .context("its header is cut short")?;
        Ok(Self {
            entries: serde_json::from_slice(header)?,
            data_start: length.len() + header.len(),
            file,
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    pub fn tensor(&self, name: &str) -> Result<Tensor<'_>> {
        let entry = self
            .entries
            .get(name)
            .with_context(|| format!("there is no tensor {name}"))?;
        let [start, end] = entry.data_offsets;
        Ok(Tensor {
            shape: &entry.shape,
            bytes: self.file[self.data_start..]
                .get(start..end)
                .with_context(|| format!("{name} is cut short"))?,
            precision: match entry.dtype.as_str() {
                "F32" => Precision::F32,
                "BF16" => Precision::Bf16,
                other => bail!("{name} has the unsupported type {other}"),
            },
        })
    }
}

impl Tensor<'_> {
    pub fn columns(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }

    pub fn values(&self) -> Vec<f32> {
        self.precision.decode(self.bytes)
    }

    pub fn row(&self, row: usize) -> Result<Vec<f32>> {
        let row_bytes = self.bytes.len() / self.shape[0];
        let bytes = self.bytes.chunks_exact(row_bytes).nth(row);
        Ok(self.precision.decode(bytes.context("no such row")?))
    }
}

impl Precision {
    fn decode(self, bytes: &[u8]) -> Vec<f32> {
        match self {
            Self::F32 => {
                let (values, _) = bytes.as_chunks();
                values.iter().copied().map(f32::from_le_bytes).collect()
            }
            // A bfloat16 is the upper half of an f32.
            Self::Bf16 => {
                let widened = |&[low, high]: &[u8; 2]| f32::from_le_bytes([0, 0, low, high]);
                bytes.as_chunks().0.iter().map(widened).collect()
            }
        }
    }
}
