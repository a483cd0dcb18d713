//! A text's embedding.

use bytemuck::{Pod, Zeroable};

pub(super) const DIMENSIONS: usize = 384;

/// A unit vector in one byte a dimension.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Vector {
    values: [i8; DIMENSIONS],
    /// One over the length of `values`.
    scale: f32,
    /// Vocabulary coverage, from 0 to 1: the share of the text's words that the model knows. It
    /// spells out identifiers and foreign words in fragments, and its vectors for those mean
    /// little.
    pub coverage: f32,
}

impl Vector {
    pub(super) fn new(values: &[f32; DIMENSIONS], coverage: f32) -> Self {
        let largest = values.iter().fold(f32::MIN_POSITIVE, |a, b| a.max(b.abs()));
        let values = values.map(|value| (value / largest * 127.0).round() as i8);
        let length = (dot(&values, &values) as f32).sqrt();
        Self {
            values,
            scale: length.max(1.0).recip(),
            coverage,
        }
    }

    /// On the scale of the model that made both. Its `Calibration` says what is much.
    pub fn cosine(&self, other: &Self) -> f32 {
        dot(&self.values, &other.values) as f32 * self.scale * other.scale
    }
}

fn dot(a: &[i8; DIMENSIONS], b: &[i8; DIMENSIONS]) -> i32 {
    let mut sum = 0;
    let mut at = 0;
    // An optimised build vectorises any loop here. This one is also quick enough in the tests'
    // build.
    while at < DIMENSIONS {
        sum += a[at] as i32 * b[at] as i32;
        at += 1;
    }
    sum
}
