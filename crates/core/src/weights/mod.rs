//! Every fitted number, read from the one table in `weights.toml`. `eval/fit.py` refits them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// The evidence for one decision, by name.
pub type Features = Vec<(&'static str, f32)>;

/// The whole table. A section is known by its dotted name, such as `dupes.words`.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Weights(BTreeMap<String, WeightSection>);

/// Named numbers: the parameters of a formula, or the coefficients of a linear model.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct WeightSection(BTreeMap<String, f32>);

/// Something that was weighed, with its features, for `eval/` to learn from.
#[derive(Debug, Serialize)]
pub struct Example {
    pub name: String,
    /// Which of several models applies to it.
    pub mode: &'static str,
    pub features: BTreeMap<&'static str, f32>,
    pub parts: Vec<Example>,
}

impl Example {
    pub fn new(name: impl ToString, features: Features) -> Self {
        let features = features.into_iter().collect();
        Self {
            name: name.to_string(),
            mode: "",
            features,
            parts: Vec::new(),
        }
    }
}

impl Weights {
    pub fn fitted() -> &'static Self {
        static FITTED: LazyLock<Weights> = LazyLock::new(|| {
            let table = include_str!("weights.toml")
                .parse()
                .expect("weights.toml is TOML");
            let mut weights = Weights::default();
            weights.add("", &table);
            weights
        });
        &FITTED
    }

    pub fn of_corpus(corpus: &str) -> &'static Self {
        static FOR_TURNS: LazyLock<Weights> =
            LazyLock::new(|| Weights::fitted().applied_to("turns"));
        static FOR_TEAM_WRITING: LazyLock<Weights> =
            LazyLock::new(|| Weights::fitted().applied_to("team"));
        match corpus {
            "turns" => &FOR_TURNS,
            "records" | "commits" => &FOR_TEAM_WRITING,
            _ => Self::fitted(),
        }
    }

    /// The same, with each weight of a section `CORPUS.NAME` in place of that in `NAME`.
    pub fn applied_to(&self, corpus: &str) -> Self {
        let mut weights = self.clone();
        for (name, section) in &self.0 {
            if let Some(general) = name.strip_prefix(&format!("{corpus}.")) {
                let general = weights.0.entry(general.to_owned()).or_default();
                general.0.extend(section.0.clone());
            }
        }
        weights
    }

    fn add(&mut self, section: &str, table: &toml::Table) {
        for (key, value) in table {
            if let Some(inner) = value.as_table() {
                self.add(format!("{section}.{key}").trim_start_matches('.'), inner);
            } else {
                let number = value.as_float().expect("each weight has a decimal point");
                self.0
                    .entry(section.to_owned())
                    .or_default()
                    .0
                    .insert(key.clone(), number as f32);
            }
        }
    }

    pub fn section(&self, name: &str) -> &WeightSection {
        self.0
            .get(name)
            .unwrap_or_else(|| panic!("weights.toml has no section {name}"))
    }
}

impl WeightSection {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn get(&self, name: &str) -> f32 {
        *self
            .0
            .get(name)
            .unwrap_or_else(|| panic!("weights.toml has no weight {name}"))
    }

    /// The sum of the features, each times its weight.
    pub fn sum(&self, features: &[(&'static str, f32)]) -> f32 {
        features
            .iter()
            .map(|(name, value)| self.get(name) * value)
            .sum()
    }

    pub fn log_odds(&self, features: &[(&'static str, f32)]) -> f32 {
        self.get("bias") + self.sum(features)
    }

    pub fn probability(&self, features: &[(&'static str, f32)]) -> f32 {
        logistic(self.log_odds(features))
    }
}

pub fn logistic(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}
