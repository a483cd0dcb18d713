//! A safetensors file, mapped. Only the rows that are asked for are ever read from the disk.

use std::path::Path;

use anyhow::{Context, Result, bail};
use memmap2::Mmap;
use safetensors::tensor::{Dtype, Metadata, SafeTensors, TensorView};

use super::mapped::map;

pub(super) struct Checkpoint {
    file: Mmap,
    header: Metadata,
}

impl Checkpoint {
    pub fn open(path: &Path) -> Result<Self> {
        let file = map(path)?;
        let (_, header) = SafeTensors::read_metadata(&file)?;
        Ok(Self { file, header })
    }

    pub fn has(&self, name: &str) -> bool {
        self.header.info(name).is_some()
    }

    pub fn tensor(&self, name: &str) -> Result<TensorView<'_>> {
        let info = self.header.info(name);
        let info = info.with_context(|| format!("there is no tensor {name}"))?;
        // `read_metadata` has checked that the tensors fill the file to its end.
        let data = &self.file[self.file.len() - self.header.data_len()..];
        let (start, end) = info.data_offsets;
        let bytes = &data[start..end];
        Ok(TensorView::new(info.dtype, info.shape.clone(), bytes)?)
    }
}

pub(super) fn values(tensor: &TensorView<'_>) -> Result<Vec<f32>> {
    decode(tensor.dtype(), tensor.data())
}

pub(super) fn row(matrix: &TensorView<'_>, row: usize) -> Result<Vec<f32>> {
    let row_bytes = matrix.data().len() / matrix.shape()[0];
    let bytes = matrix.data().chunks_exact(row_bytes).nth(row);
    decode(matrix.dtype(), bytes.context("no such row")?)
}

fn decode(dtype: Dtype, bytes: &[u8]) -> Result<Vec<f32>> {
    let from_f32 = |&value: &[u8; 4]| f32::from_le_bytes(value);
    // A bfloat16 is the upper half of an f32.
    let from_bf16 = |&[low, high]: &[u8; 2]| f32::from_le_bytes([0, 0, low, high]);
    Ok(match dtype {
        Dtype::F32 => bytes.as_chunks().0.iter().map(from_f32).collect(),
        Dtype::BF16 => bytes.as_chunks().0.iter().map(from_bf16).collect(),
        other => bail!("a tensor has the unsupported type {other}"),
    })
}
