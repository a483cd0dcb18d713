//! Reads JSON as clients and models really write it.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A whole number, whether it is written `3`, `3.0` or `"3"`.
pub(super) fn count<'de, D: Deserializer<'de>>(input: D) -> Result<Option<usize>, D::Error> {
    let given = Value::deserialize(input)?;
    let number = match &given {
        Value::Null => return Ok(None),
        Value::String(text) if matches!(text.trim(), "" | "null") => return Ok(None),
        Value::String(text) => text.trim().parse().ok(),
        other => other.as_f64(),
    };
    match number {
        Some(number) if number >= 0.0 && number.fract() == 0.0 => Ok(Some(number as usize)),
        _ => Err(Error::custom(format!(
            "expected a whole number of 0 or more, and got {given}"
        ))),
    }
}

/// Text, which arrives as a number when it is all digits, as an id or an error code may be.
pub(super) fn text<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    match Value::deserialize(input)? {
        Value::Number(number) => Ok(number.to_string()),
        other => String::deserialize(other).map_err(Error::custom),
    }
}

/// A list of texts, whether it is written as one, as a single text, or as JSON within a text.
pub(super) fn texts<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(input)? {
        Value::Null => Ok(Vec::new()),
        Value::String(text) => Ok(serde_json::from_str(&text).unwrap_or_else(|_| vec![text])),
        other => Vec::deserialize(other).map_err(Error::custom),
    }
}

/// JSON as text, whether it is sent as text or as itself.
pub(super) fn json<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    Ok(match Value::deserialize(input)? {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    })
}
