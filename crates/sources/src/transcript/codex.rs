//! What each record of a Codex rollout means for the turn.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::choice::choice_text;
use super::json::{Content, Raw, Text, for_each_record, list_at, text_at};
use super::key::scoped_key;
use super::markup::{is_from_a_program, without_codex_context};
use super::recorder::Recorder;
use super::turn::{Agent, PartKind};
use whydex_text::mask_secrets;

/// Questions are kept until they are answered, and longer ones are not real.
const MAX_QUESTIONS_BYTES: usize = 32 << 10;

/// The folder of a command, in a call's JSON or in its JavaScript.
static WORKDIR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"workdir"? *: *("(?:[^"\\]|\\.)*")"#).expect("the pattern is valid")
});

/// Enough to tell whether the rest is worth reading.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    timestamp: Text,
    #[serde(rename = "type")]
    kind: Text,
    payload: Payload,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    #[serde(rename = "type")]
    kind: Text,
    name: Text,
    call_id: Text,
    cwd: Text,
    item: Option<Item>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Item {
    #[serde(rename = "type")]
    kind: Text,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Codex {
    has_header: bool,
    /// A reviewer or a worker, which may replay its parent's turns.
    pub is_subagent: bool,
    /// The task that is running. Older clients have none, and each prompt begins a turn.
    task: Option<Task>,
    has_final_answer: bool,
    questions: Option<Questions>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Task {
    turn_id: String,
    has_prompt: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Questions {
    call_id: String,
    /// Masked JSON.
    arguments: String,
}

impl Codex {
    pub fn read_line(&mut self, line: &[u8], recorder: &mut Recorder) {
        if !self.is_subagent {
            for_each_record(line, |record, raw| self.read_record(&record, raw, recorder));
        }
    }

    pub fn drop_texts(&mut self) {
        self.questions = None;
    }

    fn read_record(&mut self, record: &Record, raw: Raw<'_>, recorder: &mut Recorder) {
        let payload = &record.payload;
        let whole = || {
            raw.whole()
                .get_mut("payload")
                .map(Value::take)
                .unwrap_or_default()
        };
        let item = payload.item.as_ref().map_or("", |item| &item.kind.0);
        recorder.set_time(&record.timestamp.0);
        match (&*record.kind.0, &*payload.kind.0, item) {
            ("session_meta", ..) if !self.has_header => self.header(&whole(), recorder),
            ("turn_context", ..) => {
                recorder.set_folder(&payload.cwd.0);
                // Before a task's prompt, the turn that is open is still the one before it.
                if self.task.as_ref().is_some_and(|task| task.has_prompt) {
                    recorder.visit(&payload.cwd.0);
                }
            }
            ("event_msg", "task_started" | "turn_started", _) => {
                self.task = Some(Task {
                    turn_id: text_at(&whole()["turn_id"]).to_owned(),
                    has_prompt: false,
                });
                self.has_final_answer = false;
                recorder.close();
            }
            ("event_msg", "task_complete" | "turn_complete", _) => {
                let whole = whole();
                let last = text_at(&whole["last_agent_message"]);
                if !self.has_final_answer && !last.is_empty() {
                    recorder.use_tool();
                    recorder.say(last);
                }
                self.task = None;
                recorder.close();
            }
            ("event_msg", "turn_aborted", _) => self.task = None,
            ("event_msg", "user_message", _) => {
                let whole = whole();
                let has_image = ["images", "local_images"]
                    .iter()
                    .any(|key| !list_at(&whole[key]).is_empty());
                self.user(text_at(&whole["message"]), has_image, recorder);
            }
            ("event_msg", "item_completed", "UserMessage") => {
                let content = content_of(&whole()["item"]);
                let has_image = content.has("image") || content.has("local_image");
                self.user(&joined(&content), has_image, recorder);
            }
            ("event_msg", "agent_message", _) => {
                let whole = whole();
                self.agent(text_at(&whole["message"]), &whole["phase"], recorder);
            }
            ("event_msg", "item_completed", "AgentMessage") => {
                let item = &whole()["item"];
                self.agent(&joined(&content_of(item)), &item["phase"], recorder);
            }
            ("event_msg", "item_completed", "Plan") => {
                recorder.add(PartKind::Plan, text_at(&whole()["item"]["text"]));
            }
            ("response_item", "function_call" | "custom_tool_call", _) => {
                recorder.use_tool();
                note_workdirs(raw, recorder);
                if payload.name.0 == "request_user_input" {
                    self.ask(&payload.call_id.0, text_at(&whole()["arguments"]));
                }
            }
            ("response_item", "function_call_output", _) => {
                if let Some(asked) = self.questions.take_if(|it| it.call_id == payload.call_id.0) {
                    add_choices(&asked.arguments, text_at(&whole()["output"]), recorder);
                }
            }
            _ => {}
        }
    }

    fn header(&mut self, header: &Value, recorder: &mut Recorder) {
        self.has_header = true;
        self.is_subagent = header["source"].get("subagent").is_some();
        recorder.set_session(text_at(&header["id"]));
        recorder.set_folder(text_at(&header["cwd"]));
        recorder.set_remote(text_at(&header["git"]["repository_url"]));
    }

    fn user(&mut self, message: &str, has_image: bool, recorder: &mut Recorder) {
        let text = match without_codex_context(message) {
            "" if has_image => "[image]",
            text => text,
        };
        if text.is_empty() || is_from_a_program(message.trim_start()) {
            return;
        }
        match &mut self.task {
            Some(task) if task.has_prompt => return recorder.add(PartKind::Aside, text),
            Some(task) => task.has_prompt = true,
            None => self.has_final_answer = false,
        }
        let id = self.task.as_ref().map_or("", |task| &task.turn_id);
        let key = scoped_key(id, recorder.session(), recorder.launched_in());
        recorder.begin(recorder.turn(Agent::Codex, &key, text));
    }

    /// A message with no phase is the answer unless a tool follows it.
    fn agent(&mut self, text: &str, phase: &Value, recorder: &mut Recorder) {
        match phase.as_str() {
            Some("final_answer") => {
                self.has_final_answer = true;
                recorder.use_tool();
                recorder.add(PartKind::Answer, text);
            }
            Some(_) => {}
            None => recorder.say(text),
        }
    }

    fn ask(&mut self, call_id: &str, arguments: &str) {
        let Ok(mut arguments) = serde_json::from_str::<Value>(arguments) else {
            return;
        };
        mask_strings(&mut arguments);
        let arguments = arguments.to_string();
        let call_id = call_id.to_owned();
        self.questions =
            (arguments.len() <= MAX_QUESTIONS_BYTES).then_some(Questions { call_id, arguments });
    }
}

fn note_workdirs(call: Raw<'_>, recorder: &mut Recorder) {
    if memchr::memmem::find(call.0, b"workdir").is_none() {
        return;
    }
    let inputs = [r#""arguments""#, r#""input""#].map(|key| call.strings_at(key));
    for found in inputs
        .iter()
        .flatten()
        .flat_map(|it| WORKDIR.captures_iter(it))
    {
        let folder: String = serde_json::from_str(&found[1]).unwrap_or_default();
        if folder.starts_with(['/', '\\']) || folder.get(1..2) == Some(":") {
            recorder.visit(&folder);
        } else if !folder.is_empty() {
            recorder.visit(&format!("{}/{folder}", recorder.folder()));
        }
    }
}

fn mask_strings(value: &mut Value) {
    match value {
        Value::String(text) => *text = mask_secrets(text).into_owned(),
        Value::Array(values) => values.iter_mut().for_each(mask_strings),
        Value::Object(fields) => fields.values_mut().for_each(mask_strings),
        _ => {}
    }
}

fn content_of(item: &Value) -> Content {
    Content::deserialize(&item["content"]).unwrap_or_default()
}

fn joined(content: &Content) -> String {
    content.texts().collect::<Vec<_>>().join("\n")
}

fn add_choices(arguments: &str, output: &str, recorder: &mut Recorder) {
    let [arguments, output]: [Value; 2] =
        [arguments, output].map(|json| serde_json::from_str(json).unwrap_or_default());
    for question in list_at(&arguments["questions"]) {
        let answers = &output["answers"][text_at(&question["id"])]["answers"];
        let answers: Vec<&str> = list_at(answers).iter().map(text_at).collect();
        recorder.add(PartKind::Choice, &choice_text(question, &answers));
    }
}
