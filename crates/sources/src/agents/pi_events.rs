//! What the events of a pi session mean for the turn. OpenClaw records the same ones.

use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::{list_at, text_at};
use super::key::scoped_key;
use super::prompt::{is_from_a_program, own_words};
use super::recorder::Recorder;
use super::session::TitleSource;
use super::turn::PartKind;

/// A file that was named with `@` on pi's command line.
static ATTACHED_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?ms)^<file name="([^"\n]+)">.*?</file>$"#).expect("the pattern is valid")
});

/// What carries over from one event to the next. It has nothing that was said, so a cursor may hold it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct PiEvents {
    /// The events form a tree, and one whose parent is not the last event begins another branch.
    last_id: String,
    /// A fork's older events are copies.
    forked_at: Option<Timestamp>,
    /// Whether the agent is between tools, so that a message steers it and begins no turn.
    is_working: bool,
}

impl PiEvents {
    pub fn read(&mut self, event: &Value, recorder: &mut Recorder) {
        recorder.set_time(text_at(&event["timestamp"]));
        if event["type"] == "session" {
            return self.header(event, recorder);
        }
        let (id, parent) = (text_at(&event["id"]), text_at(&event["parentId"]));
        if event.get("parentId").is_some() && parent != self.last_id {
            recorder.rewind_to(parent);
            self.is_working = false;
        }
        let (message, content) = (&event["message"], &event["message"]["content"]);
        match (text_at(&event["type"]), text_at(&message["role"])) {
            ("session_info", _) => recorder.set_title(TitleSource::Person, text_at(&event["name"])),
            ("message", "user" | "assistant") if !content.is_string() && !content.is_array() => {
                recorder.session.has_drifted = true;
            }
            ("message", "") => recorder.session.has_drifted = true,
            ("message", "user") => self.user(event, recorder),
            ("message", "assistant") => self.assistant(message, recorder),
            ("message", "toolResult") => recorder.finish_call(
                text_at(&message["toolCallId"]),
                content,
                message["isError"] != true,
                text_at(&message["details"]["patch"]),
            ),
            _ => {}
        }
        recorder.history.note_record(id);
        id.clone_into(&mut self.last_id);
    }

    fn header(&mut self, header: &Value, recorder: &mut Recorder) {
        recorder.set_session(text_at(&header["id"]));
        recorder.set_folder(text_at(&header["cwd"]));
        // It records the version of its format, and not its own.
        recorder.set_version(&format!(
            "format-{}",
            header["version"].as_u64().unwrap_or(1)
        ));
        *self = Self::default();
        if let Some(file) = header["parentSession"].as_str() {
            let name = file.rsplit(['/', '\\', '_']).next().unwrap_or(file);
            recorder.set_parent(name.trim_end_matches(".jsonl"));
            self.forked_at = Some(recorder.session.time);
        }
    }

    fn user(&mut self, event: &Value, recorder: &mut Recorder) {
        let content = &event["message"]["content"];
        let texts = list_at(content).iter().map(|block| text_at(&block["text"]));
        let words = own_words(texts.chain(content.as_str()));
        let words = ATTACHED_FILE.replace_all(&words, "@$1").into_owned();
        let words = match skill_command(&words).unwrap_or(words) {
            words if words.is_empty() && !list_at(content).is_empty() => "[image]".to_owned(),
            words => words,
        };
        if words.is_empty() || is_from_a_program(&words) {
            return;
        }
        if self.is_working {
            return recorder.add(PartKind::Aside, &words);
        }
        // An id has only eight digits. With its time it is unique, and the same in a fork's copy.
        let key = scoped_key(text_at(&event["id"]), text_at(&event["timestamp"]), "");
        let mut turn = recorder.turn(&key, &words);
        turn.origin.is_inherited = self.forked_at > Some(recorder.session.time);
        recorder.begin_with_mentions(turn);
    }

    fn assistant(&mut self, message: &Value, recorder: &mut Recorder) {
        self.is_working = message["stopReason"] == "toolUse";
        recorder.say(text_at(&message["content"]));
        for block in list_at(&message["content"]) {
            match text_at(&block["type"]) {
                "text" => recorder.say(text_at(&block["text"])),
                "toolCall" => {
                    let (id, tool) = (text_at(&block["id"]), text_at(&block["name"]));
                    recorder.start_call(id, tool, &block["arguments"]);
                }
                _ => {}
            }
        }
    }
}

/// The command as the person typed it, which pi has replaced by the skill's text.
fn skill_command(prompt: &str) -> Option<String> {
    let (name, rest) = prompt.strip_prefix("<skill name=\"")?.split_once('"')?;
    let (_, arguments) = rest.split_once("\n</skill>")?;
    Some(format!("/skill:{name} {}", arguments.trim()))
}
