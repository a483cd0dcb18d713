//! Codex: where its rollouts are, and what each of their records means for the turn.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::choice::choice_text;
use super::folders::{ToolInput, seen_from};
use super::json::{LenientText, MessageContent, RawRecord, for_each_record, list_at, text_at};
use super::jsonl::{self, LineParser};
use super::key::scoped_key;
use super::prompt::is_from_a_program;
use super::recorder::Recorder;
use super::turn::PartKind;
use super::{Agent, NewsSink, TranscriptFile, TranscriptFolder};

/// A rollout is filed by year, month and day.
const ROLLOUT_DEPTH: usize = 4;
/// The editor extension lists the open files first, and then this heading.
const REQUEST_HEADING: &str = "## My request for Codex:";
/// How a message from another agent begins.
const DELEGATION: &str = "<codex_delegation";

#[derive(Debug)]
pub struct Codex;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn home(&self) -> (&'static str, &'static str) {
        ("CODEX_HOME", ".codex")
    }

    fn shell_variables(&self) -> &'static [&'static str] {
        &[
            "CODEX_THREAD_ID",
            "CODEX_SESSION_ID",
            "CODEX_SANDBOX",
            "CODEX_SANDBOX_NETWORK_DISABLED",
            "CODEX_CI",
        ]
    }

    fn transcript_folders(&self) -> &'static [&'static str] {
        &["sessions", "archived_sessions"]
    }

    fn transcripts(&self, folder: &TranscriptFolder) -> Vec<TranscriptFile> {
        jsonl::files_below(&folder.path, ROLLOUT_DEPTH, folder, "")
    }

    fn read(&self, transcript: &TranscriptFile, cursor: Option<&str>, sink: NewsSink<'_>) {
        jsonl::follow::<CodexParser>(transcript, cursor, sink);
    }

    fn resume(&self, session: &str) -> String {
        format!("codex resume {session}")
    }

    fn without_context<'a>(&self, prompt: &'a str) -> &'a str {
        if prompt.trim_start().starts_with(DELEGATION) {
            return "";
        }
        let request = prompt.split_once(REQUEST_HEADING);
        request.map_or(prompt, |(_, request)| request).trim()
    }

    /// The app ends an answer with lines such as `::git-push{…}`.
    fn without_directives<'a>(&self, mut answer: &'a str) -> &'a str {
        while let Some((rest, last)) = answer.rsplit_once("\n::")
            && last.ends_with('}')
            && !last.contains('\n')
        {
            answer = rest.trim_end();
        }
        answer
    }
}

/// Enough to tell whether the rest is worth reading.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CodexRecord {
    timestamp: LenientText,
    #[serde(rename = "type")]
    kind: LenientText,
    payload: CodexPayload,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CodexPayload {
    #[serde(rename = "type")]
    kind: LenientText,
    name: LenientText,
    call_id: LenientText,
    cwd: LenientText,
    /// Those of a call: JSON, JavaScript or a patch.
    #[serde(alias = "input")]
    arguments: LenientText,
    item: Option<CodexItem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CodexItem {
    #[serde(rename = "type")]
    kind: LenientText,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct CodexParser {
    has_header: bool,
    /// The task that is running. Older clients have none, and each prompt begins a turn.
    task: Option<CodexTask>,
    has_final_answer: bool,
    #[serde(skip)]
    questions: Option<AskedQuestions>,
}

#[derive(Clone, Serialize, Deserialize)]
struct CodexTask {
    turn_id: String,
    has_prompt: bool,
}

#[derive(Clone)]
struct AskedQuestions {
    call_id: String,
    arguments: String,
}

impl LineParser for CodexParser {
    fn read_line(&mut self, line: &[u8], recorder: &mut Recorder) {
        // A reviewer or a worker may replay its parent's turns.
        if !recorder.session.is_subagent {
            for_each_record(line, |record, raw| self.read_record(&record, raw, recorder));
        }
    }

    fn holds_text(&self) -> bool {
        self.questions.is_some()
    }
}

impl CodexParser {
    fn read_record(&mut self, record: &CodexRecord, raw: RawRecord<'_>, recorder: &mut Recorder) {
        let payload = &record.payload;
        let whole = || raw.whole()["payload"].take();
        let item = payload.item.as_ref().map_or("", |item| &item.kind.0);
        recorder.set_time(&record.timestamp.0);
        match (&*record.kind.0, &*payload.kind.0, item) {
            ("session_meta", ..) if !self.has_header => self.header(&whole(), recorder),
            ("turn_context", ..) => {
                recorder.set_folder(&payload.cwd.0);
                // Before a task's prompt, the turn that is open is still the one before it.
                if self.task.as_ref().is_some_and(|task| task.has_prompt)
                    && let Some(folders) = recorder.folders()
                {
                    folders.visit(&payload.cwd.0);
                }
            }
            ("event_msg", "task_started" | "turn_started", _) => {
                self.task = Some(CodexTask {
                    turn_id: text_at(&whole()["turn_id"]).to_owned(),
                    has_prompt: false,
                });
                (self.has_final_answer, self.questions) = (false, None);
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
                note_call(&payload.arguments.0, recorder);
                if payload.name.0 == "request_user_input" {
                    self.questions = Some(AskedQuestions {
                        call_id: payload.call_id.0.clone(),
                        arguments: payload.arguments.0.clone(),
                    });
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
        recorder.session.is_subagent = header["source"].get("subagent").is_some();
        recorder.set_session(text_at(&header["id"]));
        recorder.set_folder(text_at(&header["cwd"]));
        recorder.set_remote(text_at(&header["git"]["repository_url"]));
    }

    fn user(&mut self, message: &str, has_image: bool, recorder: &mut Recorder) {
        let text = match Codex.without_context(message) {
            "" if has_image && !message.contains(DELEGATION) => "[image]",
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
        let key = scoped_key(id, &recorder.session.id, &recorder.session.launched_in);
        recorder.begin(recorder.turn(&key, text));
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
}

/// Notes the folders that a call runs in, and the paths that it names.
fn note_call(arguments: &str, recorder: &mut Recorder) {
    let current = recorder.session.folder.clone();
    let Some(folders) = recorder.folders() else {
        return;
    };
    let input = ToolInput::new(arguments.as_bytes());
    let named = input.strings(&["workdir"]);
    let mut workdirs = Vec::from_iter(named.iter().filter_map(|it| seen_from(&current, it)));
    workdirs.iter().for_each(|folder| folders.visit(folder));
    workdirs.dedup();
    if workdirs.is_empty() {
        workdirs.push(current);
    }
    let patched = patched_files(arguments);
    for folder in &workdirs {
        folders.note_input(folder, &input);
        patched.iter().for_each(|file| folders.give(folder, file));
    }
}

/// The files in lines such as `*** Update File: src/main.rs`.
fn patched_files(arguments: &str) -> Vec<String> {
    if !arguments.contains("*** Begin Patch") {
        return Vec::new();
    }
    // Inside JSON or JavaScript, a patch has its backslashes and line ends escaped.
    let patch = if arguments.starts_with("***") {
        arguments.to_owned()
    } else {
        arguments.replace(r"\\", "/").replace(r"\n", "\n")
    };
    let file = |line: &str| Some(line.strip_prefix("*** ")?.split_once(": ")?.1.trim().into());
    patch.lines().filter_map(file).collect()
}

fn content_of(item: &Value) -> MessageContent {
    MessageContent::deserialize(&item["content"]).unwrap_or_default()
}

fn joined(content: &MessageContent) -> String {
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
