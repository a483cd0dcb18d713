//! The event that a client sends to the hook.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::clients::{CLIENTS, Client, client_named, sender_of};
use whydex_text::{decode, without_lone_surrogates};

const MAX_EVENT_BYTES: u64 = 16 << 20;
const CHUNK_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
pub(super) struct Event {
    pub hook_event_name: Option<String>,
    pub session_id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub prompt: Option<String>,
    pub source: Option<String>,
    tool_name: Option<String>,
    /// Each tool gives it a shape of its own.
    #[serde(default)]
    tool_input: Value,
}

impl Event {
    /// Also tells the client, unless that is `named`. Another client's event is an error.
    pub fn read(input: impl Read, named: Option<&str>) -> Result<(&'static dyn Client, Self)> {
        let payload = Self::payload_in(input)?;
        let client = named.map_or_else(|| sender_of(&payload), client_named);
        let event = client.and_then(|client| Some((client, client.read_event(payload)?)));
        let (client, event) = event.context("the event is another client's")?;
        Ok((client, serde_json::from_value(event.into())?))
    }

    /// The Markdown file that the event's tool has changed, if it has changed one.
    pub fn written_markdown(&self) -> Option<PathBuf> {
        let (tool, mut clients) = (self.tool_name.as_deref()?, CLIENTS.iter());
        let path = Path::new(clients.find_map(|it| it.file_written(tool, &self.tool_input))?);
        let is_markdown = path.extension()?.eq_ignore_ascii_case("md");
        let path = self.cwd.clone().unwrap_or_default().join(path);
        (is_markdown && path.is_absolute()).then_some(path)
    }

    /// Returns as soon as the event is whole, since some clients never close the stream.
    fn payload_in(input: impl Read) -> Result<Map<String, Value>> {
        let mut input = input.take(MAX_EVENT_BYTES);
        let mut bytes = Vec::new();
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            let length = input.read(&mut chunk)?;
            bytes.extend_from_slice(&chunk[..length]);
            // A NUL is the other byte of a character in UTF-16.
            let last = bytes
                .iter()
                .rfind(|&&byte| byte != 0 && !byte.is_ascii_whitespace());
            if length > 0 && last != Some(&b'}') {
                continue;
            }
            match serde_json::from_str(&without_lone_surrogates(&decode(&bytes))) {
                Err(error) if error.is_eof() && length > 0 => {}
                parsed => return Ok(parsed?),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_may_arrive_in_any_two_pieces() {
        let json = r#"{"other":{"a":1},"prompt":"é} \ud83d\ude00"}"#.as_bytes();
        for cut in 1..json.len() {
            let (_, event) = Event::read(json[..cut].chain(&json[cut..]), None).unwrap();
            assert_eq!(event.prompt.as_deref(), Some("é} 😀"));
        }
    }
}
