//! Finds what was asked for in a judge's reply.

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use crate::agent::quote;

/// The last object of the right shape. Models put it in fences, and after their thoughts.
pub fn json_in<T: DeserializeOwned>(reply: &str) -> Result<T> {
    let mut starts = reply.rmatch_indices('{').take(100);
    let parsed = starts.find_map(|(at, _)| {
        serde_json::Deserializer::from_str(&reply[at..])
            .into_iter()
            .next()?
            .ok()
    });
    parsed.with_context(|| {
        format!(
            "the judge did not reply with the JSON that was asked for: \"{}\"",
            quote::inline(reply, 80)
        )
    })
}
