//! Repeated measurements of one thing, summed up.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Spread {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}

impl Spread {
    /// Of at least one value.
    pub(super) fn of(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        Self {
            median: f64::midpoint(values[last / 2], values[last.div_ceil(2)]),
            min: values[0],
            max: values[last],
        }
    }

    pub(super) fn in_millions(self) -> Self {
        let [median, min, max] = [self.median, self.min, self.max].map(|value| value / 1e6);
        Self { median, min, max }
    }
}

/// By Iglewicz and Hoaglin's modified z-score. A few runs can agree closely by chance, so an
/// outlier must also be a quarter off the median.
pub(super) fn count_outliers(values: Vec<f64>) -> usize {
    const MAX_Z_SCORE: f64 = 3.5;
    const DEVIATIONS_PER_MEDIAN_DISTANCE: f64 = 1.4826;
    let median = Spread::of(values.clone()).median;
    let distances: Vec<f64> = values.iter().map(|value| (value - median).abs()).collect();
    let deviation = DEVIATIONS_PER_MEDIAN_DISTANCE * Spread::of(distances.clone()).median;
    let limit = (MAX_Z_SCORE * deviation).max(median / 4.0);
    distances
        .iter()
        .filter(|&&distance| distance > limit)
        .count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_is_far_from_runs_that_agree() {
        assert_eq!(count_outliers(vec![100.0, 103.0, 190.0]), 1);
        assert_eq!(count_outliers(vec![100.0, 100.1, 110.0]), 0);
        assert_eq!(count_outliers(vec![100.0, 150.0, 200.0]), 0);
        assert_eq!(count_outliers(vec![100.0]), 0);
    }
}
