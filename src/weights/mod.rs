//! Every fitted number, read from the one table in `weights.toml`. `eval/fit.py` refits them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

/// The evidence for one decision, by name.
pub type Features = Vec<(&'static str, f32)>;

/// The whole table. A section is known by its dotted name, such as `dupes.words`.
#[derive(Clone, Debug, Deserialize)]
pub struct Weights(BTreeMap<String, Section>);

/// Named numbers: the parameters of a formula, or the coefficients of a linear model.
#[derive(Clone, Debug, Deserialize)]
pub struct Section(BTreeMap<String, f32>);

impl Weights {
    pub fn fitted() -> &'static Self {
        static FITTED: LazyLock<Weights> = LazyLock::new(|| {
            toml::from_str(include_str!("weights.toml")).expect("the table of weights is TOML")
        });
        &FITTED
    }

    pub fn section(&self, name: &str) -> &Section {
        self.0
            .get(name)
            .unwrap_or_else(|| panic!("weights.toml has no section {name}"))
    }
}

impl Section {
    pub fn get(&self, name: &str) -> f32 {
        *self
            .0
            .get(name)
            .unwrap_or_else(|| panic!("weights.toml has no weight {name}"))
    }

    /// The logistic function of `bias` plus the weighted features.
    pub fn probability(&self, features: &[(&'static str, f32)]) -> f32 {
        let weighted: f32 = features
            .iter()
            .map(|(name, value)| self.get(name) * value)
            .sum();
        1.0 / (1.0 + (-self.get("bias") - weighted).exp())
    }
}
