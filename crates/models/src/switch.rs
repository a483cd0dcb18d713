//! semantic.json, which says whether search by meaning is on, and with which model.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::descriptions::{ENGLISH, EmbeddingModel};
use whydex_sources::store::{Stored, read_data_file, write_durably};

const VERSION: u32 = 1;

pub(super) struct SemanticSwitch {
    pub enabled: bool,
    pub model: &'static EmbeddingModel,
}

#[derive(Serialize, Deserialize)]
struct SwitchJson {
    version: u32,
    enabled: bool,
    /// Version 0.1 had only the English model, and did not name it.
    model: Option<String>,
}

impl SemanticSwitch {
    const OFF: Self = Self {
        enabled: false,
        model: &ENGLISH,
    };

    pub fn read(path: &Path, warnings: &mut Vec<String>) -> Self {
        let file = match read_data_file::<SwitchJson>(path, VERSION) {
            Stored::Whole(file) => file,
            Stored::Missing => return Self::OFF,
            Stored::Untouchable(warning) | Stored::SetAside(warning) => {
                warnings.push(warning);
                return Self::OFF;
            }
        };
        let name = file.model.as_deref().unwrap_or(ENGLISH.name);
        let Some(model) = EmbeddingModel::named(name) else {
            warnings.push(format!(
                "{} names the unknown model {name}; `whydex semantic enable` chooses another",
                path.display()
            ));
            return Self::OFF;
        };
        Self {
            enabled: file.enabled,
            model,
        }
    }

    pub fn write(path: &Path, enabled: bool, model: &EmbeddingModel) -> Result<()> {
        if let Stored::Untouchable(reason) = read_data_file::<SwitchJson>(path, VERSION) {
            bail!(reason);
        }
        let json = serde_json::to_vec(&SwitchJson {
            version: VERSION,
            enabled,
            model: Some(model.name.to_owned()),
        })?;
        write_durably(path, &json).with_context(|| format!("cannot write {}", path.display()))
    }
}
