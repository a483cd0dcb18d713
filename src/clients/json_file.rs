//! Edits a client's JSON, and keeps its comments, order and layout.

use std::fmt;

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

/// The way to a value, from the top of the file.
pub type Keys = &'static [&'static str];

const BOM: &str = "\u{feff}";

pub(super) struct JsonFile {
    root: CstRootNode,
    has_bom: bool,
}

impl JsonFile {
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self {
            root: CstRootNode::parse(text.trim_start_matches(BOM), &ParseOptions::default())?,
            has_bom: text.starts_with(BOM),
        })
    }

    pub fn get(&self, keys: Keys) -> Option<Value> {
        let member = |node: CstNode, key: &&str| node.as_object()?.get(key)?.value();
        keys.iter()
            .try_fold(self.root.value()?, member)?
            .to_serde_value()
    }

    pub fn items(&self, keys: Keys) -> Vec<Value> {
        match self.get(keys) {
            Some(Value::Array(items)) => items,
            _ => Vec::new(),
        }
    }

    /// `None` takes the member out.
    pub fn set(&self, keys: Keys, value: Option<&Value>) -> Result<()> {
        let (object, key) = self.object_around(keys)?;
        match (object.get(key), value.map(input)) {
            (Some(member), Some(value)) => member.set_value(value),
            (Some(member), None) => member.remove(),
            (None, Some(value)) => drop(object.append(key, value)),
            (None, None) => {}
        }
        Ok(())
    }

    pub fn replace_items(
        &self,
        keys: Keys,
        goes: fn(&Value) -> bool,
        new: Option<&Value>,
    ) -> Result<()> {
        let (object, key) = self.object_around(keys)?;
        let list =
            (object.array_value_or_create(key)).with_context(|| format!("`{key}` is no list"))?;
        for item in list.elements() {
            if item.to_serde_value().as_ref().is_some_and(goes) {
                item.remove();
            }
        }
        if let Some(new) = new {
            list.append(input(new));
        }
        Ok(())
    }

    /// Makes the objects that are missing, but replaces nothing of another type.
    fn object_around(&self, keys: Keys) -> Result<(CstObject, &'static str)> {
        let (last, above) = keys.split_last().context("there is no key")?;
        let mut object = self
            .root
            .object_value_or_create()
            .context("it is no object")?;
        for key in above {
            object = (object.object_value_or_create(key))
                .with_context(|| format!("`{key}` is no object"))?;
        }
        Ok((object, last))
    }
}

impl fmt::Display for JsonFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.has_bom { BOM } else { "" }, self.root)
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(it) => CstInputValue::Bool(*it),
        Value::Number(it) => CstInputValue::Number(it.to_string()),
        Value::String(it) => CstInputValue::String(it.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members
                .iter()
                .map(|(key, it)| (key.clone(), input(it)))
                .collect(),
        ),
    }
}
