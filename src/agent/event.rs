//! The event that a client sends to the hook.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use crate::clients::{CLIENTS, Client, sender_of};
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
    tool_input: serde_json::Value,
    /// These tell one client from another.
    #[serde(flatten)]
    other_fields: serde_json::Map<String, serde_json::Value>,
}

impl Event {
    pub fn client(&self) -> &'static dyn Client {
        sender_of(&self.other_fields)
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
    pub fn read(input: impl Read) -> Result<Self> {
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
            let event = Event::read(json[..cut].chain(&json[cut..])).unwrap();
            assert_eq!(event.prompt.as_deref(), Some("é} 😀"));
        }
    }
}
